// SPDX-License-Identifier: GPL-3.0-or-later
/* A made-up Linux kernel: its symbols, and its read-only data with kallsyms tables in any layout.
 */
#pragma once

#include "libop/image/kernel.h"
#include "libutil/buffer.h"

#define FAKE_LINK_BASE UINT64_C(0xffffffff81000000)
#define FAKE_BANNER "Linux version 9.9.9 (test@test) #1 SMP"

/* Distances from _stext. Function N is called "function_N". */
#define FAKE_ENTRY 0x80
#define FAKE_PV_ENTRY 0x100
#define FAKE_TRAMPOLINE 0x180
#define FAKE_LONG_NAME 0x200
#define FAKE_FUNCTION(n) (0x1000 + 0x20 * (uint64_t)(n))
#define FAKE_RODATA 0x800000 /* which begins with the notes */

struct fake_layout {
	const char *releases;
	unsigned name_index; /* bytes a symbol, before the tokens */
	bool wide;	     /* count and markers of 64 bits */
	bool offsets_last;
	bool per_cpu;
	bool from_place;
};

extern const struct fake_layout fake_layouts[];
extern const size_t nr_fake_layouts;
extern const struct op_build_id fake_build_id;

void fake_rodata(const struct fake_layout *layout, uint64_t base, unsigned nr_functions,
		 struct op_buffer *out);

/* A stripped ELF file with that data, linked for FAKE_LINK_BASE. */
void fake_vmlinux(const struct fake_layout *layout, unsigned nr_functions, struct op_buffer *out);

void fake_system_map(uint64_t base, unsigned nr_functions, struct op_buffer *out);

void fake_note(const char *owner, uint32_t type, const void *contents, size_t size,
	       struct op_buffer *out);

/* An ELF file with these @notes and, unless it is NULL, this @rodata. */
void fake_elf(const struct op_buffer *notes, const struct op_buffer *rodata, struct op_buffer *out);

/* Fails the test unless @kernel has just those symbols, at @base. */
void fake_assert_kernel(const struct op_kernel *kernel, uint64_t base, unsigned nr_functions);

/* "" if no function covers @address. */
static inline const char *name_at(const struct op_symtab *symtab, uint64_t address)
{
	const struct op_symbol *symbol = op_symtab_find(symtab, address);

	return symbol ? symbol->name : "";
}
