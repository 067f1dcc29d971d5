// SPDX-License-Identifier: GPL-3.0-or-later
/* The recent samples of a running daemon: the slice that it is filling, and the last stored ones.
 */
#pragma once

#include "pp/profile/loading.h"
#include "pp/profile/profile.h"
#include "pp/top/name_cache.h"

/* How long the daemon may take to answer. The screen ignores the keyboard meanwhile. */
#define OP_FEED_TIMEOUT_MS 5000

/* Set the first five members and zero the rest. */
struct op_feed {
	const char *session_dir;
	uint64_t window_ns; /* how far back stored samples count */
	enum op_domain_labels labels;
	enum op_depth depth;
	uint32_t keys; /* those that the lists may go by */

	struct op_name_cache name_cache;
};

/* A zeroed one may be freed. It borrows nothing from the feed. */
struct op_snapshot {
	struct op_profile *profile; /* without names; it may be empty */
	const char **functions;	    /* by frame; NULL for unnamed code */
	bool sampling;
};

/* Replaces @snapshot, or leaves it as it was. It makes the daemon write nothing. */
op_must_check struct op_error *op_feed_read(struct op_feed *feed, struct op_snapshot *snapshot);

void op_snapshot_free(struct op_snapshot *snapshot);
void op_feed_free(struct op_feed *feed);
