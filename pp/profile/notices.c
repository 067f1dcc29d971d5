// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/notices.h"

#include <inttypes.h>

#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "pp/profile/guest_notices.h"
#include "pp/profile/looks.h"
#include "pp/profile/percent.h"
#include "pp/profile/unsampled.h"

#define NOTABLE_LOSS_PERCENT 0.01
#define NOTABLE_UNNAMED_PERCENT 5
#define NOTABLE_UNSAMPLED_PERCENT 5
#define NOTABLE_PILED_PERCENT 5
#define FEWEST_PILED 10

/* Whether a text report may show, or stand on, a sum that is kept only for whole slices. */
static bool shows_sums(const struct op_slice *data)
{
	const struct op_tally tally = op_slice_tally(data);

	op_vec_each(domain, &data->domains)
		if (domain->cpu_ns || domain->paused_ns || domain->looks.count)
			return true;
	for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++)
		if (tally.of[outcome] &&
		    (op_outcome_is_loss(outcome) || op_outcome_class(outcome) == OP_CLASS_INCIDENT))
			return true;
	return false;
}

/* Whether the timer's samples pile up where the kernel lets interrupts back in. */
static bool shows_interrupts_off(const struct op_slice *data)
{
	static const char *const places[] = { "unlock_irq", "irqrestore",	  "irq_enable",
					      "restore_fl", "finish_task_switch", "softirq" };
	uint64_t all = 0, piled = 0;

	op_vec_each(sample, &data->samples) {
		uint32_t symbol = data->frames.items[op_sample_frame(data, sample)].symbol;
		bool is_there = false;

		if (sample->key.source != OP_SOURCE_PERF)
			continue;
		for (size_t i = 0; sample->key.mode == OP_MODE_KERNEL && symbol != OP_NONE &&
				   i < OP_ARRAY_SIZE(places);
		     i++)
			is_there |= strstr(data->symbols.items[symbol].name, places[i]) != NULL;
		all += sample->count;
		piled += is_there ? sample->count : 0;
	}
	return piled >= FEWEST_PILED && op_share(piled, all) > NOTABLE_PILED_PERCENT;
}

static struct op_error *say_notes(const struct op_slice *data, const struct op_notifier *notifier)
{
	op_autobuffer struct op_buffer spots = { 0 };

	op_vec_each(note, &data->notes) {
		if (!strcmp(note->text, OP_INTERRUPTS_OFF_NOTE) && !shows_interrupts_off(data))
			op_notify(notifier, OP_DEBUG, "blind spots: %s", note->text);
		else if (note->kind == OP_NOTE_BLIND_SPOT)
			op_buffer_printf(&spots, "%s%s", spots.size ? "; " : "", note->text);
		else if (note->kind == OP_NOTE_GAP)
			op_notify(notifier, OP_WARNING, "sampling was interrupted for %.3f s: %s",
				  (double)note->amount / OP_NS_PER_S, note->text);
		else if (note->kind == OP_NOTE_WARNING)
			op_notify(notifier, OP_WARNING, "%s", note->text);
		else if (shows_sums(data))
			op_notify(notifier, OP_NOTICE, "%s (%.1f s of the %.1f s read)", note->text,
				  (double)note->amount / OP_NS_PER_S,
				  (double)data->sampled_ns / OP_NS_PER_S);
	}
	if (spots.size)
		op_notify(notifier, OP_NOTICE, "blind spots: %s", op_buffer_text(&spots));
	return op_buffer_check(&spots);
}

/* Appends where to read more: the log beside the profile's folder, if there is one. */
static void put_log(struct op_buffer *out, const struct op_profile *profile)
{
	static const char *const logs[] = { "oprofiled.log", "operf.log" };
	const char *folder = profile->folders.count ? profile->folders.items[0] : "";
	const char *slash = strrchr(folder, '/');

	for (size_t i = 0; slash && i < OP_ARRAY_SIZE(logs); i++) {
		op_buffer_printf(out, "%.*s/%s", (int)(slash - folder), folder, logs[i]);
		if (!access(op_buffer_text(out), R_OK))
			return;
		op_buffer_resize(out, 0);
	}
	op_buffer_puts(out, "opreport --verbose=stats");
}

