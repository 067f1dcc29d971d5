// SPDX-License-Identifier: GPL-3.0-or-later
/* The source lines and inlined functions at a set of link addresses, from DWARF. */
#pragma once

#include "libutil/intern.h"
#include "pp/symbols/addresses.h"
#include "pp/symbols/split_search.h"

struct op_position {
	const char *file; /* NULL if unknown */
	uint32_t line;
};

/* One call of a function that was inlined. */
struct op_inlining {
	uint32_t outer; /* the inlining that holds the call, which is an earlier one; or OP_NONE */
	const char *raw_name;
	struct op_position definition, call;
};

struct op_source_line {
	struct op_position position;
	struct op_position entry; /* where a function begins, if one does at this address */
	uint32_t inlining;	  /* the innermost one, or OP_NONE */
};

/* A zeroed one may be freed. It owns its strings, and equal ones are equal pointers. */
struct op_positions {
	const struct op_addresses *wanted;
	const struct op_guest_root *root; /* where the sources are, or NULL */
	struct op_source_line *found;	  /* by position in @wanted */
	OP_VEC(struct op_inlining) inlinings;
	struct op_strings strings;
};

struct op_dwarf_sources {
	const struct op_object *debug;
	const struct op_object *shared; /* dwz's file for @debug, or NULL */
	struct op_split_search *split;	/* NULL if split units are not to be looked for */
};

/* Readies the zeroed @lines for a file without DWARF. Borrows the settled @wanted. */
op_must_check struct op_error *op_positions_prepare(struct op_positions *lines,
						    const struct op_addresses *wanted,
						    const struct op_guest_root *root);

/* Gives wanted address number @at a position, unless it has one. It is an op_line_visitor. */
op_must_check struct op_error *op_positions_offer(void *lines, size_t at, const char *file,
						  uint32_t line);

/*
 * Prepares @lines itself, and fills them from DWARF.
 * Whatever the error, short of a lack of memory, @lines can be asked afterwards. If a file
 * changed meanwhile, they are all empty.
 */
op_must_check struct op_error *op_positions_find(struct op_positions *lines,
						 const struct op_addresses *wanted,
						 const struct op_dwarf_sources *sources,
						 bool with_inlines);
void op_positions_free(struct op_positions *lines);

/* @address must be a wanted one. */
static inline const struct op_source_line *op_positions_at(const struct op_positions *lines,
							   uint64_t address)
{
	return &lines->found[op_addresses_from(lines->wanted, address)];
}
