// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/elf/head.h"

#include <elf.h>

#include "libop/image/identity.h"

#define MAX_SEGMENTS 64
#define MAX_SECTIONS 128
#define MAX_NOTE_RUNS 8
#define MAX_NOTES_SIZE 1024
#define MAX_SECTION_NAME 32

static size_t segment_header_size(const struct op_elf_head *head)
{
	return head->is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

static size_t section_header_size(const struct op_elf_head *head)
{
	return head->is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

/* Also tells where the program headers are. */
static bool parse_header(struct op_cursor in, struct op_elf_head *head, struct op_extent *ret)
{
	const uint8_t *ident = op_cursor_bytes(&in, EI_NIDENT);

	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != ELFDATA2LSB)
		return false;
	head->is_wide = ident[EI_CLASS] == ELFCLASS64;
	head->type = op_cursor_u16(&in);
	head->machine = op_cursor_u16(&in);
	op_cursor_skip(&in, 4 + op_elf_word_size(head)); /* version, entry point */
	ret->offset = op_elf_word(head, &in);
	head->sections_offset = op_elf_word(head, &in);
	op_cursor_skip(&in, 6); /* flags, header size */

	uint16_t segment_size = op_cursor_u16(&in), nr_segments = op_cursor_u16(&in);
	uint16_t section_size = op_cursor_u16(&in), nr_sections = op_cursor_u16(&in);

	ret->size = OP_MIN(nr_segments, MAX_SEGMENTS) * segment_header_size(head);
	head->nr_sections = section_size == section_header_size(head) ? nr_sections : 0;
	head->names_section = op_cursor_u16(&in);
	return !in.failed && segment_size == segment_header_size(head);
}

/* Returns its type. */
static uint32_t parse_segment(const struct op_elf_head *head, struct op_cursor *in,
			      struct op_elf_load *ret)
{
	struct op_cursor header = op_cursor_take(in, segment_header_size(head));
	uint32_t type = op_cursor_u32(&header), flags = head->is_wide ? op_cursor_u32(&header) : 0;

	ret->part.offset = op_elf_word(head, &header);
	ret->part.address = op_elf_word(head, &header);
	op_elf_word(head, &header); /* physical address */
	ret->part.size = op_elf_word(head, &header);
	op_elf_word(head, &header); /* size in memory */
	ret->is_code = (head->is_wide ? flags : op_cursor_u32(&header)) & PF_X;
	return type;
}

static bool holds(const struct op_sparse_file *file, struct op_elf_part part)
{
	return op_sparse_holds(file, (struct op_extent){ part.offset, part.size });
}

static void read_build_id(struct op_sparse_file *file, struct op_elf_part notes,
			  struct op_build_id *ret)
{
	uint8_t bytes[MAX_NOTES_SIZE];
	struct op_cursor run =
		op_sparse_read(file, notes.offset, bytes, OP_MIN(notes.size, sizeof(bytes)));

	op_build_id_from_notes(run.at, run.left, ret);
}

static void take_segments(struct op_sparse_file *file, struct op_cursor in,
			  struct op_elf_head *head)
{
	for (unsigned nr_runs = 0; in.left;) {
		struct op_elf_load segment;
		uint32_t type = parse_segment(head, &in, &segment);

		if (!holds(file, segment.part))
			continue;
		if (type == PT_LOAD && head->nr_loads < OP_ELF_MAX_LOADS)
			head->loads[head->nr_loads++] = segment;
		else if (type == PT_DYNAMIC)
			head->dynamic = segment.part;
		else if (type == PT_GNU_EH_FRAME)
			head->frame_index = segment.part;
		else if (type == PT_NOTE && !head->build_id.size && nr_runs++ < MAX_NOTE_RUNS)
			read_build_id(file, segment.part, &head->build_id);
	}
}

enum op_elf_presence op_elf_read_head(struct op_sparse_file *file, struct op_elf_head *ret)
{
	uint8_t bytes[MAX_SEGMENTS * sizeof(Elf64_Phdr)];
	struct op_cursor in =
		op_sparse_read_all(file, 0, bytes, OP_MIN(file->size, sizeof(Elf64_Ehdr)));
	struct op_elf_head head = { 0 };
	struct op_extent segments;

	if (in.failed)
		return OP_ELF_UNREAD;
	if (!parse_header(in, &head, &segments) || !op_sparse_holds(file, segments))
		return OP_ELF_NONE;
	in = op_sparse_read_all(file, segments.offset, bytes, segments.size);
	take_segments(file, in, &head);
	if (in.failed || file->is_put_off)
		return OP_ELF_UNREAD;

	struct op_extent sections = { head.sections_offset,
				      head.nr_sections * section_header_size(&head) };

	if (!op_sparse_holds(file, sections))
		head.nr_sections = 0;
	*ret = head;
	return OP_ELF_FOUND;
}

enum op_elf_presence op_elf_section_at(struct op_sparse_file *file, const struct op_elf_head *head,
				       uint32_t number, struct op_elf_section *ret)
{
	const size_t size = section_header_size(head);
	uint8_t bytes[sizeof(Elf64_Shdr)];

	if (number >= head->nr_sections)
		return OP_ELF_NONE;

	struct op_cursor in =
		op_sparse_read_all(file, head->sections_offset + number * size, bytes, size);

	ret->name = op_cursor_u32(&in);
	ret->type = op_cursor_u32(&in);
	op_elf_word(head, &in); /* flags */
	ret->part.address = op_elf_word(head, &in);
	ret->part.offset = op_elf_word(head, &in);
	ret->part.size = op_elf_word(head, &in);
	ret->link = op_cursor_u32(&in);
	if (in.failed)
		return OP_ELF_UNREAD;
	return ret->type != SHT_NOBITS && holds(file, ret->part) ? OP_ELF_FOUND : OP_ELF_NONE;
}

/* It goes backwards: linkers put the symbol table last, however many sections there are. */
enum op_elf_presence op_elf_section_by_type(struct op_sparse_file *file,
					    const struct op_elf_head *head, uint32_t type,
					    struct op_elf_section *ret)
{
	for (unsigned i = 1; i <= OP_MIN(head->nr_sections, MAX_SECTIONS); i++) {
		enum op_elf_presence found =
			op_elf_section_at(file, head, head->nr_sections - i, ret);

		if (found == OP_ELF_UNREAD || (found == OP_ELF_FOUND && ret->type == type))
			return found;
	}
	return OP_ELF_NONE;
}

enum op_elf_presence op_elf_section_by_name(struct op_sparse_file *file,
					    const struct op_elf_head *head, const char *name,
					    struct op_elf_section *ret)
{
	const size_t size = OP_MIN(strlen(name) + 1, MAX_SECTION_NAME);
	struct op_elf_section names;
	enum op_elf_presence found = op_elf_section_at(file, head, head->names_section, &names);

	if (found != OP_ELF_FOUND)
		return found;
	for (unsigned i = 0; i < OP_MIN(head->nr_sections, MAX_SECTIONS); i++) {
		char text[MAX_SECTION_NAME];

		found = op_elf_section_at(file, head, i, ret);
		if (found == OP_ELF_UNREAD)
			return found;
		if (found == OP_ELF_NONE || ret->name + size > names.part.size)
			continue;
		if (op_sparse_read_all(file, names.part.offset + ret->name, text, size).failed)
			return OP_ELF_UNREAD;
		if (!memcmp(text, name, size))
			return OP_ELF_FOUND;
	}
	return OP_ELF_NONE;
}

struct op_elf_load op_elf_load_from(const struct op_elf_head *head, uint64_t address)
{
	for (size_t i = 0; i < head->nr_loads; i++) {
		const struct op_elf_part *part = &head->loads[i].part;
		uint64_t skipped = address - part->address;

		if (skipped < part->size)
			return (struct op_elf_load){
				{ part->offset + skipped, part->size - skipped, address },
				head->loads[i].is_code,
			};
	}
	return (struct op_elf_load){ 0 };
}
