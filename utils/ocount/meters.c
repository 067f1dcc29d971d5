// SPDX-License-Identifier: GPL-3.0-or-later
#include "utils/ocount/meters.h"

#include <errno.h>

#include "libop/events/probe.h"

struct op_error *op_meters_add_event(struct op_meters *meters, struct op_event_spec spec,
				     const struct op_notifier *notifier)
{
	if (meters->nr_events == OP_MAX_EVENTS)
		return op_error_new(OP_ERR_USAGE, "too many events; give %d at most",
				    OP_MAX_EVENTS);

	struct op_event *event = &meters->events[meters->nr_events];
	struct perf_event_attr *attr = &meters->attrs[meters->nr_events++];

	OP_TRY(op_event_for_perf(&spec, notifier, event, attr));

	op_autoerror struct op_error *err =
		op_event_spec_is_software(&spec) ? NULL : op_perf_probe_counters();

	if (!err || err->errnum)
		return NULL; /* a refusal comes again, in better words, when the event is opened */
	if (!op_event_spec_is_cycles(&spec))
		return op_error_new(
			OP_ERR_UNSUPPORTED,
			"cannot count %s: %s; use TIMER, PAGE_FAULTS or CONTEXT_SWITCHES",
			spec.name, err->message);
	op_notify(notifier, OP_NOTICE, "Counting TIMER, in nanoseconds, in place of %s: %s.",
		  spec.name, err->message);
	spec = op_event_spec_as_timer(&spec, 0);
	spec.count = 0;
	return op_event_for_perf(&spec, notifier, event, attr);
}

static struct op_error *open_one(struct op_meters *meters, struct op_meter *meter,
				 const struct op_notifier *notifier)
{
	struct perf_event_attr *attr = &meters->attrs[meter->event];
	const char *name = meters->events[meter->event].name;
	struct op_place place = meter->place;
	struct op_error *err = op_perf_open_counter(attr, name, place.task, place.cpu, &meter->fd);

	/* The usual kernel.perf_event_paranoid still lets users count their own user time. */
	if (err && err->code == OP_ERR_DENIED && place.task >= 0 && !attr->exclude_kernel &&
	    !attr->exclude_user) {
		op_error_free(err);
		/* A context switch happens in the kernel, whoever asked for it. */
		if (attr->type == PERF_TYPE_SOFTWARE &&
		    attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
			return op_error_new(
				OP_ERR_DENIED,
				"cannot count %s, which happen in the kernel; run as root, or run "
				"`sysctl kernel.perf_event_paranoid=1`",
				name);
		attr->exclude_kernel = attr->exclude_hv = true;
		OP_TRY(op_perf_open_counter(attr, name, place.task, place.cpu, &meter->fd));
		op_notify(notifier, OP_NOTICE,
			  "Counting %s in user mode only: the sysctl kernel.perf_event_paranoid "
			  "hides the kernel.",
			  name);
		return NULL;
	}
	if (!err || (err->errnum != ESRCH && err->errnum != ENODEV))
		return err;
	op_error_free(err);
	if (place.optional)
		return NULL;
	if (place.task < 0)
		return op_error_new(OP_ERR_NOT_FOUND, "CPU %d is offline; leave it out", place.cpu);
	return op_error_new(OP_ERR_NOT_FOUND, "there is no thread %d; check the list", place.task);
}

struct op_error *op_meters_open(struct op_meters *meters, const op_places *places, unsigned flags,
				const struct op_notifier *notifier)
{
	OP_TRY_ALLOC(op_vec_reserve(&meters->all, meters->nr_events * places->count));
	for (size_t event = 0; event < meters->nr_events; event++) {
		struct perf_event_attr *attr = &meters->attrs[event];

		attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		attr->inherit = !!(flags & OP_COUNT_CHILDREN);
		attr->disabled = attr->enable_on_exec = !!(flags & OP_COUNT_FROM_EXEC);
		op_vec_each(place, places) {
			struct op_meter meter = { .event = event, .place = *place, .fd = -1 };

			OP_TRY(open_one(meters, &meter, notifier));
			if (meter.fd >= 0)
				meters->all.items[meters->all.count++] = meter;
		}
	}
	if (!meters->all.count)
		return op_error_new(OP_ERR_NOT_FOUND, "nothing is left to count: it has ended");
	return NULL;
}

struct op_error *op_meters_read(struct op_meters *meters)
{
	op_vec_each(meter, &meters->all) {
		struct op_reading now;

		if (read(meter->fd, &now, sizeof(now)) != sizeof(now))
			return op_error_from_errno(errno, "cannot read the count of %s",
						   meters->events[meter->event].name);
		meter->recent = (struct op_reading){
			now.count - meter->total.count,
			now.enabled_ns - meter->total.enabled_ns,
			now.running_ns - meter->total.running_ns,
		};
		meter->total = now;
	}
	return NULL;
}

void op_meters_close(struct op_meters *meters)
{
	op_vec_each(meter, &meters->all)
		close(meter->fd);
	op_vec_free(&meters->all);
}
