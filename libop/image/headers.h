// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The headers of a little-endian ELF file of either class, for those who must bound their reads.
 * libelf would size its tables by what a header claims, which any user can make huge.
 */
#pragma once

#include <elf.h>

#include "libutil/cursor.h"

/* The program headers or the section headers. */
struct op_header_table {
	uint64_t offset;
	uint16_t entry_size, count;
};

struct op_file_header {
	bool wide; /* the class is 64 bits */
	struct op_header_table segments, sections;
	uint16_t section_names; /* the index of their string table */
};

struct op_section_header {
	uint32_t name, type, link;
	uint64_t flags, address, offset, size;
};

struct op_symbol_entry {
	uint32_t name;
	uint8_t info;
	uint16_t section;
	uint64_t value, size;
};

static inline uint64_t op_elf_word(struct op_cursor *cursor, bool wide)
{
	return wide ? op_cursor_u64(cursor) : op_cursor_u32(cursor);
}

/* False if @bytes do not begin such a file. Fields that are cut off are 0. */
static inline bool op_file_header_parse(struct op_cursor bytes, struct op_file_header *ret)
{
	const uint8_t *ident = op_cursor_bytes(&bytes, EI_NIDENT);

	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != ELFDATA2LSB)
		return false;
	ret->wide = ident[EI_CLASS] == ELFCLASS64;
	op_cursor_skip(&bytes, 8);	/* type, machine, version */
	op_elf_word(&bytes, ret->wide); /* entry point */
	ret->segments.offset = op_elf_word(&bytes, ret->wide);
	ret->sections.offset = op_elf_word(&bytes, ret->wide);
	op_cursor_skip(&bytes, 6); /* flags, header size */
	ret->segments.entry_size = op_cursor_u16(&bytes);
	ret->segments.count = op_cursor_u16(&bytes);
	ret->sections.entry_size = op_cursor_u16(&bytes);
	ret->sections.count = op_cursor_u16(&bytes);
	ret->section_names = op_cursor_u16(&bytes);
	return true;
}

static inline bool op_section_header_parse(struct op_cursor bytes, bool wide,
					   struct op_section_header *ret)
{
	ret->name = op_cursor_u32(&bytes);
	ret->type = op_cursor_u32(&bytes);
	ret->flags = op_elf_word(&bytes, wide);
	ret->address = op_elf_word(&bytes, wide);
	ret->offset = op_elf_word(&bytes, wide);
	ret->size = op_elf_word(&bytes, wide);
	ret->link = op_cursor_u32(&bytes);
	return !bytes.failed;
}

static inline size_t op_symbol_entry_size(bool wide)
{
	return wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

/* The next entry of a symbol table. One that is cut off is blank. */
static inline struct op_symbol_entry op_symbol_entry_take(struct op_cursor *table, bool wide)
{
	Elf64_Sym large;
	Elf32_Sym small;

	if (wide) {
		op_cursor_copy(table, &large, sizeof(large));
		return (struct op_symbol_entry){ le32toh(large.st_name), large.st_info,
						 le16toh(large.st_shndx), le64toh(large.st_value),
						 le64toh(large.st_size) };
	}
	op_cursor_copy(table, &small, sizeof(small));
	return (struct op_symbol_entry){ le32toh(small.st_name), small.st_info,
					 le16toh(small.st_shndx), le32toh(small.st_value),
					 le32toh(small.st_size) };
}
