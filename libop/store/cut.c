// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/cut.h"

#include "libop/store/tally.h"

#define APPORTIONED                                                                            \
	"time: cuts a slice; its samples are exact, but its CPU time, unsampled time, looks, " \
	"losses and discards are estimates, as they are kept only for whole slices"

/* Of some amount: all of it, what came before the first second that is kept, and what is kept. */
struct share {
	uint64_t all, before, kept;
};

struct domain_shares {
	struct share samples[OP_NR_SOURCES];
	struct share cpu_weight; /* of the samples that measure its CPU time */
};

/* Where in @span the first second from @ns on begins; the end of @span if there is none. */
static uint64_t boundary(struct op_time_range span, uint64_t ns)
{
	if (ns <= span.from_ns)
		return span.from_ns;

	uint64_t second = op_second_of(ns - 1) + UINT64_C(1);

	return second > op_last_second(span.from_ns, span.to_ns) ? span.to_ns
								 : second * OP_NS_PER_S;
}

/* How the time of @span falls, and in @ret_kept from when to when it is kept. */
static struct share share_of_time(struct op_time_ranges ranges, struct op_time_range span,
				  struct op_time_range *ret_kept)
{
	struct share share = { .all = span.to_ns - span.from_ns };

	*ret_kept = span;
	op_vec_each(range, &ranges) {
		uint64_t from = boundary(span, range->from_ns), to = boundary(span, range->to_ns);

		if (from >= to)
			continue;
		if (!share.kept)
			ret_kept->from_ns = from;
		ret_kept->to_ns = to;
		share.kept += to - from;
	}
	share.before = ret_kept->from_ns - span.from_ns;
	return share;
}

static bool holds(struct op_time_ranges ranges, uint64_t ns)
{
	op_vec_each(range, &ranges)
		if (ns >= range->from_ns && ns < range->to_ns)
			return true;
	return false;
}

enum op_overlap op_ranges_overlap(struct op_time_ranges ranges, struct op_time_range span)
{
	struct op_time_range kept;

	if (span.to_ns <= span.from_ns)
		return holds(ranges, span.from_ns) ? OP_OVERLAP_ALL : OP_OVERLAP_NONE;

	struct share time = share_of_time(ranges, span, &kept);

	if (!time.kept)
		return OP_OVERLAP_NONE;
	return time.kept == time.all ? OP_OVERLAP_ALL : OP_OVERLAP_SOME;
}

/* Rounded at both ends of the part, so that neighbouring parts add up to @amount exactly. */
static uint64_t part_of(uint64_t amount, struct share share)
{
	unsigned __int128 wide = amount;

	if (!share.all)
		return amount;
	return wide * (share.before + share.kept) / share.all - wide * share.before / share.all;
}

/* A domain's samples tell better than the clock when it was at work, if it has any. */
static uint64_t part_by(uint64_t amount, struct share samples, struct share time)
{
	return part_of(amount, samples.all ? samples : time);
}

static struct op_tally cut_tally(const struct op_tally *whole, struct share samples,
				 struct share time)
{
	struct op_tally part;

	for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++)
		part.of[outcome] = part_of(whole->of[outcome], time);
	part.of[OP_STORED] = part_by(whole->of[OP_STORED], samples, time);

	/* If the whole slice's tally does not add up, then that of its parts shows it too. */
	uint64_t taken = whole->of[OP_TAKEN], settled = op_tally_settled(whole);

	part.of[OP_TAKEN] = op_tally_settled(&part);
	if (taken >= settled)
		part.of[OP_TAKEN] += part_of(taken - settled, time);
	else
		part.of[OP_TAKEN] -= OP_MIN(part.of[OP_TAKEN], part_of(settled - taken, time));
	return part;
}

/* The CPU time that samples explain goes with them, and the rest is spread evenly. */
static uint64_t cut_cpu_time(uint64_t cpu_ns, uint64_t sampled_ns, struct share weight,
			     struct share time)
{
	uint64_t explained_ns = OP_MIN(cpu_ns, sampled_ns);

	return part_by(explained_ns, weight, time) + part_of(cpu_ns - explained_ns, time);
}

static struct op_looks cut_looks(const struct op_looks *whole, struct share samples,
				 struct share time)
{
	struct op_looks part = { .count = part_by(whole->count, samples, time),
				 .samples = part_by(whole->samples, samples, time),
				 .squares = part_by(whole->squares, samples, time) };

	/* No sample comes without a look. */
	part.count = OP_MAX(part.count, part.samples > 0);
	part.largest = OP_MIN(whole->largest, part.samples);
	return part;
}

