// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The addresses of the entries in a split unit. They lie in tables of the binary, which libdw
 * consults only for a unit whose file it has opened by itself.
 */
#pragma once

#include "pp/symbols/split_file.h"

/* What a skeleton says of its split unit. It borrows from the binary's DWARF. */
struct op_skeleton {
	uint64_t id;
	const char *name, *folder; /* of the .dwo file, and of the compiler (may be NULL) */
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	Dwarf_Addr base;
	struct op_cursor addresses, ranges; /* from where the unit's own begin */
};

/* False if @unit of @dwarf is no skeleton. */
bool op_skeleton_read(const struct op_dwarf *dwarf, Dwarf_Die *unit, struct op_skeleton *ret);

/* A pass over the ranges of one entry. Zero it at first. */
struct op_split_ranges {
	bool has_begun;
	struct op_cursor list;
	uint64_t base;
};

/* Steps to the next range of @die, which is in the selected unit of @file. False after the last. */
bool op_split_ranges_next(struct op_split_ranges *ranges, const struct op_skeleton *skeleton,
			  const struct op_split_file *file, Dwarf_Die *die, uint64_t *ret_start,
			  uint64_t *ret_end);
