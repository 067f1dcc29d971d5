// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * libdw takes tables only from an ELF file, so one is made in memory. The real file would not do:
 * libdw overlooks an index that comes after the frames, as BOLT's does, and without it stops at the
 * end mark that BOLT leaves between the new entries and the old.
 */
#include "daemon/unwind/frame_table.h"

#include "daemon/unwind/cfi_check.h"
#include "libutil/cleanup.h"

#define INDEX_NAME ".eh_frame_hdr"
#define FRAMES_NAME ".eh_frame"

struct part {
	uint32_t name, type;
	struct op_unwind_section contents;
};

static size_t file_header_size(struct op_elf_kind kind)
{
	return kind.is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static size_t section_header_size(struct op_elf_kind kind)
{
	return kind.is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

/* The section headers follow it, and section 1 has their names. */
static void put_file_header(struct op_buffer *out, struct op_elf_kind kind, size_t nr_sections)
{
	const size_t word = op_elf_kind_word_size(kind);
	const uint8_t ident[EI_NIDENT] = {
		ELFMAG0,     ELFMAG1,	ELFMAG2, ELFMAG3, kind.is_wide ? ELFCLASS64 : ELFCLASS32,
		ELFDATA2LSB, EV_CURRENT
	};

	op_buffer_put(out, ident, sizeof(ident));
	op_buffer_put_le(out, ET_DYN, 2);
	op_buffer_put_le(out, kind.machine, 2);
	op_buffer_put_le(out, EV_CURRENT, 4);
	op_buffer_put_le(out, 0, word); /* the entry point */
	op_buffer_put_le(out, 0, word); /* where the segments are */
	op_buffer_put_le(out, file_header_size(kind), word);
	op_buffer_put_le(out, 0, 4); /* flags */
	op_buffer_put_le(out, file_header_size(kind), 2);
	op_buffer_put_le(out, 0, 4); /* the size and number of segments */
	op_buffer_put_le(out, section_header_size(kind), 2);
	op_buffer_put_le(out, nr_sections, 2);
	op_buffer_put_le(out, 1, 2);
}

static void put_section_header(struct op_buffer *out, size_t word, const struct part *part,
			       uint64_t offset)
{
	op_buffer_put_le(out, part->name, 4);
	op_buffer_put_le(out, part->type, 4);
	op_buffer_put_le(out, 0, word); /* flags */
	op_buffer_put_le(out, part->contents.address, word);
	op_buffer_put_le(out, offset, word);
	op_buffer_put_le(out, part->contents.size, word);
	op_buffer_put_le(out, 0, 8);	/* links to other sections */
	op_buffer_put_le(out, 1, word); /* alignment */
	op_buffer_put_le(out, 0, word); /* the size of an entry */
}

static bool make_file(struct op_buffer *out, struct op_elf_kind kind,
		      const struct op_unwind_section *index, const struct op_unwind_section *frames)
{
	char names[] = "\0" INDEX_NAME "\0" FRAMES_NAME;
	const struct part parts[] = {
		{ 0, SHT_NULL, { names, 0, 0 } },
		{ 0, SHT_STRTAB, { names, sizeof(names), 0 } },
		{ index->size ? 1 : 0, SHT_PROGBITS, *index },
		{ 1 + sizeof(INDEX_NAME), SHT_PROGBITS, *frames },
	};
	const size_t count = OP_ARRAY_SIZE(parts);
	uint64_t offset = file_header_size(kind) + count * section_header_size(kind);

	op_buffer_reserve(out, offset + sizeof(names) + index->size + frames->size);
	put_file_header(out, kind, count);
	for (size_t i = 0; i < count; offset += parts[i++].contents.size)
		put_section_header(out, op_elf_kind_word_size(kind), &parts[i], offset);
	for (size_t i = 0; i < count; i++)
		if (parts[i].contents.size)
			op_buffer_put(out, parts[i].contents.bytes, parts[i].contents.size);
	return !out->failed;
}

bool op_frame_table_open(struct op_frame_table *table, struct op_elf_kind kind,
			 const struct op_unwind_section *index,
			 const struct op_unwind_section *frames)
{
	elf_version(EV_CURRENT);
	if (frames->size && op_cfi_is_cheap(kind, index, frames) &&
	    make_file(&table->file, kind, index, frames)) {
		table->elf = elf_memory((char *)table->file.data, table->file.size);
		table->cfi = dwarf_getcfi_elf(table->elf);
	}
	if (!table->cfi)
		op_frame_table_close(table);
	return table->cfi;
}

void op_frame_table_close(struct op_frame_table *table)
{
	dwarf_cfi_end(op_steal(table->cfi));
	elf_end(op_steal(table->elf));
	op_buffer_free(&table->file);
}

Dwarf_Frame *op_frame_table_find(const struct op_frame_table *table, uint64_t address)
{
	Dwarf_Frame *frame;

	return table->cfi && !dwarf_cfi_addrframe(table->cfi, address, &frame) ? frame : NULL;
}
