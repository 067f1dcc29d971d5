// SPDX-License-Identifier: GPL-3.0-or-later
/* All that the rest of the daemon knows of Xen. It links without Xen's libraries too. */
#pragma once

#include "daemon/source/source.h"
#include "libop/settings/settings.h"
#include "libutil/notifier.h"

/* What Xen's sources leave for perf to do in this domain. */
enum op_perf_role {
	OP_PERF_COUNT, /* sample, as on any Linux machine */
	OP_PERF_TRACK, /* take no samples: follow maps and tasks, and every switch, on all CPUs */
};

#define OP_MAX_XEN_SOURCES 4

struct op_xen_plan {
	/* The caller owns them, drains them in this order after perf, and closes them in reverse.
	 */
	struct op_source *sources[OP_MAX_XEN_SOURCES];
	size_t nr_sources;
	enum op_perf_role perf_role;
	struct op_event_spec perf_events[OP_MAX_EVENTS]; /* for OP_PERF_COUNT */
	size_t nr_perf_events;
	char reason[512]; /* why these sources; "" where there is no Xen */
};

/*
 * Chooses and opens the Xen sources that @settings call for, to count @events (the default has been
 * filled in). Without Xen the plan has no sources and leaves @events to perf, unless the settings
 * need Xen, which is an error; the same goes for a recording that is not @system_wide.
 */
op_must_check struct op_error *op_xen_plan(const struct op_settings *settings,
					   const struct op_event_spec *events, size_t nr_events,
					   bool system_wide, const struct op_notifier *notifier,
					   struct op_xen_plan *ret);

/* Releases counters and rings that a killed recorder left in Xen. Does nothing while one lives. */
op_must_check struct op_error *op_xen_recover(const struct op_notifier *notifier);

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
	return settings->active_domains.count ? "--active-domains" : NULL;
}

static inline void op_xen_leave_to_perf(struct op_xen_plan *plan,
					const struct op_event_spec *events, size_t nr_events)
{
	plan->perf_role = OP_PERF_COUNT;
	plan->nr_perf_events = nr_events;
	memcpy(plan->perf_events, events, nr_events * sizeof(*events));
}
