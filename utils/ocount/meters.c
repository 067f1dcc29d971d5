// SPDX-License-Identifier: GPL-3.0-or-later
#include "utils/ocount/meters.h"

#include <errno.h>

#include "libop/events/probe.h"

/* The counters of a task are opened and read in turn, so their times differ by up to this part. */
#define SKEW_DIVISOR 1000

static struct op_error *encode(struct op_event_spec spec, const struct op_notifier *notifier,
			       struct op_event *event, struct perf_event_attr *attr)
{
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

struct op_error *op_meters_add_event(struct op_meters *meters, struct op_event_spec spec,
				     const struct op_notifier *notifier)
{
	if (meters->nr_events == OP_MAX_EVENTS)
		return op_error_new(OP_ERR_USAGE, "too many events; give %d at most",
				    OP_MAX_EVENTS);

	const size_t at = meters->nr_events++;

	OP_TRY(encode(spec, notifier, &meters->events[at], &meters->attrs[at]));
	OP_TRY(op_core_codes_find(&spec, &meters->attrs[at], &meters->codes[at]));
	if (*meters->codes[at].lacking)
		op_notify(notifier, OP_WARNING,
			  "the %s cannot count %s, so its count leaves out what runs there",
			  meters->codes[at].lacking, meters->events[at].name);
	return NULL;
}

static struct op_error *open_code(struct op_meters *meters, const struct op_meter *meter,
				  struct op_core_code code, const struct op_notifier *notifier,
				  int *ret)
{
	struct perf_event_attr *attr = &meters->attrs[meter->event];
	const char *name = meters->events[meter->event].name;
	struct op_place place = meter->place;

	*attr = op_attr_with_code(*attr, code);

	struct op_error *err = op_perf_open_counter(attr, name, place.task, place.cpu, ret);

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
		OP_TRY(op_perf_open_counter(attr, name, place.task, place.cpu, ret));
		op_notify(notifier, OP_NOTICE,
			  "Counting %s in user mode only: the sysctl kernel.perf_event_paranoid "
			  "hides the kernel.",
			  name);
		return NULL;
	}
	return err;
}

static struct op_error *absent(struct op_place place)
{
	if (place.optional)
		return NULL;
	if (place.task < 0)
		return op_error_new(OP_ERR_NOT_FOUND, "CPU %d is offline; leave it out", place.cpu);
	return op_error_new(OP_ERR_NOT_FOUND, "there is no thread %d; check the list", place.task);
}

/*
 * When a child ends while its event has no counter, Linux may lose the time for which that has
 * waited. An event that needs none never waits. If it fails to open, the events' own times serve.
 */
static void open_clock(struct perf_event_attr attr, struct op_meter *meter)
{
	const struct op_core_code dummy = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };

	if (attr.type == PERF_TYPE_SOFTWARE || !attr.inherit)
		return;
	attr = op_attr_with_code(attr, dummy);
	op_error_free(op_perf_open_counter(&attr, "", meter->place.task, -1, &meter->clock));
}

/* Leaves @meter without descriptors if there is nothing to count in its place. */
static struct op_error *open_meter(struct op_meters *meters, struct op_meter *meter,
				   const struct op_notifier *notifier)
{
	const struct op_core_codes *codes = &meters->codes[meter->event];
	const bool is_cpu = meter->place.task < 0;

	meter->is_partial = !is_cpu && *codes->lacking;
	for (size_t i = 0; i < codes->count; i++) {
		op_autoerror struct op_error *err = open_code(meters, meter, codes->items[i],
							      notifier, &meter->fds[meter->nr_fds]);

		if (!err)
			meter->nr_fds++;
		else if (err->errnum == ESRCH || err->errnum == ENODEV)
			return absent(meter->place);
		else if (err->errnum != ENOENT || !is_cpu || !codes->is_hybrid)
			return op_steal(err);
	}
	if (meter->nr_fds)
		open_clock(meters->attrs[meter->event], meter);
	return meter->nr_fds || *codes->lacking ? NULL : absent(meter->place);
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

		const size_t before = meters->all.count;

		op_vec_each(place, places) {
			struct op_meter meter = { .event = event, .place = *place, .clock = -1 };
			struct op_error *err = open_meter(meters, &meter, notifier);

			if (meter.nr_fds)
				meters->all.items[meters->all.count++] = meter;
			OP_TRY(err);
		}
		if (meters->all.count == before && *meters->codes[event].lacking && places->count &&
		    places->items[0].task < 0)
			return op_error_new(
				OP_ERR_UNSUPPORTED,
				"none of these CPUs can count %s; choose others than the %s",
				meters->events[event].name, meters->codes[event].lacking);
	}
	if (!meters->all.count)
		return op_error_new(OP_ERR_NOT_FOUND, "nothing is left to count: it has ended");
	return NULL;
}

/* A task's counters are enabled together, and each runs while the task is on its kind of core. */
static bool read_meter(const struct op_meter *meter, struct op_reading *ret)
{
	struct op_reading part = { 0 };

	/* Opened last and read first, the clock never covers more than the counters. */
	if (meter->clock >= 0 && read(meter->clock, &part, sizeof(part)) != sizeof(part))
		return false;
	*ret = (struct op_reading){ .enabled_ns = part.enabled_ns };
	for (size_t i = 0; i < meter->nr_fds; i++) {
		if (read(meter->fds[i], &part, sizeof(part)) != sizeof(part))
			return false;
		ret->count += part.count;
		ret->running_ns += part.running_ns;
		ret->enabled_ns = OP_MAX(ret->enabled_ns, part.enabled_ns);
	}
	return true;
}

static void advance(struct op_meter *meter, struct op_reading now)
{
	struct op_reading recent = {
		now.count - meter->total.count,
		now.enabled_ns - meter->total.enabled_ns,
		now.running_ns - meter->total.running_ns,
	};

	if ((meter->nr_fds > 1 || meter->clock >= 0) &&
	    recent.running_ns >= recent.enabled_ns - recent.enabled_ns / SKEW_DIVISOR)
		recent.running_ns = recent.enabled_ns;
	meter->recent = recent;
	meter->total = now;
}

struct op_error *op_meters_read(struct op_meters *meters, const struct op_notifier *notifier)
{
	op_vec_each(meter, &meters->all) {
		const char *name = meters->events[meter->event].name;
		struct op_reading now;

		if (!read_meter(meter, &now))
			return op_error_from_errno(errno, "cannot read the count of %s", name);
		advance(meter, now);
		if (!op_meter_has_shared(meter) || meters->has_told_of_sharing[meter->event])
			continue;
		meters->has_told_of_sharing[meter->event] = true;
		op_notify(notifier, OP_WARNING,
			  "%s had no counter for some of the time, so its count is an estimate, "
			  "scaled up from the rest; count fewer events at once",
			  name);
	}
	return NULL;
}

void op_meters_close(struct op_meters *meters)
{
	op_vec_each(meter, &meters->all) {
		for (size_t i = 0; i < meter->nr_fds; i++)
			close(meter->fds[i]);
		op_closep(&meter->clock);
	}
	op_vec_free(&meters->all);
}
