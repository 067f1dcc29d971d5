// SPDX-License-Identifier: GPL-3.0-or-later
/* One run of domprof-push: which minutes are sent, and what becomes of those that are refused. */
#pragma once

#include "pp/profile/progress.h"
#include "pp/push/settings.h"

struct op_push {
	const struct op_push_settings *settings;
	struct op_progress *progress;
	uint64_t since_ns; /* if not 0, it replaces the stored position */
	bool flush;	   /* the unfinished minute is sent too */
	bool gave_up;	   /* is set if some samples will not be sent. A warning has said which */
};

/* Sends what is new. After an error, the next run goes on where this one stopped. */
op_must_check struct op_error *op_push_new(struct op_push *push);

/* Sends @range, whether or not it has been sent before, and leaves the position as it is. */
op_must_check struct op_error *op_push_range(struct op_push *push, struct op_time_range range);
