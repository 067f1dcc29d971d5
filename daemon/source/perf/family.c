// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/family.h"

#include <errno.h>
#include <sys/syscall.h>

#include "libutil/clock.h"

/* Each thread that ends takes about one sample with it. A few of those are not worth a change. */
#define FEWEST_ENDED 8
/* So does one that stays and does little. Most programs start a few of those, so it takes more. */
#define FEWEST_STARTED 64
#define SAMPLES_PER_THREAD_TO_WARN 10
#define SAMPLES_PER_THREAD_TO_WIDEN 30
#define SAMPLES_PER_THREAD_TO_NARROW 100
#define WIDENING_WINDOW_NS OP_NS_PER_S
#define NARROWING_WINDOW_NS (10 * OP_NS_PER_S)
/* Too short for an id to be used again. */
#define LONGEST_END_NS (100 * OP_NS_PER_MS)

static uint32_t pid_of(const struct op_perf_family *family, uint32_t tid)
{
	return (uintptr_t)op_map_get(&family->pids, tid);
}

bool op_perf_family_add(struct op_perf_family *family, uint32_t pid, uint32_t tid)
{
	family->started += !pid_of(family, tid);
	return op_map_put(&family->pids, tid, (void *)(uintptr_t)pid);
}

void op_perf_family_free(struct op_perf_family *family)
{
	op_map_free(&family->pids);
}

bool op_perf_family_follow(struct op_perf_family *family, const struct op_record *record)
{
	switch (record->type) {
	case OP_RECORD_FORK:
	case OP_RECORD_EXEC: /* which gives a thread the id of its process */
		return op_perf_family_add(family, record->task.pid, record->task.tid);
	case OP_RECORD_EXIT:
		op_map_remove(&family->pids, record->task.tid);
		family->ended++;
		if (record->task.tid == record->task.pid)
			family->ends[family->next_end++ % OP_LATEST_ENDS] =
				(struct op_perf_end){ record->task.pid, record->time_ns };
		return true;
	case OP_RECORD_RESCAN:
		family->may_have_gone = true;
		return true;
	default:
		return true;
	}
}

static enum op_perf_kinship kinship_of(const struct op_perf_family *family,
				       const struct op_record *record)
{
	const struct op_raw_sample *sample = &record->sample;

	if (!sample->pid)
		return OP_PERF_STRANGER;
	/* A thread still works for its process for a moment after its end is reported. */
	if (pid_of(family, sample->pid) == sample->pid ||
	    pid_of(family, sample->tid) == sample->pid)
		return OP_PERF_MEMBER;
	for (size_t i = 0; sample->chains[0].mode == OP_MODE_KERNEL && i < OP_LATEST_ENDS; i++)
		if (family->ends[i].pid == sample->pid &&
		    record->time_ns - family->ends[i].time_ns < LONGEST_END_NS)
			return OP_PERF_ENDING;
	return OP_PERF_STRANGER;
}

enum op_perf_kinship op_perf_family_claim(struct op_perf_family *family,
					  const struct op_record *record, size_t event)
{
	enum op_perf_kinship kinship = kinship_of(family, record);

	family->samples[event] += kinship != OP_PERF_STRANGER;
	return kinship;
}

/* A bit for each event with fewer samples than @per_thread for each that has come or gone. */
static uint32_t scarce_events(const struct op_perf_family *family, uint64_t per_thread)
{
	const uint64_t threads = OP_MAX(family->ended >= FEWEST_ENDED ? family->ended : 0,
					family->started >= FEWEST_STARTED ? family->started : 0);
	uint32_t events = 0;

	for (size_t i = 0; i < OP_MAX_EVENTS; i++)
		events |= (uint32_t)(family->samples[i] < threads * per_thread) << i;
	return events & family->missable_events;
}

uint32_t op_perf_family_missed_events(const struct op_perf_family *family)
{
	return scarce_events(family, SAMPLES_PER_THREAD_TO_WARN);
}

/* Or else a stranger that is given the same id would pass for one of the family. */
static void forget_the_gone(struct op_perf_family *family)
{
	for (size_t i = family->pids.entries.count; i--;) {
		uint32_t tid = family->pids.entries.items[i].key;

		if (syscall(SYS_tgkill, pid_of(family, tid), tid, 0) && errno == ESRCH)
			op_map_remove(&family->pids, tid);
	}
	family->may_have_gone = false;
}

bool op_perf_family_needs_cpus(struct op_perf_family *family, bool has_them, uint64_t now_ns)
{
	bool are_brief = scarce_events(family, has_them ? SAMPLES_PER_THREAD_TO_NARROW
							: SAMPLES_PER_THREAD_TO_WIDEN);
	bool is_over = now_ns - family->window_start_ns >=
		       (has_them ? NARROWING_WINDOW_NS : WIDENING_WINDOW_NS);

	if (family->may_have_gone)
		forget_the_gone(family);
	if (!is_over && (has_them || !are_brief))
		return has_them;
	family->window_start_ns = now_ns;
	family->started = family->ended = 0;
	memset(family->samples, 0, sizeof(family->samples));
	return are_brief;
}
