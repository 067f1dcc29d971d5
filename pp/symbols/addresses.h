// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The link addresses that were sampled in one file. They are few and a file's tables are large, so
 * each table is read once, in its own order, and each entry is looked up here.
 */
#pragma once

#include <stdint.h>

#include "libutil/vec.h"

/* Push in any order, and settle before any lookup. A zeroed set is empty. */
struct op_addresses {
	OP_VEC(uint64_t) list;
	/* Their span is cut into equal zones, most of them empty: where each begins in the list. */
	uint32_t *zones;
	unsigned zone_bits;
};

/* Sorts the list and drops repeats. False when out of memory. */
op_must_check bool op_addresses_settle(struct op_addresses *addresses);

/* The position of the first address that is not below @address; the count if there is none. */
size_t op_addresses_from(const struct op_addresses *addresses, uint64_t address);

static inline void op_addresses_free(struct op_addresses *addresses)
{
	op_vec_free(&addresses->list);
	free(op_steal(addresses->zones));
}
#define op_autoaddresses op_cleanup(op_addresses_free)
