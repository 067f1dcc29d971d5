// SPDX-License-Identifier: GPL-3.0-or-later
/* Divides a whole number in given proportions, so that the parts add up to it exactly. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "libutil/error.h"

struct op_portion {
	uint64_t claim; /* given; at least one must be above 0 */
	uint64_t count; /* its share, which is its quota rounded up or down */
};

/* Hamilton's method: what is left after rounding down goes to the largest remainders. */
op_must_check struct op_error *op_apportion_by_remainder(struct op_portion *portions,
							 size_t nr_portions, uint64_t count);

/*
 * Rounds the running sum, so that every run of neighbours is as close to its quota as one portion
 * is. Over values of @phase that are spread evenly, each gets just its quota.
 */
void op_apportion_in_order(struct op_portion *portions, size_t nr_portions, uint64_t count,
			   uint32_t phase);
