// SPDX-License-Identifier: GPL-3.0-or-later
/* What a recording is made of: its sources and its describers, each in their order. */
#pragma once

#include "daemon/source/describer.h"
#include "daemon/source/source.h"
#include "daemon/source/target.h"
#include "daemon/vmm/xen/platform.h"
#include "libop/settings/settings.h"
#include "libutil/notifier.h"

#define OP_MAX_SOURCES 16

struct op_plan_request {
	const struct op_settings *settings;
	struct op_target target;
	struct op_platform platform;
	double mhz; /* of the CPU, for the rate of cycles */
	const struct op_notifier *notifier;
};

/* A zeroed plan is empty. It owns all that is in it. */
struct op_plan {
	/* Those that follow tasks come first, and otherwise they are in the order of adding. */
	struct op_source *sources[OP_MAX_SOURCES];
	size_t nr_sources, nr_following_tasks;
	OP_VEC(struct op_describer *) describers; /* in the order of adding */
	char summary[640];			  /* which sources sample, and why */
};

/* What is decided while a plan is made, and acted on at the end. */
struct op_choice {
	/* For perf to sample here. With none it only follows tasks, for another source. */
	struct op_event_spec perf_events[OP_MAX_EVENTS];
	size_t nr_perf_events;
	char reason[512]; /* why these sources; "" while perf is the only candidate */
};

/* These take what they are given, and close it if they fail. */
op_must_check struct op_error *op_plan_add_source(struct op_plan *plan, struct op_source *source);
op_must_check struct op_error *op_plan_add_describer(struct op_plan *plan,
						     struct op_describer *describer);

/* Closes the sources, and then the describers that they borrow. */
void op_plan_free(struct op_plan *plan);
