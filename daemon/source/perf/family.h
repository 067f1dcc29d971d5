// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The threads of a command or of some processes, and whether they are too short-lived for samplers
 * of their own. Those start afresh in each new thread, so one that ends within a period is never
 * seen. Samplers of whole CPUs do see it, but also interrupt every other program.
 */
#pragma once

#include "daemon/source/record.h"
#include "libop/events/event.h"
#include "libutil/map.h"

#define OP_LATEST_ENDS 16

/* A zeroed one is empty. */
struct op_perf_family {
	/* A bit for each event with a period above 1, which a thread can fall short of. */
	uint32_t missable_events;
	struct op_map pids; /* by the id of each living thread */
	bool may_have_gone; /* records were lost, so some of those may have ended */
	/* The kernel reports the end of a process before it frees its memory and files. */
	struct op_perf_end {
		uint32_t pid;
		uint64_t time_ns;
	} ends[OP_LATEST_ENDS];
	size_t next_end;

	uint64_t window_start_ns;
	uint64_t started, ended, samples[OP_MAX_EVENTS]; /* since then */
};

op_must_check bool op_perf_family_add(struct op_perf_family *family, uint32_t pid, uint32_t tid);
void op_perf_family_free(struct op_perf_family *family);

/* Takes every record of the family's own events. False when out of memory. */
op_must_check bool op_perf_family_follow(struct op_perf_family *family,
					 const struct op_record *record);

enum op_perf_kinship {
	OP_PERF_STRANGER,
	OP_PERF_MEMBER,
	/* In the kernel, just after its end. It may be an exec of a set-user-ID program instead. */
	OP_PERF_ENDING,
};

/* Whose a sample of a whole CPU is. If it is the family's, it counts towards the choice below. */
enum op_perf_kinship op_perf_family_claim(struct op_perf_family *family,
					  const struct op_record *record, size_t event);

/* A bit for each event of which threads have lately lost a tenth or more, if they had samplers. */
uint32_t op_perf_family_missed_events(const struct op_perf_family *family);

/* For the end of a drain: whether whole CPUs should be sampled from now on. */
bool op_perf_family_needs_cpus(struct op_perf_family *family, bool has_them, uint64_t now_ns);
