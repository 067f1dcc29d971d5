// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/kernel/find_layout.h"

#include "daemon/inspect/linux_guest/memory/btf.h"
#include "daemon/inspect/linux_guest/memory/layout_names.h"

#define MAX_BTF_SIZE (32 << 20) /* Debian's kernels have 4 to 6 MB */

static struct op_error *check_symbols(const uint64_t *symbols)
{
	if (!symbols[OP_SYMBOL_BTF_START])
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "its kernel names no BTF, so it was built without "
				    "CONFIG_DEBUG_INFO_BTF or without CONFIG_KALLSYMS_ALL");
	for (unsigned i = 0; i < OP_NR_LINUX_SYMBOLS; i++)
		if (op_linux_symbol_names[i].is_required && !symbols[i])
			return op_error_new(OP_ERR_UNSUPPORTED,
					    "its kernel does not name the variable %s, so it may "
					    "have been built without CONFIG_KALLSYMS_ALL",
					    op_linux_symbol_names[i].names);
	return NULL;
}

/* Reads @count whole pages. */
static bool read_pages(struct op_page_walker *walker, uint64_t address, uint8_t *to, size_t count)
{
	for (size_t got; count; count -= got) {
		got = op_page_walker_read_run(walker, address, to, count);
		if (!got)
			return false;
		address += got * OP_GUEST_PAGE_SIZE;
		to += got * OP_GUEST_PAGE_SIZE;
	}
	return true;
}

struct op_error *op_guest_find_layout(const struct op_guest_frames *frames,
				      const struct op_guest_landmarks *landmarks,
				      struct op_linux_layout *ret)
{
	uint64_t start = landmarks->symbols[OP_SYMBOL_BTF_START];
	uint64_t size = landmarks->symbols[OP_SYMBOL_BTF_END] - start;

	OP_TRY(check_symbols(landmarks->symbols));
	if (!size || size > MAX_BTF_SIZE)
		return op_error_new(OP_ERR_LIMIT, "its kernel's BTF is empty, or larger than %d MB",
				    MAX_BTF_SIZE >> 20);

	const struct op_guest_space space = { *frames, landmarks->kernel_root };
	size_t skip = start % OP_GUEST_PAGE_SIZE;
	size_t count = (skip + size + OP_GUEST_PAGE_SIZE - 1) / OP_GUEST_PAGE_SIZE;
	op_autofree uint8_t *pages = malloc(count * OP_GUEST_PAGE_SIZE);
	struct op_page_walker walker;

	OP_TRY_ALLOC(pages);
	if (!space.root.cr3 || !op_page_walker_init(&walker, &space) ||
	    !read_pages(&walker, start - skip, pages, count))
		return op_error_new(OP_ERR_NOT_FOUND, "its kernel's BTF cannot be read");
	memcpy(ret->symbols, landmarks->symbols, sizeof(ret->symbols));
	return op_linux_layout_from_btf(pages + skip, size, ret);
}
