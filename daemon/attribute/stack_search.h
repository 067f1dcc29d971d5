// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds several stacks in the slice at once, and adds those that are new. */
#pragma once

#include "daemon/attribute/stack_cache.h"

struct op_stack_search {
	/* The caller sets these four. Each array has @depth items, the innermost first. */
	uint32_t depth;
	const struct op_frame *frames;
	const struct op_symtab *const *symbols; /* to name a new frame by; each may be NULL */
	uint32_t *positions;			/* room to work in */

	/* The position of the stack without its first @nr_left frames. In the end, none are left.
	 */
	uint32_t stack, nr_left;

	XXH128_hash_t hash, callers_hash;
	/* An earlier search that finds the outermost frames for this one too; or NULL. */
	const struct op_stack_search *elder;
};

/* False when out of memory. */
op_must_check bool op_stack_searches_run(struct op_stack_search *searches, size_t count,
					 struct op_stack_cache *cache,
					 const struct op_output *output);
