// SPDX-License-Identifier: GPL-3.0-or-later
/* What the files of the attributor share. In all of them, false means "out of memory". */
#pragma once

#include "daemon/attribute/inflight.h"
#include "daemon/machine/machines.h"
#include "libop/settings/settings.h"
#include "libop/store/terms.h"

struct op_known_event {
	const struct op_event *event;
	uint32_t position;
};

struct op_attributor {
	const struct op_settings *settings;
	struct op_machines *machines;
	struct op_output output;
	uint64_t latest_ns;	  /* of any record */
	uint64_t clock_offset_ns; /* from a record's time to the time since the epoch */

	struct op_inflight *inflight;
	OP_VEC(struct op_known_event) events; /* of this slice */
	op_runners runners;		      /* of the sample in hand */
};

/* A sample on its way into the slice. */
struct op_placing {
	const struct op_raw_sample *raw;
	struct op_machine *machine;
	uint64_t taken_ns;
	uint64_t time_ns;     /* as of when to ask the machine: later, if the sample has waited */
	uint64_t earliest_ns; /* when it may have been taken */
	enum op_mode mode;
	bool is_opaque;			 /* its machine is, or has spent its quota */
	const struct op_runner *runners; /* whose it may be; none if that is not known */
	size_t nr_runners;
};

/* From Xen's trace, which tells an address, and neither a task nor callers. */
static inline bool op_is_traced(const struct op_placing *sample)
{
	return sample->raw->source == OP_SOURCE_XENTRACE;
}

static inline bool op_is_threads_wait(const struct op_placing *sample)
{
	return sample->raw->source == OP_SOURCE_SWITCHES;
}