static void cut_domain(struct op_domain *domain, const struct domain_shares *shares,
		       double ns_per_weight, struct share time)
{
	double sampled_ns =
		OP_MIN(ns_per_weight * (double)shares->cpu_weight.all, (double)INT64_MAX);
	struct share looked = { 0 };

	for (int source = 0; source < OP_NR_SOURCES; source++) {
		const struct share *samples = &shares->samples[source];

		domain->tally[source] = cut_tally(&domain->tally[source], *samples, time);
		if (op_source_class(source) == OP_CLASS_LOOKS)
			looked = (struct share){ looked.all + samples->all,
						 looked.before + samples->before,
						 looked.kept + samples->kept };
	}
	domain->cpu_ns = cut_cpu_time(domain->cpu_ns, sampled_ns, shares->cpu_weight, time);
	domain->kernel_cpu_ns =
		cut_cpu_time(domain->kernel_cpu_ns, sampled_ns, shares->cpu_weight, time);
	for (int part = 0; part < OP_NR_ACCOUNT_PARTS; part++) {
		uint64_t *amount = &domain->account[part];

		*amount = part == OP_ACCOUNT_USER_NS || part == OP_ACCOUNT_SYSTEM_NS
				  ? cut_cpu_time(*amount, sampled_ns, shares->cpu_weight, time)
				  : part_of(*amount, time);
	}
	domain->paused_ns = part_by(domain->paused_ns, looked, time);
	domain->looks = cut_looks(&domain->looks, looked, time);
}

/* The first event that measures CPU time, or OP_NONE. */
static uint32_t cpu_event(const struct op_slice *slice)
{
	op_vec_each(event, &slice->events)
		if (event->measure == OP_MEASURE_CPU_TIME && !event->guide)
			return event - slice->events.items;
	return OP_NONE;
}

/* 0 if that is not known. */
static double ns_per_weight(const struct op_slice *slice, uint32_t event)
{
	enum op_unit unit = event == OP_NONE ? OP_UNIT_EVENTS : slice->events.items[event].unit;

	if (unit == OP_UNIT_CYCLES && slice->setup.cpu_khz)
		return 1e6 / (double)slice->setup.cpu_khz;
	return unit == OP_UNIT_NANOSECONDS;
}

static void add_to_share(struct share *share, uint64_t amount, bool is_before, bool is_kept)
{
	share->all += amount;
	share->before += is_before ? amount : 0;
	share->kept += is_kept ? amount : 0;
}

/* Drops the ticks outside @ranges, and recounts the samples from the rest. */
static void count_ticks(struct op_slice *slice, struct op_time_ranges ranges, uint64_t kept_from_ns,
			struct domain_shares *shares)
{
	const uint32_t event = cpu_event(slice);
	size_t nr_kept = 0;

	op_vec_each(sample, &slice->samples)
		sample->count = sample->weight = 0;
	op_vec_each(tick, &slice->ticks) {
		const struct op_sample_key *key = &slice->samples.items[tick->sample].key;
		struct domain_shares *own = &shares[key->domain];
		uint64_t ns = OP_MAX(tick->second * OP_NS_PER_S, slice->start_ns);
		bool is_before = ns < kept_from_ns, is_kept = holds(ranges, ns);

		add_to_share(&own->samples[key->source], tick->count, is_before, is_kept);
		if (key->event == event) {
			add_to_share(&own->cpu_weight, tick->weight, is_before, is_kept);
			slice->domains.items[key->domain].uncut_samples += tick->count;
		}
		if (is_kept && (tick->count || tick->weight)) {
			op_slice_count_at(slice, tick->sample, tick->count, tick->weight);
			slice->ticks.items[nr_kept++] = *tick;
		}
	}
	slice->ticks.count = nr_kept;
}

static struct op_error *drop_empty_samples(struct op_slice *slice)
{
	op_autofree uint32_t *moved = calloc(slice->samples.count + 1, sizeof(*moved));
	size_t count = 0;

	OP_TRY_ALLOC(moved);
	for (size_t i = 0; i < slice->samples.count; i++) {
		moved[i] = count;
		if (!op_sample_is_empty(&slice->samples.items[i]))
			slice->samples.items[count++] = slice->samples.items[i];
	}
	slice->samples.count = count;
	op_vec_each(tick, &slice->ticks)
		tick->sample = moved[tick->sample];
	return NULL;
}

struct op_error *op_slice_cut(struct op_slice *slice, struct op_time_ranges ranges)
{
	op_autofree struct domain_shares *shares =
		calloc(slice->domains.count + 1, sizeof(*shares));
	struct op_time_range kept;
	struct share time = share_of_time(
		ranges, (struct op_time_range){ slice->start_ns, slice->end_ns }, &kept);

	OP_TRY_ALLOC(shares);
	if (slice->samples.count && !slice->ticks.count)
		return op_error_new(OP_ERR_CORRUPT, "its samples have no seconds");
	count_ticks(slice, ranges, kept.from_ns, shares);
	OP_TRY(drop_empty_samples(slice));
	for (size_t i = 0; i < slice->domains.count; i++)
		cut_domain(&slice->domains.items[i], &shares[i],
			   ns_per_weight(slice, cpu_event(slice)), time);
	slice->start_ns = kept.from_ns;
	slice->end_ns = kept.to_ns;
	slice->sampled_ns = part_of(slice->sampled_ns, time);
	OP_TRY_ALLOC(op_slice_note(slice, OP_NOTE_APPORTIONED, APPORTIONED, slice->sampled_ns));
	return NULL;
}
