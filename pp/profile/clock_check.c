// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/clock_check.h"

#include <math.h>

#include "libop/store/tally.h"
#include "libutil/buffer.h"
#include "libutil/clock.h"

/* A difference is told if it is this share of the CPU time, and more than chance would give. */
#define NOTABLE_SHARE 0.10
#define CHANCE_DEVIATIONS 4
#define LONGEST_TICK 10e6 /* of a kernel, in nanoseconds */

/* An idle CPU serves interrupts, ours too, with no sample. Neither side knows just how long. */
#define IDLE_INTERRUPT 15e3
#define IDLE_DOUBT_LEAST 0.02
#define IDLE_DOUBT_MOST 0.25
/* Up to this much of a thread's work comes after the kernel has closed its account. */
#define THREAD_END 1e6
/* A CPU may run this much faster or slower than the speed that it states. */
#define SPEED_DOUBT 4

/* The nanoseconds that a unit of @event stands for; 0 if it has no time, or that is not known. */
static double ns_per_unit(const struct op_slice *slice, const struct op_event *event)
{
	if (event->measure != OP_MEASURE_CPU_TIME || event->guide || !event->count)
		return 0;
	if (event->unit == OP_UNIT_CYCLES && slice->setup.cpu_khz)
		return 1e6 / (double)slice->setup.cpu_khz;
	return event->unit == OP_UNIT_NANOSECONDS;
}

static struct op_clock_check *check_of(op_clock_checks *checks, const struct op_event *event,
				       double period)
{
	op_vec_each(check, checks)
		if (check->event.unit == event->unit && check->event.count == event->count &&
		    check->event.kernel == event->kernel && check->event.user == event->user &&
		    !strcmp(check->event.name, event->name))
			return check;
	if (!op_vec_push(checks, (struct op_clock_check){ .event = *event, .period = period }))
		return NULL;
	return &checks->items[checks->count - 1];
}

static size_t count_sampled_events(const struct op_slice *slice)
{
	size_t count = 0;

	op_vec_each(event, &slice->events)
		count += op_event_is_sampled(event);
	return count;
}

static struct op_error *add_event(op_clock_checks *checks, const struct op_slice *slice,
				  const struct op_domain *domain, const struct op_event *event)
{
	const struct op_tally *tally = &domain->tally[OP_SOURCE_PERF];
	const double unit = ns_per_unit(slice, event), period = unit * (double)event->count;
	const uint64_t filtered = tally->of[OP_DISCARDED_FILTER];
	const size_t position = event - slice->events.items, own = domain - slice->domains.items;

	/* Tallies are not kept by event, so any of several may have had what a filter left out. */
	if (!unit || (filtered && count_sampled_events(slice) > 1))
		return NULL;

	struct op_clock_check *check = check_of(checks, event, period);

	OP_TRY_ALLOC(check);
	op_vec_each(sample, &slice->samples)
		if (sample->key.event == position && sample->key.domain == own)
			check->sampled += unit * (double)sample->weight;
	check->sampled += period * (double)filtered;
	check->lost += period * (double)op_tally_lost(tally);
	check->was_throttled |= tally->of[OP_THROTTLED] > 0;
	check->cpus = OP_MAX(check->cpus, domain->vcpus);
	check->cpu += (double)domain->kernel_cpu_ns;
	for (int part = 0; part < OP_NR_ACCOUNT_PARTS; part++)
		check->account[part] += (double)domain->account[part];
	return NULL;
}

struct op_error *op_clock_checks_add(op_clock_checks *checks, const struct op_slice *slice,
				     const bool *is_selected)
{
	op_vec_each(domain, &slice->domains) {
		bool has_account = domain->kernel_cpu_ns || domain->account[OP_ACCOUNT_IDLE_NS];

		/* xenoprof counts Xen's work too, of which the kernel knows nothing. */
		if (!domain->local || !has_account ||
		    domain->tally[OP_SOURCE_XENOPROF].of[OP_TAKEN])
			continue;
		op_vec_each(event, &slice->events)
			if (is_selected[event - slice->events.items])
				OP_TRY(add_event(checks, slice, domain, event));
	}
	return NULL;
}

/* What the samples should explain. */
struct bounds {
	double stated;	    /* the kernel's figure for the modes that were sampled */
	double least, most; /* what that allows */
	double variance;    /* of the difference, by chance */
	double rounding;
};

/* The ticks tell the modes apart. What they have not counted yet may be of either. */
static struct bounds bounds_of_one_mode(const struct op_clock_check *check)
{
	const double *account = check->account;
	const double own = account[check->event.user ? OP_ACCOUNT_USER_NS : OP_ACCOUNT_SYSTEM_NS];
	const double both = account[OP_ACCOUNT_USER_NS] + account[OP_ACCOUNT_SYSTEM_NS];
	const double stated = both > check->cpu ? own * check->cpu / both : own;
	/* A process that no tick has met has all its time counted as user time. */
	const double unticked = account[OP_ACCOUNT_ENDED] * LONGEST_TICK;
	const double variance = both > 0 ? LONGEST_TICK * own * (both - own) / both : 0;

	return (struct bounds){ stated, stated - unticked,
				OP_MAX(own, check->cpu - (both - own)) + unticked, variance,
				CHANCE_DEVIATIONS * LONGEST_TICK };
}

