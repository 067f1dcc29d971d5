// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/kernel/kernel.h"

#include <inttypes.h>

#include "daemon/inspect/linux_guest/memory/layout_names.h"
#include "libop/image/identity.h"
#include "libop/image/tables.h"
#include "libutil/buffer.h"

/* Linux moves itself by multiples of this, within the first gigabyte of its map. */
#define KASLR_STEP (UINT64_C(2) << 20)
#define KASLR_END (OP_LINUX_MAP_START + (UINT64_C(1) << 30))
/* From the entry to the end of the tables. Debian's kernels, data and all, are half of this. */
#define SEARCH_LIMIT (96 << 20)
/* The holes in a kernel are smaller than this, so a larger one is its end. */
#define MAX_HOLE_SIZE (2 * KASLR_STEP)
#define MAX_NOTES_SIZE 4096

/* Linux 4.19 with page-table isolation enters through an alias of a page of its code, in here. */
#define ENTRY_AREA_START UINT64_C(0xfffffe0000000000)
#define ENTRY_AREA_END UINT64_C(0xfffffe8000000000)

static bool is_trampoline(struct op_guest_entry entry)
{
	return entry.address >= ENTRY_AREA_START && entry.address < ENTRY_AREA_END;
}

static struct op_error *check_entry(struct op_guest_entry entry)
{
	if (!entry.address)
		return op_error_new(
			OP_ERR_NOT_FOUND,
			"it has no 64-bit system-call entry: it is still booting, or is "
			"not 64-bit Linux");
	if (is_trampoline(entry) ||
	    (entry.address >= OP_LINUX_MAP_START && entry.address < KASLR_END))
		return NULL;
	return op_error_new(OP_ERR_UNSUPPORTED,
			    "it does not run Linux (its system-call entry is at %#" PRIx64 ")",
			    entry.address);
}

/* The distance of the system-call entry from _stext. */
static bool find_entry(const struct op_kernel *kernel, struct op_guest_entry entry, uint64_t *ret)
{
	if (!kernel->symbols)
		return false;
	if (is_trampoline(entry))
		return op_symtab_address_of(kernel->symbols, "entry_SYSCALL_64_trampoline", ret);
	if (!entry.names)
		return op_symtab_address_of(kernel->symbols, "entry_SYSCALL_64", ret);
	for (const char *const *name = entry.names; *name; name++)
		if (op_symtab_address_of(kernel->symbols, *name, ret))
			return true;
	return false;
}

static bool agrees_with_entry(const struct op_kernel *kernel, struct op_guest_entry entry)
{
	uint64_t offset;

	if (!find_entry(kernel, entry, &offset))
		return false;
	if (is_trampoline(entry))
		return (kernel->base + offset - entry.address) % OP_GUEST_PAGE_SIZE == 0;
	return kernel->base + offset == entry.address;
}

/* A page of the kernel's code; the tables lie above all of that. */
static uint64_t search_start(struct op_page_walker *walker, struct op_guest_entry entry)
{
	uint64_t address = OP_LINUX_MAP_START;
	uint8_t byte;

	if (!is_trampoline(entry))
		return entry.address - entry.address % OP_GUEST_PAGE_SIZE;
	while (address < KASLR_END && !op_page_walker_read(walker, address, &byte, 1))
		address += KASLR_STEP;
	return address;
}

/* The kernel's memory from @address up, with zeros for its holes. */
struct snapshot {
	struct op_page_walker *walker;
	uint64_t address;
	struct op_buffer bytes;
	size_t readable_end; /* of the last step that gave any page */
};

static void snapshot_free(struct snapshot *snapshot)
{
	op_buffer_free(&snapshot->bytes);
}

static bool snapshot_can_grow(const struct snapshot *snapshot, size_t limit)
{
	return snapshot->bytes.size < limit &&
	       snapshot->bytes.size - snapshot->readable_end < MAX_HOLE_SIZE;
}

/* Grows to the next multiple of 2 MB. */
static struct op_error *snapshot_grow(struct snapshot *snapshot)
{
	uint64_t end = snapshot->address + snapshot->bytes.size;
	size_t size = KASLR_STEP - end % KASLR_STEP;
	void *room = op_buffer_reserve(&snapshot->bytes, size);

	OP_TRY_ALLOC(room);
	memset(room, 0, size);
	op_buffer_resize(&snapshot->bytes, snapshot->bytes.size + size);
	if (op_page_walker_read_run(snapshot->walker, end, room, size / OP_GUEST_PAGE_SIZE))
		snapshot->readable_end = snapshot->bytes.size;
	return NULL;
}

static struct op_tables_memory snapshot_from(const struct snapshot *snapshot, size_t offset)
{
	struct op_cursor all = op_cursor_of(snapshot->bytes.data, snapshot->bytes.size);

	return (struct op_tables_memory){ op_cursor_at(all, offset), snapshot->address + offset };
}

static struct op_error *copy_tail(struct snapshot *snapshot)
{
	size_t limit = snapshot->bytes.size + OP_TABLES_TAIL_SIZE;

	while (snapshot_can_grow(snapshot, limit))
		OP_TRY(snapshot_grow(snapshot));
	return NULL;
}

