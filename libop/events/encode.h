// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns a spec into what a source programs: our own names first, libpfm4 for the rest. One thread.
 */
#pragma once

#include <linux/perf_event.h>

#include "libop/events/spec.h"
#include "libutil/notifier.h"

struct op_cpu {
	char name[96];
	double mhz; /* 0 if unknown */
	bool amd;
};

/* This machine's CPU. Cannot fail: what is unknown stays empty. */
void op_cpu_describe(struct op_cpu *ret);

/*
 * Sets the type, configs, period and exclude_* of @ret_attr, and zeroes the rest. It does not try
 * whether the event opens. An unknown name suggests the nearest; a mask that does not apply is
 * dropped with a notice.
 */
op_must_check struct op_error *op_event_for_perf(const struct op_event_spec *spec,
						 const struct op_notifier *notifier,
						 struct op_event *ret,
						 struct perf_event_attr *ret_attr);

struct op_counter_code {
	uint32_t select; /* on a Pentium 4, the position in Xen's own table */
	uint32_t mask;
	uint32_t counters; /* a bit for each counter that can count the event */
};

/*
 * The same for xenoprof on a CPU that Xen calls @cpu_type, such as "x86-64/family10". Refuses what
 * Xen would program wrongly: codes above 8 bits, and bits outside select and mask.
 */
op_must_check struct op_error *op_event_for_xenoprof(const struct op_event_spec *spec,
						     const char *cpu_type,
						     const struct op_notifier *notifier,
						     struct op_event *ret,
						     struct op_counter_code *ret_code);
