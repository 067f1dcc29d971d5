// SPDX-License-Identifier: GPL-3.0-or-later
/* Copies binaries into the current profile, on a thread of its own. Call it from one thread. */
#pragma once

#include "daemon/machine/shares.h"
#include "libop/store/binaries.h"
#include "libutil/notifier.h"

struct op_copier;

/* All of a profile's copies together stay within @budget bytes. NULL when out of memory. */
struct op_copier *op_copier_new(const struct op_session *session, uint64_t budget,
				const struct op_notifier *notifier);
/* Finishes the copies first. Accepts NULL. */
void op_copier_free(struct op_copier *copier);

struct op_copy_order {
	const char *name; /* for messages */
	struct op_identity identity;
	int handle;
	bool is_local;
	bool is_ours;		/* a memfd that no one else can write to */
	struct op_share *share; /* that pays for it; the thread uses only its back-off */
};

/*
 * Borrows @order. Does nothing if the copy exists or is under way. OP_ERR_LIMIT if it won't fit,
 * and OP_ERR_DENIED if it would, but for its user's share.
 */
op_must_check struct op_error *op_copier_add(struct op_copier *copier,
					     const struct op_copy_order *order);

/*
 * Whether a copy is under way. If none is, those that have failed are given as warnings. Call it
 * before each round of orders: the profile's copies are then counted anew, as some may have gone.
 */
bool op_copier_poll(struct op_copier *copier);
