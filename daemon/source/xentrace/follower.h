// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Follows each vCPU and each physical CPU through the trace, and adds up the exits and waits that
 * it sees. Records that name a vCPU must come in the order of their times, across CPUs. The others
 * need only keep their place among those of their own CPU. False means "out of memory".
 */
#pragma once

#include "daemon/source/xentrace/records.h"
#include "daemon/source/xentrace/sums.h"
#include "libutil/map.h"

/* A vCPU's further addresses are dropped until the sums are cleared, but their exits count. */
#define OP_MAX_EXIT_PLACES 128

/* A wait is behind a domain's id, OP_IDLE_DOMAIN, or one of these. */
enum {
	OP_BEHIND_UNKNOWN = 0x8000,
	/* It was offline, and then ran without being woken. Only credit2's cap does that. */
	OP_BEHIND_PARKING,
	/* It was offline for as long as credit's cap may keep it, which looks like any pause. */
	OP_BEHIND_PAUSE,
};

#define OP_UNKNOWN_CPU UINT16_MAX

struct op_traced_cpu;

struct op_follower {
	/* For the reader to take. */
	struct op_trace_sums exits, waits;
	uint64_t nr_unidentified; /* exits on a CPU of which it is not known who runs there */
	/* One CPU traces the switches of another, so that no record can be placed. It stays set. */
	bool schedules_by_core;

	uint64_t tsc_khz;
	bool wants_waits;
	struct op_traced_cpu *cpus;
	size_t nr_cpus;
	struct op_map vcpus;
	uint64_t gaps;	     /* in the trace, so far */
	uint64_t first_gaps; /* when this run of tracing began */
	uint64_t first_tsc,
		latest_tsc; /* of that run's records that name a vCPU; 0 before the first */
};

op_must_check bool op_follower_init(struct op_follower *follower, size_t nr_cpus, uint64_t tsc_khz,
				    bool wants_waits);
void op_follower_free(struct op_follower *follower);

op_must_check bool op_follower_take(struct op_follower *follower, uint32_t cpu,
				    const struct op_trace_record *record);

/* Records may be missing from here on, and Xen will say so if they are. */
void op_follower_doubt(struct op_follower *follower);
/* Records of @cpu are missing from here on. An exit that is under way there counts as it is. */
op_must_check bool op_follower_lose(struct op_follower *follower, uint32_t cpu);
/* Counts the waits so far that have lasted @least_ms, and have not ended. */
op_must_check bool op_follower_count_long_waits(struct op_follower *follower, uint64_t least_ms);
/* Tracing has ended, so all that is under way counts as it is. It may begin again. */
op_must_check bool op_follower_end(struct op_follower *follower);

/* Empties the sums. */
void op_follower_clear(struct op_follower *follower);
/* Forgets the vCPUs that have long been still, of the domains for which @is_wanted is false. */
void op_follower_prune(struct op_follower *follower, bool (*is_wanted)(void *arg, uint32_t domain),
		       void *arg);
