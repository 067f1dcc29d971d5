// SPDX-License-Identifier: GPL-3.0-or-later
/* The parts of a little-endian ELF file that tell how to unwind its code. */
#pragma once

#include <libelf.h>

#include "libutil/buffer.h"
#include "libutil/cursor.h"

#define OP_MAX_CODE_RANGES 16

struct op_elf_kind {
	bool is_wide; /* ELFCLASS64 */
	uint16_t machine;
};

static inline size_t op_elf_kind_word_size(struct op_elf_kind kind)
{
	return kind.is_wide ? 8 : 4;
}

struct op_unwind_section {
	void *bytes;
	size_t size;
	uint64_t address;
};

/* A part of the file, and the address that the linker gave it. */
struct op_file_range {
	uint64_t offset, size, address;
};

struct op_code_ranges {
	struct op_file_range items[OP_MAX_CODE_RANGES];
	size_t count;
};

static inline void op_code_ranges_add(struct op_code_ranges *ranges, struct op_file_range range)
{
	if (ranges->count < OP_MAX_CODE_RANGES)
		ranges->items[ranges->count++] = range;
}

enum op_packing {
	OP_PACKED_NOT,
	OP_PACKED_ELF, /* SHF_COMPRESSED */
	OP_PACKED_GNU, /* a section whose name begins with .zdebug */
};

/* Where those parts are. One that the file lacks is empty. */
struct op_unwind_layout {
	Elf *elf; /* it reads from the descriptor */
	struct op_elf_kind kind;
	struct op_code_ranges code, stubs;
	struct op_file_range index, frames, debug_frames;
	enum op_packing debug_packing;
};

/* Fills the zeroed @layout. False unless @fd is such a file, whose headers take at most @limit
 * bytes. */
bool op_unwind_layout_read(int fd, uint64_t limit, struct op_unwind_layout *layout);
void op_unwind_layout_free(struct op_unwind_layout *layout);

/* Its bytes are to be free()d. It is empty if it cannot be read, or is over @limit bytes. */
struct op_unwind_section op_unwind_section_read(int fd, struct op_file_range range, uint64_t limit);
/* Replaces @section with what is packed in it, on the same terms. */
void op_unwind_section_unpack(struct op_unwind_section *section, struct op_elf_kind kind,
			      enum op_packing packing, uint64_t limit);

void op_unwind_section_free(struct op_unwind_section *section);
#define op_autosection op_cleanup(op_unwind_section_free)
