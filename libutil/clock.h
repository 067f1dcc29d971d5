// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <stdint.h>
#include <time.h>

#define OP_NS_PER_MS UINT64_C(1000000)
#define OP_NS_PER_S UINT64_C(1000000000)

static inline uint64_t op_timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * OP_NS_PER_S + time.tv_nsec;
}

static inline struct timespec op_timespec_of(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / OP_NS_PER_S, .tv_nsec = ns % OP_NS_PER_S };
}

static inline uint64_t op_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return op_timespec_ns(now);
}

/* A time of CLOCK_MONOTONIC on CLOCK_REALTIME, as the two stand now. */
static inline uint64_t op_realtime_of(uint64_t monotonic_ns)
{
	return monotonic_ns + op_clock_ns(CLOCK_REALTIME) - op_clock_ns(CLOCK_MONOTONIC);
}

struct op_time_text {
	char text[32];
};

/* @ns since the epoch as local time, to the second. */
static inline struct op_time_text op_time_text(uint64_t ns)
{
	time_t seconds = ns / OP_NS_PER_S;
	struct op_time_text time = { "?" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(time.text, sizeof(time.text), "%Y-%m-%dT%H:%M:%S", &local);
	return time;
}
