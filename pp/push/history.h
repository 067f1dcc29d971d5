// SPDX-License-Identifier: GPL-3.0-or-later
/* What one recorder has stored: its current profile, and those that --save has taken from it. */
#pragma once

#include <sys/stat.h>

#include "libutil/clock.h"
#include "pp/profile/load.h"

#define OP_MINUTE_NS (60 * OP_NS_PER_S)

static inline uint64_t op_minute_of(uint64_t ns)
{
	return ns - ns % OP_MINUTE_NS;
}

struct op_history_folder {
	const char *path;
	struct stat status;
	struct op_time_range span;
	int pin; /* see op_profile_pin() */
};

struct op_history {
	const char *session_dir;
	struct op_progress *progress;
	OP_VEC(struct op_history_folder) folders;
	uint64_t end_ns; /* of the latest slice; 0 if there is none */
	struct op_arena arena;
};

/*
 * Finds the profiles that may have samples from @from_ns on. @history has its @session_dir and
 * @progress, and is otherwise zeroed.
 */
op_must_check struct op_error *op_history_survey(struct op_history *history, uint64_t from_ns);
void op_history_free(struct op_history *history);

/* The time before which the minutes are finished, and will get no more samples. */
uint64_t op_history_ready(const struct op_history *history, uint64_t now_ns);

/* Whether the profile is still there from which the minute that ended at @ns was read. */
bool op_history_reaches(const struct op_history *history, uint64_t ns);

/* The first time after @ns at which a profile begins; @otherwise if none does. */
uint64_t op_history_resumes(const struct op_history *history, uint64_t ns, uint64_t otherwise);

/* The first minute that has samples within @range, cut to @range. Zeroed if there is none. */
op_must_check struct op_error *op_history_next_minute(const struct op_history *history,
						      struct op_time_range range,
						      struct op_time_range *ret);

/* The named samples of @range, with their stacks. */
op_must_check struct op_error *op_history_load(const struct op_history *history,
					       struct op_time_range range, struct op_profile **ret);
