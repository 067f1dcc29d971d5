// SPDX-License-Identifier: GPL-3.0-or-later
/* An event as it was really counted. Plain data: copy it freely. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define OP_MAX_EVENTS 24
#define OP_EVENT_NAME_SIZE 96
#define OP_TIMER_EVENT "TIMER"
#define OP_WAIT_EVENT "WAIT"
#define OP_XEN_EXITS_EVENT "XEN_EXITS"
#define OP_XEN_WAIT_EVENT "XEN_WAIT"

/* The numbers are stored. */
enum op_unit {
	OP_UNIT_EVENTS = 0,
	OP_UNIT_CYCLES = 1,
	OP_UNIT_NANOSECONDS = 2,
};

/* What an event's samples stand for. Different measures never share a percentage. Also stored. */
enum op_measure {
	OP_MEASURE_CPU_TIME = 0,
	OP_MEASURE_WAITING_TIME = 1,
	/* If the unit is nanoseconds, the weight is their duration, or 0 if that is not known. */
	OP_MEASURE_OCCURRENCES = 2,
};

struct op_event {
	char name[OP_EVENT_NAME_SIZE];
	char description[256];
	char mask_description[256];
	uint64_t count; /* units from one sample to the next */
	uint64_t mask;
	enum op_unit unit;
	bool kernel, user;
	/*
	 * Its samples are no column of their own. They only show how to share out the samples of
	 * the same domain and mode that are marked OP_SAMPLE_STALE.
	 */
	bool guide;
	enum op_measure measure;
};

/*
 * The measure of a counter or timer, by its name and unit. The timer of an old OProfile tree has no
 * unit, because its rate is not known.
 */
static inline enum op_measure op_counter_measure(const struct op_event *event)
{
	return event->unit != OP_UNIT_EVENTS || !strcmp(event->name, OP_TIMER_EVENT)
		       ? OP_MEASURE_CPU_TIME
		       : OP_MEASURE_OCCURRENCES;
}

/* Whether it is sampled on a running CPU: a timer or a counter, not a wait or a traced exit. */
static inline bool op_event_is_sampled(const struct op_event *event)
{
	return event->measure == OP_MEASURE_CPU_TIME ||
	       (event->measure == OP_MEASURE_OCCURRENCES && event->unit != OP_UNIT_NANOSECONDS);
}

/* Whether their samples can be added up. Their descriptions may differ. */
static inline bool op_event_equal(const struct op_event *a, const struct op_event *b)
{
	return !strcmp(a->name, b->name) && a->count == b->count && a->mask == b->mask &&
	       a->unit == b->unit && a->kernel == b->kernel && a->user == b->user &&
	       a->guide == b->guide && a->measure == b->measure;
}
