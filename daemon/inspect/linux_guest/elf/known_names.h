// SPDX-License-Identifier: GPL-3.0-or-later
/* What searches have found out about one binary's functions, and what is still to be asked. */
#pragma once

#include "daemon/inspect/linux_guest/elf/function_search.h"
#include "libutil/vec.h"

/* A zeroed one is empty. Each function takes its bytes from a @room that binaries share. */
struct op_known_names {
	OP_VEC(struct op_stretch) stretches; /* in order, and apart; they own their names */
	OP_VEC(uint64_t) wanted;	     /* in order; no stretch holds them */
	bool has_new;			     /* some of those have not been searched for */
	bool is_full;			     /* an offset or a name found no room */
	size_t size;			     /* taken from the room */
};

/* Leaves it empty, and gives its room back. */
void op_known_names_clear(struct op_known_names *names, size_t *room);

/* The stretch that holds @offset, or NULL. */
const struct op_stretch *op_known_names_find(const struct op_known_names *names, uint64_t offset);

/* Both return false when out of memory. */
op_must_check bool op_known_names_want(struct op_known_names *names, uint64_t offset, size_t *room);
/* Takes the results of a @search that has ended. Offsets that another may name stay wanted. */
op_must_check bool op_known_names_learn(struct op_known_names *names,
					const struct op_function_search *search, size_t *room);
