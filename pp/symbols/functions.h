// SPDX-License-Identifier: GPL-3.0-or-later
/* The functions at a set of link addresses, from every table that a binary has. */
#pragma once

#include "libutil/notifier.h"
#include "pp/symbols/files.h"
#include "pp/symbols/matcher.h"

/* A zeroed one may be freed. It must not move. */
struct op_functions {
	struct op_addresses wanted;
	struct op_matcher *matcher, *stubs;
	bool complete;		  /* no function was stripped */
	struct op_error *failure; /* owned: why the first table that could not be read could not */
};

/*
 * Looks up @functions->wanted, which it settles and may add to. A table that is damaged is a
 * warning.
 */
op_must_check struct op_error *op_functions_find(struct op_functions *functions,
						 const struct op_files *files, bool is_vdso,
						 const struct op_notifier *notifier);

/* @address must be a wanted one. */
bool op_functions_at(const struct op_functions *functions, uint64_t address, struct op_match *ret);

void op_functions_free(struct op_functions *functions);
