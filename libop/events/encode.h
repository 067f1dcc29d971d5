// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns a spec into what a source programs: our names first, libpfm4 for the rest. One thread. */
#pragma once

#include <linux/perf_event.h>

#include "libop/events/cores.h"
#include "libop/events/cpu.h"
#include "libop/events/spec.h"
#include "libutil/notifier.h"

/*
 * Sets the type, configs, period and exclude_* of @ret_attr, and zeroes the rest. It does not try
 * whether the event opens. An unknown name suggests the nearest; a mask that does not apply is
 * dropped with a notice. A count of 0 asks for counting without samples.
 */
op_must_check struct op_error *op_event_for_perf(const struct op_event_spec *spec,
						 const struct op_notifier *notifier,
						 struct op_event *ret,
						 struct perf_event_attr *ret_attr);

/* What selects that event on one @kind of core of a hybrid CPU. False if it has no such event. */
bool op_event_for_core(const struct op_event_spec *spec, const struct op_core_kind *kind,
		       struct op_core_code *ret);

/*
 * Encodes @spec for xenoprof on a CPU that Xen calls @cpu_type, such as "x86-64/family10". Refuses
 * what Xen would program wrongly: codes above 8 bits, bits outside select and mask, and events
 * whose counters are not known.
 */
op_must_check struct op_error *op_event_for_xenoprof(const struct op_event_spec *spec,
						     const char *cpu_type,
						     const struct op_notifier *notifier,
						     struct op_event *ret,
						     struct op_counter_code *ret_code);

/* Only checks and describes @spec, for a CPU of @type, or for this machine's if that is NULL. */
op_must_check struct op_error *op_event_describe(const struct op_event_spec *spec,
						 const struct op_cpu_type *type,
						 const struct op_notifier *notifier,
						 struct op_event *ret,
						 struct op_counter_code *ret_code);
