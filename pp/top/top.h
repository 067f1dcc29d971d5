// SPDX-License-Identifier: GPL-3.0-or-later
/* The two forms of the live view. Both fail at once if there is no daemon to ask. */
#pragma once

#include <stdio.h>

#include "pp/top/feed.h"

struct op_top_schedule {
	uint64_t delay_ns;   /* from one refresh to the next */
	uint64_t iterations; /* how many to show; 0 for no end */
	struct op_keys
		by; /* the lists to print, or the first is the one to open on; may be empty */
};

/* Takes over the terminal until the user quits, and outlasts the daemon. Needs setlocale(). */
op_must_check struct op_error *op_top_screen(struct op_feed *feed, struct op_top_schedule schedule,
					     FILE *in, FILE *out);

/* Writes plain snapshots. The end of the daemon is an error, as is a failed write. */
op_must_check struct op_error *op_top_print(struct op_feed *feed, struct op_top_schedule schedule,
					    FILE *out);
