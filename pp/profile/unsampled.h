// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Holds each domain's samples against the CPU time that Xen has accounted to it. What no sample
 * explains becomes samples of its own, so that a domain's share is its share of the CPUs.
 */
#pragma once

#include "pp/profile/select.h"

#define OP_UNSAMPLED "[unsampled]"

/* One domain's account for one event. All three positions are the profile's. */
struct op_balance {
	uint32_t event, domain;
	uint32_t serves; /* for a stub domain */
	enum op_unsampled_use {
		OP_UNSAMPLED_AS_ROW,
		OP_UNSAMPLED_NOT_SELECTED,
		OP_UNSAMPLED_NO_COLUMN, /* columns are CPUs or threads, and it is of none */
	} use;
	/* Over all slices, since the timer may hand a sample over in the one after it was earned.
	 */
	uint64_t cpu_ns, sampled_ns;
};

struct op_balances {
	OP_VEC(struct op_balance) list;
	struct op_index index;
	OP_VEC(struct op_moment) timeline; /* counts the nanoseconds that rows are short of */
};

void op_balances_free(struct op_balances *balances);

/* Whether Xen was asked for the CPU time of any domain. */
bool op_has_xen_accounts(const struct op_slice *slice);

/* Takes the timed @event of @slice, which @selector has entered and @data has been merged with. */
op_must_check struct op_error *op_balances_add(struct op_balances *balances,
					       struct op_selector *selector,
					       const struct op_slice *slice, uint32_t event,
					       struct op_slice *data);

/*
 * Sets the coverage of @profile, and adds the samples for its unsampled time to @into. If the
 * profile has a step they get ticks, which tell only the proportions in which time was short.
 */
op_must_check struct op_error *op_balances_settle(const struct op_balances *balances,
						  struct op_profile *profile,
						  struct op_slice *into);

static inline bool op_sample_is_unsampled(const struct op_slice *slice,
					  const struct op_sample *sample)
{
	if (sample->key.mode != OP_MODE_UNKNOWN)
		return false;

	const struct op_image *image = &slice->images.items[op_sample_image(slice, sample)];

	return image->kind == OP_IMAGE_UNPLACED && !strcmp(image->path, OP_UNSAMPLED);
}
