// SPDX-License-Identifier: GPL-3.0-or-later
/* An event as the user asks for it: NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]. */
#pragma once

#include "libop/events/event.h"
#include "libutil/buffer.h"
#include "libutil/text.h"

struct op_event_spec {
	char name[OP_EVENT_NAME_SIZE];
	uint64_t count;		       /* 0 if it was left out */
	char mask[OP_EVENT_NAME_SIZE]; /* a number or a name; "" for the event's default */
	bool kernel, user;
};

/*
 * Checks the grammar only, and puts our own upper-case name in the place of perf's. Its NAME:u and
 * NAME:k are taken too. ocount's specs have no COUNT.
 */
op_must_check struct op_error *op_event_spec_parse(struct op_span text, bool has_count,
						   struct op_event_spec *ret);

/* Appends all five fields. A default mask that depends on the CPU is an empty field. */
void op_event_spec_format(struct op_buffer *out, const struct op_event_spec *spec);

/* Cycles at about @hz samples a second on a busy CPU of @mhz. */
struct op_event_spec op_event_spec_default(double mhz, unsigned hz);

/* Gives a spec that has no count one that should sample at about @hz. */
void op_event_spec_complete(struct op_event_spec *spec, double mhz, unsigned hz);

bool op_event_spec_is_cycles(const struct op_event_spec *spec);
bool op_event_spec_is_timer(const struct op_event_spec *spec);
/* TIMER, PAGE_FAULTS and the others that need no counter. */
bool op_event_spec_is_software(const struct op_event_spec *spec);

/* The TIMER spec that samples as often as the cycles of @spec would, but at 10 kHz at most. */
struct op_event_spec op_event_spec_as_timer(const struct op_event_spec *spec, double mhz);

/* The smallest count that the event called @name takes, without call graphs. */
uint64_t op_event_minimum(const char *name);

/* Refuses a count below the minimum, which is 15 times higher for a hardware event's call graphs.
 */
op_must_check struct op_error *op_event_spec_check_count(const struct op_event_spec *spec,
							 bool callgraph);
