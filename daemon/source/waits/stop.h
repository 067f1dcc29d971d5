// SPDX-License-Identifier: GPL-3.0-or-later
/* The place at which a thread has left its CPU. It owns all that it points to. */
#pragma once

#include "daemon/source/record.h"

struct op_stop {
	unsigned references;
	/* Equal for stops that are alike in all but the contents of a copied stack. */
	uint64_t place;
	uint64_t ip, sp; /* in user space; 0 if not known */
	uint64_t cgroup_id;
	uint8_t flags;
	struct op_chain chains[2];
	uint32_t nr_chains;
	struct op_user_state user_state; /* its mask is 0 if there is nothing to unwind */
	size_t *copied_bytes;		 /* the total that its stack counts towards */
	uint64_t words[];
};

/* Copies all of @sample but its stack. NULL when out of memory. */
struct op_stop *op_stop_new(const struct op_raw_sample *sample);
/* For a thread that was found waiting. With @unwinds it is to get a stack. */
struct op_stop *op_stop_at(uint64_t ip, uint64_t sp, bool unwinds);

/* The rest accept NULL, which stands for a stop that was not seen. */

struct op_stop *op_stop_share(struct op_stop *stop);
void op_stop_release(struct op_stop *stop);

/* Whether its callers are in a stack, of which it has no copy. */
static inline bool op_stop_lacks_stack(const struct op_stop *stop)
{
	return stop && stop->user_state.mask && !stop->user_state.stack;
}

/* Gives a stop that lacks its stack the malloc()ed @bytes, and counts them in *@copied_bytes. */
void op_stop_take_stack(struct op_stop *stop, void *bytes, size_t size, size_t *copied_bytes);
void op_stop_drop_stack(struct op_stop *stop);

/* Makes @stop the place of @sample, which borrows from it. */
void op_stop_describe(const struct op_stop *stop, struct op_raw_sample *sample);
