// SPDX-License-Identifier: GPL-3.0-or-later
/* Chance for sampling, not for secrets. The state is the caller's, so a test can fix it. */
#pragma once

#include "libutil/hash.h"

/* Any value will do for the first @state. */
static inline uint64_t op_random(uint64_t *state)
{
	return op_hash(op_hash(1, ++*state), 0);
}

/* From 0 up to, but not including, 1. */
static inline double op_random_fraction(uint64_t *state)
{
	return (double)(op_random(state) >> 11) / (double)(UINT64_C(1) << 53);
}