static struct bounds bounds_of(const struct op_clock_check *check)
{
	const double *account = check->account;
	const double ticked = account[OP_ACCOUNT_USER_NS] + account[OP_ACCOUNT_SYSTEM_NS];
	const double idle_doubt =
		account[OP_ACCOUNT_IDLE_NS] *
		OP_MIN(IDLE_DOUBT_LEAST + IDLE_INTERRUPT / check->period, IDLE_DOUBT_MOST);
	struct bounds bounds = { check->cpu, check->cpu, OP_MAX(check->cpu, ticked), 0, 0 };

	if (!check->event.kernel || !check->event.user)
		bounds = bounds_of_one_mode(check);
	if (check->event.unit == OP_UNIT_CYCLES) {
		bounds.least /= SPEED_DOUBT;
		bounds.most *= SPEED_DOUBT;
	}
	/* Whatever is in doubt, a thread with samplers of its own loses half a period at least. */
	bounds.least =
		OP_MAX(bounds.least - idle_doubt - account[OP_ACCOUNT_STOLEN_NS],
		       OP_MIN(bounds.stated, check->sampled + account[OP_ACCOUNT_ENDED_UNSEEN] *
								      check->period / 2));
	bounds.most += idle_doubt + account[OP_ACCOUNT_ENDED] * THREAD_END;
	bounds.variance += bounds.stated * check->period;
	bounds.rounding += 2 * (LONGEST_TICK + check->period);
	return bounds;
}

static void put_why_too_little(struct op_buffer *out, const struct op_clock_check *check,
			       double missing)
{
	const double unseen = check->account[OP_ACCOUNT_ENDED_UNSEEN];
	const double unfollowed = check->account[OP_ACCOUNT_UNFOLLOWED_NS];

	if (check->was_throttled)
		op_buffer_printf(out, "the kernel throttled sampling; %s",
				 op_outcome_advice(OP_THROTTLED));
	else if (OP_MAX(check->cpus, 2) * unseen * check->period >= missing)
		op_buffer_printf(out,
				 "%.0f threads ended, or their samplers did, and a thread's time "
				 "since its last sample on each CPU is never seen; lower the "
				 "event's count, or record as root, at best with --system-wide",
				 unseen);
	else if (2 * unfollowed >= missing)
		op_buffer_printf(out,
				 "for %.3f s the command ran where its samplers cannot follow, in "
				 "set-user-ID programs or in the last work of ending processes; "
				 "record with --system-wide",
				 unfollowed / OP_NS_PER_S);
	else if (check->event.unit == OP_UNIT_NANOSECONDS)
		op_buffer_printf(
			out,
			"the timer did not keep up with a sample every %.0f us, or "
			"interrupts were off for longer than that; raise the event's count",
			check->period / 1e3);
	else
		op_buffer_puts(out, "the counter did not run all the time, or the CPUs ran far "
				    "below their speed; compare with the event " OP_TIMER_EVENT);
}

static void put_why_too_much(struct op_buffer *out, const struct op_clock_check *check,
			     double excess)
{
	const double stolen = check->account[OP_ACCOUNT_STOLEN_NS];

	if (2 * stolen >= excess)
		op_buffer_printf(out,
				 "the timer ran on while the hypervisor took the CPUs for %.3f s; "
				 "give this machine CPUs of its own",
				 stolen / OP_NS_PER_S);
	else
		op_buffer_puts(out, "the kernel counts some of that time as idle or as another's, "
				    "as it may with interrupts; rely on shares, not on seconds");
}

static const char *modes_of(const struct op_event *event)
{
	if (event->kernel && event->user)
		return "CPU";
	return event->user ? "user" : "system";
}

static void say(const struct op_clock_check *check, const struct op_notifier *notifier)
{
	const struct bounds bounds = bounds_of(check);
	const double chance = CHANCE_DEVIATIONS * sqrt(bounds.variance) + bounds.rounding;
	const double notable = OP_MAX(NOTABLE_SHARE * bounds.stated, chance);
	/* Lost samples have a warning of their own. */
	const double missing = bounds.least - check->sampled - check->lost;
	op_autobuffer struct op_buffer line = { 0 };

	op_buffer_printf(
		&line,
		"the samples of %s explain %.3f s, and the kernel accounts %.3f s of %s time",
		check->event.name, check->sampled / OP_NS_PER_S, bounds.stated / OP_NS_PER_S,
		modes_of(&check->event));
	if (missing > notable) {
		op_buffer_printf(&line, ", so %.0f %% is missing: ",
				 100 * (1 - check->sampled / bounds.stated));
		put_why_too_little(&line, check, missing);
	} else if (check->sampled - bounds.most > notable) {
		op_buffer_printf(&line, ", so %.3f s is too much: ",
				 (check->sampled - bounds.stated) / OP_NS_PER_S);
		put_why_too_much(&line, check, check->sampled - bounds.most);
	} else {
		op_notify(notifier, OP_DEBUG, "%s", op_buffer_text(&line));
		return;
	}
	op_notify(notifier, OP_WARNING, "%s", op_buffer_text(&line));
}

void op_clock_checks_say(const op_clock_checks *checks, const struct op_notifier *notifier)
{
	op_vec_each(check, checks)
		say(check, notifier);
}
