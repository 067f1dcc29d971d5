// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/notes.h"

#include "libop/image/headers.h"
#include "libutil/file.h"

#define HEADERS_LIMIT 16384
#define RUNS_LIMIT 16

struct input {
	int fd; /* or -1 for @bytes */
	struct op_cursor bytes;
	bool wide;
};

struct extent {
	uint64_t offset, size;
};

/* As much of @extent as exists and fits in @scratch. */
static struct op_cursor fetch(const struct input *input, struct extent extent, void *scratch,
			      size_t scratch_size)
{
	size_t size = OP_MIN(extent.size, scratch_size);

	if (input->fd < 0) {
		struct op_cursor rest = op_cursor_at(input->bytes, extent.offset);

		return op_cursor_take(&rest, OP_MIN(size, rest.left));
	}

	ssize_t got = op_file_pread(input->fd, scratch, size, extent.offset);

	return op_cursor_of(scratch, OP_MAX(got, 0));
}

static bool find_aligned(struct op_cursor run, size_t alignment, struct op_note_search *search)
{
	const size_t total = run.left, wanted_size = strlen(search->owner) + 1;

	while (run.left) {
		uint32_t owner_size = op_cursor_u32(&run);
		uint32_t size = op_cursor_u32(&run);
		uint32_t type = op_cursor_u32(&run);
		const char *owner = op_cursor_bytes(&run, owner_size);

		op_cursor_skip(&run, (run.left - total) % alignment);
		search->found = op_cursor_take(&run, size);
		if (run.failed)
			return false;
		if (type == search->type && owner && owner_size == wanted_size &&
		    !memcmp(owner, search->owner, wanted_size))
			return true;
		op_cursor_skip(&run, (run.left - total) % alignment);
	}
	return false;
}

bool op_note_find_in_run(const void *bytes, size_t size, struct op_note_search *search)
{
	/* Linkers disagree on the padding, and a bare run does not state its own. */
	return find_aligned(op_cursor_of(bytes, size), 4, search) ||
	       find_aligned(op_cursor_of(bytes, size), 8, search);
}

static bool segment_notes(const struct input *input, struct op_cursor header, struct extent *ret)
{
	uint32_t type = op_cursor_u32(&header);

	if (input->wide)
		op_cursor_u32(&header); /* flags */
	ret->offset = op_elf_word(&header, input->wide);
	op_elf_word(&header, input->wide); /* virtual address */
	op_elf_word(&header, input->wide); /* physical address */
	ret->size = op_elf_word(&header, input->wide);
	return type == PT_NOTE && !header.failed;
}

static bool section_notes(const struct input *input, struct op_cursor header, struct extent *ret)
{
	struct op_section_header section;
	bool is_whole = op_section_header_parse(header, input->wide, &section);

	*ret = (struct extent){ section.offset, section.size };
	return is_whole && section.type == SHT_NOTE;
}

static bool find_in_table(const struct input *input, const struct op_header_table *table,
			  bool sections, struct op_note_search *search)
{
	uint8_t scratch[HEADERS_LIMIT];
	struct extent extent = { table->offset, (uint64_t)table->entry_size * table->count };
	struct op_cursor headers = fetch(input, extent, scratch, sizeof(scratch));

	for (unsigned runs = 0; headers.left && runs < RUNS_LIMIT;) {
		struct op_cursor header = op_cursor_take(&headers, table->entry_size);

		if (!(sections ? section_notes : segment_notes)(input, header, &extent))
			continue;

		struct op_cursor run = fetch(input, extent, search->scratch, OP_NOTES_LIMIT);

		if (op_note_find_in_run(run.at, run.left, search))
			return true;
		runs++;
	}
	return false;
}

static bool find_in_input(struct input *input, struct op_note_search *search)
{
	uint8_t scratch[sizeof(Elf64_Ehdr)];
	struct op_cursor start =
		fetch(input, (struct extent){ 0, sizeof(scratch) }, scratch, sizeof(scratch));
	struct op_file_header header;

	if (!op_file_header_parse(start, &header))
		return false;
	input->wide = header.wide;
	/* A module has no segments, and those of a split debug file may point at nothing. */
	return find_in_table(input, &header.segments, false, search) ||
	       find_in_table(input, &header.sections, true, search);
}

bool op_note_find_in_file(int fd, struct op_note_search *search)
{
	return find_in_input(&(struct input){ .fd = fd }, search);
}

bool op_note_find_in_elf(const void *bytes, size_t size, struct op_note_search *search)
{
	return find_in_input(&(struct input){ .fd = -1, .bytes = op_cursor_of(bytes, size) },
			     search);
}
