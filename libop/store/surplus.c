// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/surplus.h"

#include <math.h>

/* A surplus within both of these is left alone. */
#define CHANCE_DEVIATIONS 3
#define NEGLIGIBLE_SHARE 0.02

uint32_t op_timed_event(const struct op_slice *slice)
{
	/* The recorder gives the first time event to the guests, and any other to dom0 alone. */
	op_vec_each(event, &slice->events) {
		if (event->measure != OP_MEASURE_CPU_TIME || event->unit != OP_UNIT_NANOSECONDS ||
		    event->guide)
			continue;
		if (slice->setup.unfiltered && event->kernel && event->user && event->count)
			return event - slice->events.items;
		break;
	}
	return OP_NONE;
}

static bool is_dom0_sample(const struct op_slice *slice, uint32_t event,
			   const struct op_sample *sample)
{
	return sample->key.event == event && slice->domains.items[sample->key.domain].local;
}

static struct op_error *trim_marked(const struct op_slice *slice, struct op_trimmed *trimmed)
{
	op_vec_each(sample, &slice->samples)
		trimmed->surplus += sample->key.flags & OP_SAMPLE_SURPLUS ? sample->count : 0;
	if (!trimmed->surplus)
		return NULL;
	OP_TRY_ALLOC(trimmed->samples = calloc(slice->samples.count, sizeof(*trimmed->samples)));
	for (size_t i = 0; i < slice->samples.count; i++) {
		trimmed->samples[i] = slice->samples.items[i];
		if (trimmed->samples[i].key.flags & OP_SAMPLE_SURPLUS)
			trimmed->samples[i].count = trimmed->samples[i].weight = 0;
	}
	return NULL;
}

struct op_error *op_surplus_trim(const struct op_slice *slice, uint32_t event,
				 struct op_trimmed *ret)
{
	uint64_t cpu_ns = 0, sampled_ns = 0, count = 0, uncut = 0;

	*ret = (struct op_trimmed){ 0 };
	if (slice->setup.merged_s)
		return trim_marked(slice, ret);
	op_vec_each(domain, &slice->domains) {
		cpu_ns += domain->local ? domain->cpu_ns : 0;
		uncut += domain->local ? domain->uncut_samples : 0;
	}
	/* Without Xen's accounts there is nothing to hold the samples against. */
	if (!cpu_ns)
		return NULL;
	op_vec_each(sample, &slice->samples) {
		if (!is_dom0_sample(slice, event, sample))
			continue;
		sampled_ns += sample->weight;
		count += sample->count;
	}
	/* A part of a slice has the surplus of the whole, and is judged by as many samples. */
	if (!count || sampled_ns <= cpu_ns ||
	    1 - (double)cpu_ns / sampled_ns <=
		    OP_MAX(NEGLIGIBLE_SHARE, CHANCE_DEVIATIONS / sqrt(OP_MAX(count, uncut))))
		return NULL;

	unsigned __int128 carry = 0;

	ret->samples = calloc(slice->samples.count, sizeof(*ret->samples));
	OP_TRY_ALLOC(ret->samples);
	for (size_t i = 0; i < slice->samples.count; i++) {
		const struct op_sample *sample = &slice->samples.items[i];
		struct op_sample *kept = &ret->samples[i];

		*kept = *sample;
		if (!sample->count || !is_dom0_sample(slice, event, sample))
			continue;
		/* What rounding takes from one sample goes to the next, so the total is exact. */
		carry += (unsigned __int128)sample->count * cpu_ns;
		kept->count = carry / sampled_ns;
		carry %= sampled_ns;
		kept->weight = (unsigned __int128)sample->weight * kept->count / sample->count;
		ret->surplus += sample->count - kept->count;
	}
	return NULL;
}

struct op_error *op_surplus_mark(struct op_slice *slice)
{
	const uint32_t event = op_timed_event(slice);
	struct op_trimmed trimmed = { 0 };

	if (event != OP_NONE && !slice->setup.merged_s)
		OP_TRY(op_surplus_trim(slice, event, &trimmed));

	op_autofree struct op_sample *kept = trimmed.samples;

	for (size_t i = kept ? slice->samples.count : 0; i--;) {
		struct op_sample *sample = &slice->samples.items[i];

		if (kept[i].count == sample->count)
			continue;
		sample->key.flags |= OP_SAMPLE_SURPLUS;
		sample->count -= kept[i].count;
		sample->weight -= kept[i].weight;
		OP_TRY_ALLOC(!kept[i].count || op_vec_push(&slice->samples, kept[i]));
	}
	return NULL;
}
