// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The room for a profile's copies of binaries, and whose each copy is. The store does not keep
 * that, so the copies of an earlier recorder are no one's until they are needed again.
 * A copy is charged at its unpacked size, which is known beforehand and bounds the work as well.
 */
#pragma once

#include "daemon/machine/shares.h"
#include "libop/store/session.h"

/* Set @size, and zero the rest. */
struct op_copy_budget {
	uint64_t size;
	uint64_t used;
	struct op_map claims; /* by the hash of a copy's name */
	bool is_counted;      /* clear this when copies may have gone */
};

/* The shares may be gone by now. */
void op_copy_budget_free(struct op_copy_budget *budget);

/* Keeps the claim to a copy that is under way through the next count. */
void op_copy_budget_expect(struct op_copy_budget *budget, const struct op_identity *identity);
/* Counts the copies that the current profile has, and gives back the room of the rest. */
void op_copy_budget_count(struct op_copy_budget *budget, const struct op_session *session);

static inline uint64_t op_copy_budget_room(const struct op_copy_budget *budget,
					   const struct op_share *share)
{
	return op_fair_room(budget->size, budget->used, share->used[OP_POOL_COPIES]);
}

/* Charges the copy to @share, unless it is someone's already. False when out of memory. */
op_must_check bool op_copy_budget_claim(struct op_copy_budget *budget,
					const struct op_identity *identity, struct op_share *share);
