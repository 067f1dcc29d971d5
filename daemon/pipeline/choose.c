// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/pipeline/choose.h"

#include "daemon/pipeline/xen.h"
#include "daemon/source/perf/perf.h"
#include "libop/store/tally.h"

static struct op_choice leave_all_to_perf(const struct op_plan_request *request)
{
	const struct op_settings *settings = request->settings;
	bool system_wide = request->target.kind == OP_TARGET_SYSTEM;
	struct op_choice choice = { .nr_perf_events = OP_MAX(settings->nr_events, 1) };

	if (settings->nr_events)
		memcpy(choice.perf_events, settings->events,
		       choice.nr_perf_events * sizeof(*choice.perf_events));
	else
		choice.perf_events[0] = op_event_spec_default(
			request->mhz, op_settings_rate(settings, system_wide));
	return choice;
}

static struct op_error *add_perf(const struct op_plan_request *request,
				 const struct op_choice *choice, struct op_plan *plan)
{
	struct op_perf_request perf = {
		.settings = request->settings,
		.target = request->target,
		.events = choice->perf_events,
		.nr_events = choice->nr_perf_events,
		.mhz = request->mhz,
	};
	struct op_source *source = NULL;

	OP_TRY(op_perf_open(&perf, request->notifier, &source));
	return op_plan_add_source(plan, source);
}

static const char *why_perf_alone(const struct op_plan_request *request)
{
	if (request->settings->source != OP_CHOOSE_AUTO)
		return "chosen by --source";
	return request->target.kind == OP_TARGET_SYSTEM ? "there is no Xen to profile"
							: "only it can follow one process";
}

static void summarise(struct op_plan *plan, const char *reason)
{
	op_autobuffer struct op_buffer names = { 0 };

	for (size_t i = 0; i < plan->nr_sources; i++)
		if (plan->sources[i]->nr_events)
			op_buffer_printf(&names, "%s%s", names.size ? " and " : "",
					 op_source_name(plan->sources[i]->ops->kind));
	snprintf(plan->summary, sizeof(plan->summary), "%s (%s)", op_buffer_text(&names), reason);
}

struct op_error *op_choose_sources(const struct op_plan_request *request, struct op_plan *ret)
{
	op_cleanup(op_plan_free) struct op_plan plan = { 0 };
	struct op_choice choice = leave_all_to_perf(request);

	if (request->platform.type != OP_DOMAIN_NATIVE || op_xen_needed_by(request->settings))
		OP_TRY(op_xen_plan(request, &choice, &plan));
	OP_TRY(add_perf(request, &choice, &plan));
	summarise(&plan, *choice.reason ? choice.reason : why_perf_alone(request));
	/* It is news only where there was a choice. */
	if (request->settings->source == OP_CHOOSE_AUTO)
		op_notify(request->notifier, *choice.reason ? OP_NOTICE : OP_DEBUG, "Source: %s.",
			  plan.summary);
	*ret = plan;
	plan = (struct op_plan){ 0 };
	return NULL;
}