/* Only a later release's outcome can be without. */
static const char *advice_of(struct op_term outcome)
{
	return outcome.advice ?: "a later domprof may know more";
}

static void say_losses(const struct op_profile *profile, const struct op_notifier *notifier)
{
	const struct op_tally tally = op_slice_sampled_tally(profile->data);
	uint64_t lost = op_tally_lost(&tally), wanted = tally.of[OP_STORED] + lost;
	op_autobuffer struct op_buffer log = { 0 };

	if (op_share(lost, wanted) > NOTABLE_LOSS_PERCENT || tally.of[OP_LOST_WRITE]) {
		put_log(&log, profile);
		op_notify(notifier, OP_NOTICE,
			  "WARNING: Lost samples detected! See %s for details.",
			  op_buffer_text(&log));
		for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
			struct op_term term = op_slice_outcome_term(profile->data, outcome);

			if (op_outcome_is_loss(outcome) && tally.of[outcome])
				op_notify(notifier, OP_WARNING,
					  "%" PRIu64 " of %" PRIu64 " samples were lost (%s); %s",
					  tally.of[outcome], wanted, term.text, advice_of(term));
		}
	}
	if (tally.of[OP_THROTTLED])
		op_notify(notifier, OP_WARNING,
			  "the kernel throttled sampling %" PRIu64
			  " times, so busy code is under-counted; %s",
			  tally.of[OP_THROTTLED], op_outcome_advice(OP_THROTTLED));
	if (tally.of[OP_MISSED_RECORDS])
		op_notify(notifier, OP_WARNING,
			  "records of processes were lost %" PRIu64
			  " times, so some samples may lack their image; %s",
			  tally.of[OP_MISSED_RECORDS], op_outcome_advice(OP_MISSED_RECORDS));
	for (int outcome = OP_FIRST_SPARE_OUTCOME; outcome < OP_NR_OUTCOMES; outcome++) {
		struct op_term term = op_slice_outcome_term(profile->data, outcome);

		if (tally.of[outcome] && term.class_id == OP_CLASS_INCIDENT)
			op_notify(notifier, OP_WARNING, "%s, %" PRIu64 " times; %s", term.text,
				  tally.of[outcome], advice_of(term));
	}
}

/* A lost record may have been anything, so there is no share below which that is not notable. */
static void say_traced_losses(const struct op_slice *data, const struct op_notifier *notifier)
{
	const struct op_tally all = op_slice_tally(data), sampled = op_slice_sampled_tally(data);
	struct op_tally switches = { 0 };

	op_vec_each(domain, &data->domains)
		op_tally_add(&switches, &domain->tally[OP_SOURCE_SWITCHES]);
	for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
		struct op_term term = op_slice_outcome_term(data, outcome);
		uint64_t lost = all.of[outcome] - sampled.of[outcome] - switches.of[outcome];

		if (!op_outcome_is_loss(outcome))
			continue;
		if (lost)
			op_notify(notifier, OP_WARNING,
				  "the trace has at least %" PRIu64 " losses (%s), so exits and "
				  "waits are under-counted; %s",
				  lost, term.text, advice_of(term));
		if (switches.of[outcome])
			op_notify(notifier, OP_WARNING,
				  "%" PRIu64
				  " records of switches were lost (%s), so " OP_WAIT_EVENT
				  " is under-counted; %s",
				  switches.of[outcome], term.text,
				  outcome == OP_LOST_OVERFLOW ? "raise --cpu-buffer-size"
							      : advice_of(term));
	}
}

