// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/pipeline/status.h"

#include <inttypes.h>

#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "libutil/escape.h"

static void describe_outcome(enum op_outcome outcome, uint64_t count, struct op_buffer *out)
{
	const char *advice = op_outcome_advice(outcome), *name = op_outcome_name(outcome);

	if (op_outcome_is_loss(outcome))
		op_buffer_printf(out, "%" PRIu64 " samples lost: %s", count, name);
	else if (op_outcome_is_discard(outcome))
		op_buffer_printf(out, "%" PRIu64 " samples discarded: %s", count, name);
	else
		op_buffer_printf(out, "%s: %" PRIu64, name, count);
	if (advice)
		op_buffer_printf(out, "; %s", advice);
}

static void describe_tally(enum op_source_kind source, const struct op_tally *tally,
			   uint64_t sampled_ns, struct op_buffer *out)
{
	double rate = sampled_ns ? (double)tally->of[OP_TAKEN] * 1e9 / (double)sampled_ns : 0;

	op_buffer_printf(out,
			 "  %s: %" PRIu64 " taken (%.0f a second) = %" PRIu64 " stored + %" PRIu64
			 " lost + %" PRIu64 " discarded\n",
			 op_source_name(source), tally->of[OP_TAKEN], rate, tally->of[OP_STORED],
			 op_tally_lost(tally), op_tally_discarded(tally));
	for (int outcome = OP_STORED + 1; outcome < OP_NR_OUTCOMES; outcome++) {
		if (!tally->of[outcome])
			continue;
		op_buffer_puts(out, "    ");
		describe_outcome(outcome, tally->of[outcome], out);
		op_buffer_puts(out, "\n");
	}
}

static void describe_domain(const struct op_domain *domain, uint64_t sampled_ns,
			    struct op_buffer *out)
{
	static const struct op_tally nothing;

	op_buffer_printf(out, "Domain %u (", domain->id);
	op_escape(out, domain->name);
	op_buffer_printf(out, "): %s", domain->local ? "local" : "passive");
	if (domain->paused_ns)
		op_buffer_printf(out, ", paused for at most %.3f s",
				 (double)domain->paused_ns / 1e9);
	op_buffer_puts(out, "\n");
	for (int source = 0; source < OP_NR_SOURCES; source++)
		if (memcmp(&domain->tally[source], &nothing, sizeof(nothing)) != 0)
			describe_tally(source, &domain->tally[source], sampled_ns, out);
}

void op_status_describe(const struct op_slice *totals, struct op_buffer *out)
{
	struct op_tally all = op_slice_sampled_tally(totals);
	double seconds = (double)totals->sampled_ns / 1e9;

	op_buffer_printf(out, "Rate reached: %.0f samples a second, over %.1f s\n",
			 seconds > 0 ? (double)all.of[OP_TAKEN] / seconds : 0, seconds);
	op_buffer_printf(out,
			 "Samples: %" PRIu64 " taken = %" PRIu64 " stored + %" PRIu64
			 " lost + %" PRIu64 " discarded\n",
			 all.of[OP_TAKEN], all.of[OP_STORED], op_tally_lost(&all),
			 op_tally_discarded(&all));
	op_vec_each(domain, &totals->domains)
		describe_domain(domain, totals->sampled_ns, out);
}

/* Takes them out of @all, since they are not samples. */
static void warn_of_switches(const struct op_slice *totals, enum op_outcome loss,
			     const char *advice, const struct op_notifier *notifier,
			     struct op_tally *all)
{
	uint64_t switches = 0;

	op_vec_each(domain, &totals->domains)
		switches += domain->tally[OP_SOURCE_SWITCHES].of[loss];
	if (switches)
		op_notify(notifier, OP_WARNING, "%" PRIu64 " records of switches were lost; %s",
			  switches, advice);
	all->of[loss] -= switches;
}

void op_status_warn(const struct op_slice *totals, const struct op_notifier *notifier)
{
	struct op_tally all = op_slice_tally(totals);

	warn_of_switches(totals, OP_LOST_OVERFLOW, "raise --cpu-buffer-size", notifier, &all);
	warn_of_switches(totals, OP_LOST_BEHIND, op_outcome_advice(OP_LOST_BEHIND), notifier, &all);
	for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
		op_autobuffer struct op_buffer line = { 0 };

		if (!all.of[outcome] || !op_outcome_advice(outcome))
			continue;
		describe_outcome(outcome, all.of[outcome], &line);
		op_notify(notifier, OP_WARNING, "%s", op_buffer_text(&line));
	}
}
