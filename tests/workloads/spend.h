// SPDX-License-Identifier: GPL-3.0-or-later
/* Spends CPU time in the calling function. CPU time gives as many samples on a busy machine. */
#pragma once

#include <time.h>

#define FOR_EVER 1e9

static inline double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Repeats the statement that follows, and looks at the clock once in @stride times. */
#define repeat_for(seconds, stride)                                          \
	for (double end_ = cpu_seconds() + (seconds); cpu_seconds() < end_;) \
		for (volatile int round_ = 0; round_ < (stride); round_++)

#define spend(seconds) repeat_for(seconds, 1000000) continue
