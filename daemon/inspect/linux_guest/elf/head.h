// SPDX-License-Identifier: GPL-3.0-or-later
/* The headers of a little-endian ELF file of either class. libelf would need the whole file. */
#pragma once

#include "daemon/inspect/linux_guest/elf/sparse_file.h"
#include "libop/image/build_id.h"

#define OP_ELF_MAX_LOADS 12

/* A part of the file, and the address that the linker gave it. */
struct op_elf_part {
	uint64_t offset, size, address;
};

struct op_elf_load {
	struct op_elf_part part;
	bool is_code;
};

struct op_elf_head {
	bool is_wide; /* ELFCLASS64 */
	bool is_vdso; /* only the caller can know, and sets it */
	uint16_t type, machine;
	struct op_build_id build_id;
	struct op_elf_load loads[OP_ELF_MAX_LOADS];
	size_t nr_loads;
	struct op_elf_part dynamic, frame_index; /* empty if there is none */
	uint64_t sections_offset;
	uint16_t nr_sections, names_section;
};

enum op_elf_presence {
	OP_ELF_UNREAD, /* pages are missing, or reading was put off */
	OP_ELF_NONE,   /* the file has no such thing, or none that makes sense */
	OP_ELF_FOUND,
};

struct op_elf_section {
	struct op_elf_part part;
	uint32_t name, type, link;
};

enum op_elf_presence op_elf_read_head(struct op_sparse_file *file, struct op_elf_head *ret);

/* A section that has bytes in the file, by its type, its name of under 32 bytes, or its number. */
enum op_elf_presence op_elf_section_by_type(struct op_sparse_file *file,
					    const struct op_elf_head *head, uint32_t type,
					    struct op_elf_section *ret);
enum op_elf_presence op_elf_section_by_name(struct op_sparse_file *file,
					    const struct op_elf_head *head, const char *name,
					    struct op_elf_section *ret);
enum op_elf_presence op_elf_section_at(struct op_sparse_file *file, const struct op_elf_head *head,
				       uint32_t number, struct op_elf_section *ret);

/* From @address to the end of the segment that holds it. Empty if none does. */
struct op_elf_load op_elf_load_from(const struct op_elf_head *head, uint64_t address);

static inline size_t op_elf_word_size(const struct op_elf_head *head)
{
	return head->is_wide ? 8 : 4;
}

static inline uint64_t op_elf_word(const struct op_elf_head *head, struct op_cursor *in)
{
	return head->is_wide ? op_cursor_u64(in) : op_cursor_u32(in);
}