/* Only dom0 is told of its CPU time, and only it can trace. */
static void say_xen_is_unseen(const struct op_profile *profile, const struct op_notifier *notifier)
{
	bool is_of_dom0 = false;

	for (size_t i = 0; i < profile->data->domains.count; i++) {
		const struct op_domain *domain = &profile->data->domains.items[i];

		if (domain->tally[OP_SOURCE_XENOPROF].of[OP_TAKEN] ||
		    op_profile_traced(profile, i).has_exits)
			return;
		is_of_dom0 |= domain->local && domain->cpu_ns;
	}
	op_vec_each(sample, &profile->data->samples)
		if (sample->key.mode == OP_MODE_XEN)
			return;
	if (is_of_dom0)
		op_notify(notifier, OP_NOTICE,
			  "this profile does not see Xen; record with --xen-trace for what each "
			  "domain costs there");
}

static struct op_error *say_unknown_kinds(const struct op_slice *data,
					  const struct op_notifier *notifier)
{
	op_cleanup(op_strings_free) struct op_strings kinds = { 0 };

	op_vec_each(image, &data->images)
		if (image->unknown_kind)
			OP_TRY_ALLOC(op_strings_intern(&kinds, image->unknown_kind));
	op_vec_each(kind, &kinds.list)
		op_notify(notifier, OP_WARNING,
			  "images of the kind \"%s\" are a later release's, and may lack names; "
			  "upgrade domprof",
			  *kind);
	return NULL;
}

static void say_unsampled(const struct op_slice *data, const struct op_notifier *notifier)
{
	uint64_t total[UINT8_MAX + 1] = { 0 }, unsampled[UINT8_MAX + 1] = { 0 };
	double worst = 0;

	op_vec_each(sample, &data->samples) {
		total[sample->key.event] += sample->count;
		if (op_sample_is_unsampled(data, sample))
			unsampled[sample->key.event] += sample->count;
	}
	for (size_t i = 0; i < data->events.count; i++)
		worst = OP_MAX(worst, op_share(unsampled[i], total[i]));
	if (worst > NOTABLE_UNSAMPLED_PERCENT)
		op_notify(notifier, OP_WARNING,
			  "%.1f %% of the CPU time that Xen accounts has no sample, and is shown "
			  "as " OP_UNSAMPLED
			  "; a longer period, or a CPU of dom0's own, lessens it",
			  worst);
}

/* What the samples make of Xen's accounting, where no [unsampled] row shows it. */
static void say_misfit(const struct op_profile *profile, const struct op_notifier *notifier)
{
	uint64_t cpu_ns = 0, unshown_ns = 0;

	for (size_t i = 0; profile->coverage && i < profile->data->domains.count; i++) {
		cpu_ns += profile->coverage[i].cpu_ns;
		unshown_ns += profile->coverage[i].unshown_ns;
	}
	if (op_share(unshown_ns, cpu_ns) > NOTABLE_UNSAMPLED_PERCENT)
		op_notify(
			notifier, OP_WARNING,
			"%.1f %% of the CPU time that Xen accounts has no sample, and so no CPU or "
			"thread; --merge=cpu,tgid shows it, and corrects the domains' shares",
			op_share(unshown_ns, cpu_ns));
	if (profile->surplus)
		op_notify(notifier, OP_NOTICE,
			  "%" PRIu64 " of dom0's samples are left out, evenly: they exceed its CPU "
			  "time, since perf's timer runs on while dom0 waits for a CPU",
			  profile->surplus);
}

/* Counters cannot be held against CPU time, but a busy domain with no sample at all was missed. */
static void say_unseen(const struct op_profile *profile, const struct op_notifier *notifier)
{
	uint64_t cpu_ns = 0;

	op_vec_each(domain, &profile->data->domains)
		cpu_ns += domain->cpu_ns;
	op_vec_each(domain, &profile->data->domains) {
		uint64_t taken = 0;

		for (int source = 0; source < OP_NR_SOURCES; source++)
			if (op_source_class(source) != OP_CLASS_TRACED)
				taken += domain->tally[source].of[OP_TAKEN];
		if (!profile->coverage && !taken && domain->cpu_ns >= OP_NS_PER_S &&
		    op_share(domain->cpu_ns, cpu_ns) > NOTABLE_UNSAMPLED_PERCENT)
			op_notify(notifier, OP_WARNING,
				  "domain %" PRIu32 " (%s) ran for %.1f s and has no sample; "
				  "--source=xen-timer accounts for all CPU time",
				  domain->id, domain->name, (double)domain->cpu_ns / OP_NS_PER_S);
	}
}

