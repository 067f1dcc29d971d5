// SPDX-License-Identifier: GPL-3.0-or-later
/* The code that GNU ld, gold, lld and mold write into a PLT, on x86 and AArch64. */
#pragma once

#include "pp/symbols/object.h"

struct op_stub {
	uint64_t start, size;
	uint64_t slot; /* that it jumps through; 0 for code that all stubs share */
	const char
		*name; /* of the function called or the shared code, borrowed; or NULL, and then */
	uint64_t resolver; /* the address of the indirect function called; or 0 */
};

/* Finds the stub at @address in the section @plt. Sets its bounds, and its slot or else its name.
 */
bool op_stub_decode(const struct op_object *binary, const struct op_section *plt, uint64_t address,
		    struct op_stub *ret);

/* Entry @index of a table of relocations, with or without addends. */
bool op_relocation_at(Elf_Data *table, int index, GElf_Rela *ret);
