// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The time by which the age of samples is judged. It is the wall clock, except that a step forward
 * counts only once it has lasted: what is dropped because of a wrong clock cannot be brought back.
 */
#pragma once

#include <stdint.h>

#include "libutil/cleanup.h"

/* One moment, on CLOCK_REALTIME and on CLOCK_BOOTTIME. No one can set the second. */
struct op_moment {
	uint64_t wall_ns, boot_ns;
};

struct op_age_clock {
	uint64_t patience_ns;
	uint64_t since_ns; /* when this period of that length began, since the boot */
	/* The least that the wall clock was ahead of the other, in this period and the last. */
	int64_t lead_ns, earlier_lead_ns;
};

/*
 * @known_ns is the last time that the wall clock is known to have shown, or 0. The gap since then
 * is taken for a step. A step counts after at least @patience_ns, and at most twice that.
 */
static inline struct op_age_clock op_age_clock_start(uint64_t patience_ns, uint64_t known_ns,
						     struct op_moment now)
{
	return (struct op_age_clock){ patience_ns, now.boot_ns, INT64_MAX,
				      known_ns ? (int64_t)(known_ns - now.boot_ns) : INT64_MAX };
}

static inline uint64_t op_age_clock_read(struct op_age_clock *clock, struct op_moment now)
{
	const int64_t lead_ns = (int64_t)(now.wall_ns - now.boot_ns);

	if (now.boot_ns - clock->since_ns >= clock->patience_ns) {
		clock->since_ns = now.boot_ns;
		clock->earlier_lead_ns = clock->lead_ns;
		clock->lead_ns = lead_ns;
	}
	clock->lead_ns = OP_MIN(clock->lead_ns, lead_ns);
	return now.boot_ns + OP_MIN(clock->lead_ns, clock->earlier_lead_ns);
}
