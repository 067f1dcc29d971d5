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

/* Of the captured binaries of the profile in @dir. */
uint64_t op_retention_binary_bytes(int dir);

/*
 * Never drops the newest segment of the profile in @dir. Adds what went, and what it in turn
 * recorded as gone, to @dropped.
 */
op_must_check struct op_error *op_retention_apply(int dir, struct op_retention retention,
						  uint64_t now_ns,
						  const struct op_notifier *notifier,
						  struct op_chunk *dropped);
