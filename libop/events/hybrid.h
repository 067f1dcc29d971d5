// SPDX-License-Identifier: GPL-3.0-or-later
/* What to open so that an event is counted on every kind of core that has it. */
#pragma once

#include "libop/events/cores.h"
#include "libop/events/spec.h"

struct op_core_codes {
	/* At least one. A task needs them all, and a CPU takes one at most. */
	struct op_core_code items[OP_MAX_CORE_KINDS];
	size_t count;
	bool is_hybrid;	  /* so ENOENT means that the CPU is offline or of another kind */
	char lacking[64]; /* the kinds of core that cannot count the event, in words; or "" */
};

/* @attr is what op_event_for_perf() has made of @spec. Fails if no kind of core has the event. */
op_must_check struct op_error *op_core_codes_find(const struct op_event_spec *spec,
						  const struct perf_event_attr *attr,
						  struct op_core_codes *ret);
