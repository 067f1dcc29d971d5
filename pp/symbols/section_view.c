// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/section_view.h"

#include <errno.h>
#include <sys/mman.h>

#define MIN_MAPPED_SIZE (UINT64_C(64) << 10)

static bool is_worth_mapping(const struct op_object *object, const GElf_Shdr *header)
{
	return header->sh_type != SHT_NOBITS && header->sh_size >= MIN_MAPPED_SIZE &&
	       header->sh_size <= OP_MIN(OP_MAX_SECTION_SIZE, object->identity.size) &&
	       header->sh_offset <= object->identity.size - header->sh_size;
}

/* A page of zeros follows the file's pages. */
static bool map(int fd, const GElf_Shdr *header, struct op_section_view *view)
{
	const size_t page = getpagesize(), lead = header->sh_offset % page;
	const size_t size = lead + header->sh_size;
	char *pages = mmap(NULL, size + page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return false;
	if (mmap(pages, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd,
		 (off_t)(header->sh_offset - lead)) == MAP_FAILED) {
		munmap(pages, size + page);
		return false;
	}
	*view = (struct op_section_view){ op_cursor_of(pages + lead, header->sh_size), pages,
					  size + page, op_map_guard_begin() };
	return true;
}

struct op_section_view op_section_view_open(const struct op_object *object,
					    const struct op_section *section)
{
	struct op_section_view view;
	const int before = errno;

	if (is_worth_mapping(object, &section->header) && map(object->fd, &section->header, &view))
		return view;
	/* Whether memory has run out is for the reading to find. */
	errno = before;
	return (struct op_section_view){ .bytes = op_section_bytes(section) };
}

void op_section_view_close(struct op_section_view *view)
{
	if (!view->map)
		return;
	op_map_guard_end(&view->guard);
	munmap(op_steal(view->map), view->map_size);
}
