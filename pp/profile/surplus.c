// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/surplus.h"

#include <math.h>

/* A surplus within both of these is left alone. */
#define CHANCE_DEVIATIONS 3
#define NEGLIGIBLE_SHARE 0.02

static bool is_dom0_sample(const struct op_slice *slice, uint32_t event,
			   const struct op_sample *sample)
{
	return sample->key.event == event && slice->domains.items[sample->key.domain].local;
}

struct op_error *op_surplus_trim(const struct op_slice *slice, uint32_t event,
				 struct op_trimmed *ret)
{
	uint64_t cpu_ns = 0, sampled_ns = 0, count = 0, uncut = 0;

	*ret = (struct op_trimmed){ 0 };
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