struct op_error *op_notices_recording(const struct op_profile *profile,
				      const struct op_notifier *notifier)
{
	OP_TRY(say_notes(profile->data, notifier));
	say_xen_is_unseen(profile, notifier);
	say_losses(profile, notifier);
	say_traced_losses(profile->data, notifier);
	OP_TRY(say_unknown_kinds(profile->data, notifier));
	op_clock_checks_say(&profile->clock_checks, notifier);
	say_unsampled(profile->data, notifier);
	say_misfit(profile, notifier);
	say_unseen(profile, notifier);
	OP_TRY(op_looks_say(profile, notifier));
	return op_notices_estimates(profile->data, notifier);
}

void op_notices_unnamed(const struct op_profile *profile, const struct op_notifier *notifier)
{
	const struct op_names *names = profile->names;
	uint64_t total[UINT8_MAX + 1] = { 0 }, unnamed[UINT8_MAX + 1] = { 0 };
	double worst = 0;

	op_vec_each(sample, &profile->data->samples) {
		uint32_t frame = op_traced_own_frame(profile->data, sample);

		if (sample->key.flags & OP_SAMPLE_ARC || frame == OP_NONE)
			continue;
		total[sample->key.event] += sample->count;
		if (!names->functions.items[names->places.items[frame].function].name)
			unnamed[sample->key.event] += sample->count;
	}
	for (size_t i = 0; i < profile->data->events.count; i++)
		worst = OP_MAX(worst, op_share(unnamed[i], total[i]));
	if (worst > NOTABLE_UNNAMED_PERCENT)
		op_notify(notifier, OP_WARNING,
			  "%.1f %% of the samples have no symbol; opreport --explain says why",
			  worst);
}

static void put_account(struct op_buffer *out, const struct op_slice *data, const char *source,
			const struct op_tally *tally)
{
	op_buffer_printf(out,
			 " source=%s taken=%" PRIu64 " stored=%" PRIu64 " lost=%" PRIu64
			 " discarded=%" PRIu64,
			 source, tally->of[OP_TAKEN], tally->of[OP_STORED], op_tally_lost(tally),
			 op_tally_discarded(tally));
	for (int outcome = OP_STORED + 1; outcome < OP_NR_OUTCOMES; outcome++) {
		/* Outcomes that few recordings have are shown only where there are some. */
		if (!op_slice_outcome_term(data, outcome).name ||
		    (outcome >= OP_LOST_TRACE && outcome < OP_FIRST_SPARE_OUTCOME &&
		     !tally->of[outcome]))
			continue;
		op_buffer_puts(out, " ");
		op_outcome_put_key(out, data, outcome);
		op_buffer_printf(out, "=%" PRIu64, tally->of[outcome]);
	}
	op_vec_each(note, &data->notes)
		if (note->kind == OP_NOTE_APPORTIONED)
			op_buffer_printf(out, " apportioned-ms=%" PRIu64,
					 (note->amount + OP_NS_PER_MS - 1) / OP_NS_PER_MS);
	op_buffer_puts(out, "\n");
}

void op_notices_accounts(const struct op_profile *profile, struct op_buffer *out)
{
	const struct op_slice *data = profile->data;
	const struct op_tally nothing = { 0 }, all = op_slice_tally(data);

	op_vec_each(domain, &data->domains) {
		for (int source = 0; source < OP_NR_SOURCES; source++) {
			if (!memcmp(&domain->tally[source], &nothing, sizeof(nothing)))
				continue;
			op_buffer_printf(out, "stats: domain=%" PRIu32, domain->id);
			put_account(out, data, op_slice_source_term(data, source).name,
				    &domain->tally[source]);
		}
	}
	op_buffer_puts(out, "stats: domain=all");
	put_account(out, data, "all", &all);
}
