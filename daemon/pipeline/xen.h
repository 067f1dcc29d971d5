// SPDX-License-Identifier: GPL-3.0-or-later
/* What the pipeline does only on Xen. A build without Xen's libraries has these too. */
#pragma once

#include "daemon/pipeline/plan.h"

/*
 * Adds to @plan the Xen sources and describers that @request calls for. @choice comes with all the
 * events that were asked for left to perf, and with no reason.
 */
op_must_check struct op_error *op_xen_plan(const struct op_plan_request *request,
					   struct op_choice *choice, struct op_plan *plan);

/*
 * Undoes what a killed recorder left in Xen. Does nothing while one lives. With --source=perf it
 * only ends tracing, which goes with that source too.
 */
op_must_check struct op_error *op_xen_recover(const struct op_settings *settings,
					      const struct op_notifier *notifier);

/*
 * For `opcontrol --check`: appends a line for each Xen source and symbol origin, as
 * "NAME: usable: DETAIL" or "NAME: not usable: CAUSE; REMEDY". Changes nothing.
 */
void op_xen_check(struct op_buffer *out);

/* The option in @settings that makes no sense without Xen, or NULL. */
static inline const char *op_xen_needed_by(const struct op_settings *settings)
{
	if (settings->source == OP_CHOOSE_XENOPROF)
		return "--source=xenoprof";
	if (settings->source == OP_CHOOSE_XEN_TIMER)
		return "--source=xen-timer";
	if (settings->passive_domains.count)
		return "--passive-domains";
	if (settings->active_domains.count)
		return "--active-domains";
	return settings->xen_trace ? "--xen-trace" : NULL;
}