static struct op_error *copy_tables(struct snapshot *snapshot)
{
	while (snapshot_can_grow(snapshot, SEARCH_LIMIT)) {
		size_t searched =
			snapshot->bytes.size - OP_MIN(snapshot->bytes.size, OP_TABLES_TOKENS_SIZE);

		OP_TRY(snapshot_grow(snapshot));
		if (!snapshot->readable_end)
			return op_error_new(OP_ERR_NOT_FOUND, "its kernel's memory cannot be read");
		if (op_tables_have_tokens(snapshot_from(snapshot, searched)))
			return copy_tail(snapshot);
	}
	return op_error_new(OP_ERR_UNSUPPORTED, "its memory holds no kallsyms tables: it is not "
						"Linux, or was built without CONFIG_KALLSYMS");
}

/* The symbols that are looked for, under each of their names. */
struct wanted_symbol {
	struct op_span name;
	uint64_t *address;
};

typedef OP_VEC(struct wanted_symbol) wanted_symbols;

static struct op_error *take_if_wanted(void *arg, const struct op_kallsyms_line *line)
{
	const wanted_symbols *all = arg;

	op_vec_each(wanted, all)
		if (wanted->name.size == line->name.size && !*wanted->address &&
		    !memcmp(wanted->name.at, line->name.at, line->name.size))
			*wanted->address = line->address;
	return NULL;
}

static struct op_error *decode_tables(struct op_tables_memory memory, uint64_t *symbols,
				      struct op_kernel **ret)
{
	op_autovec wanted_symbols wanted = { 0 };

	for (unsigned i = 0; i < OP_NR_LINUX_SYMBOLS; i++) {
		struct op_span names = op_span_of(op_linux_symbol_names[i].names), name;

		while (op_next_word(&names, &name))
			OP_TRY_ALLOC(
				op_vec_push(&wanted, (struct wanted_symbol){ name, &symbols[i] }));
	}
	return op_tables_decode(memory, take_if_wanted, &wanted, ret);
}

static void read_build_id(struct op_page_walker *walker, const uint64_t *symbols,
			  struct op_build_id *ret)
{
	uint64_t start = symbols[OP_SYMBOL_NOTES_START], end = symbols[OP_SYMBOL_NOTES_END];
	uint8_t bytes[MAX_NOTES_SIZE];
	size_t size = start && start < end ? OP_MIN(end - start, sizeof(bytes)) : 0;

	op_build_id_from_notes(bytes, op_page_walker_read(walker, start, bytes, size), ret);
}

static struct op_page_root find_kernel_root(struct op_page_walker *walker, uint64_t table)
{
	uint64_t frame;

	if (!table || !op_page_walker_translate(walker, table, &frame))
		return (struct op_page_root){ 0 };
	return (struct op_page_root){ frame * OP_GUEST_PAGE_SIZE, walker->space->root.five_levels,
				      .is_kernels = true };
}

struct op_error *op_guest_find_kernel(const struct op_guest_space *space,
				      struct op_guest_entry entry,
				      struct op_guest_landmarks *ret_landmarks,
				      struct op_kernel **ret)
{
	struct op_page_walker walker;
	op_cleanup(snapshot_free) struct snapshot snapshot = { .walker = &walker };
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	struct op_guest_landmarks landmarks = { 0 };

	OP_TRY(check_entry(entry));
	if (!op_page_walker_init(&walker, space))
		return op_error_new(OP_ERR_NOT_FOUND, "its page tables cannot be read");
	snapshot.address = search_start(&walker, entry);
	OP_TRY(copy_tables(&snapshot));
	OP_TRY(decode_tables(snapshot_from(&snapshot, 0), landmarks.symbols, &kernel));
	if (!agrees_with_entry(kernel, entry))
		return op_error_new(
			OP_ERR_CORRUPT,
			"its kallsyms tables do not have its system-call entry at %#" PRIx64,
			entry.address);
	read_build_id(&walker, landmarks.symbols, &kernel->build_id);
	landmarks.kernel_root =
		find_kernel_root(&walker, landmarks.symbols[OP_SYMBOL_KERNEL_PAGE_TABLE]);
	*ret_landmarks = landmarks;
	*ret = op_steal(kernel);
	return NULL;
}

struct op_error *op_guest_place_kernel(struct op_guest_entry entry, const struct op_kernel *found,
				       struct op_kernel *image)
{
	const char *name = image->path ?: "the image";
	uint64_t offset;

	if (found && op_kernel_compare(found, image) != OP_KERNEL_SAME)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "%s is not the kernel that the guest runs%s%s", name,
				    found->banner ? ", which is " : "", found->banner ?: "");
	if (found) {
		image->base = found->base;
		return NULL;
	}
	OP_TRY(check_entry(entry));
	if (is_trampoline(entry) || !find_entry(image, entry, &offset))
		return op_error_new(
			OP_ERR_UNSUPPORTED,
			"cannot tell where the guest has loaded %s, which does not name "
			"its system-call entry",
			name);
	if ((entry.address - offset - image->base) % KASLR_STEP)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "%s is not the kernel that the guest runs, whose system-call "
				    "entry is elsewhere",
				    name);
	image->base = entry.address - offset;
	return NULL;
}

bool op_guest_keeps_frame_pointers(const struct op_kernel *kernel)
{
	uint64_t unused;

	/* Only the ORC unwinder has anything to set up. */
	return !kernel->symbols || !op_symtab_address_of(kernel->symbols, "unwind_init", &unused);
}
