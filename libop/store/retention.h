// SPDX-License-Identifier: GPL-3.0-or-later
/* Bounds a profile by dropping its oldest segments, and the binaries that only they need. */
#pragma once

#include "libop/store/chunk.h"
#include "libutil/notifier.h"

/* The oldest segments are dropped to stay within these. 0 means no bound. */
struct op_retention {
	uint64_t max_bytes;
	uint64_t max_age_ns;
	bool merges; /* older history is made coarser before any is dropped */
};

/* Of the profile in @dir, and of its captured binaries alone. */
uint64_t op_retention_bytes(int dir);
uint64_t op_retention_binary_bytes(int dir);

/*
 * Merged history is seldom dropped, so its binaries would in time leave no room for new ones. When
 * they near their half of @max_bytes, this removes those that have not run for the longest.
 */
void op_retention_evict_binaries(int dir, uint64_t max_bytes, uint64_t now_ns,
				 const struct op_notifier *notifier);

/*
 * Never drops the newest segment of the profile in @dir. Adds what went, and what it in turn
 * recorded as gone, to @dropped.
 */
op_must_check struct op_error *op_retention_apply(int dir, struct op_retention retention,
						  uint64_t now_ns,
						  const struct op_notifier *notifier,
						  struct op_chunk *dropped);
