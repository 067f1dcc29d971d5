// SPDX-License-Identifier: GPL-3.0-or-later
/* Stretches of time, and the wall-clock seconds by which samples are counted. */
#pragma once

#include "libutil/cleanup.h"
#include "libutil/clock.h"

/* Since the epoch: from_ns <= time < to_ns. */
struct op_time_range {
	uint64_t from_ns, to_ns;
};

#define OP_ALL_TIME ((struct op_time_range){ 0, UINT64_MAX })

/* Seconds since the epoch. They stop in 2106, just short of what would wrap a count of them. */
static inline uint32_t op_second_of(uint64_t ns)
{
	return OP_MIN(ns / OP_NS_PER_S, UINT32_MAX - 1);
}

/* The last second that a slice with these times reaches into. */
static inline uint32_t op_last_second(uint64_t start_ns, uint64_t end_ns)
{
	return op_second_of(end_ns > start_ns ? end_ns - 1 : start_ns);
}

static inline uint64_t op_midpoint(uint64_t start_ns, uint64_t end_ns)
{
	return start_ns + (end_ns - start_ns) / 2;
}
