// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/inflight.h"

enum next_step {
	NOTHING,
	FIND_STACK,
	COUNT,
};

struct flight {
	enum next_step next;
	struct op_sample_search search;
	struct op_occurrence occurrence;
};

struct op_inflight {
	struct op_stack_cache *cache;
	/* The older sample is done with its builder, so the next sample gets that one. */
	struct flight flights[2];
	struct op_stack_builder builders[2];
	bool older;
};

struct op_inflight *op_inflight_new(void)
{
	op_autofree struct op_inflight *inflight = calloc(1, sizeof(*inflight));

	if (!inflight)
		return NULL;
	inflight->cache = op_stack_cache_new();
	return inflight->cache ? op_steal(inflight) : NULL;
}

void op_inflight_free(struct op_inflight *inflight)
{
	if (inflight)
		free(inflight->cache);
	free(inflight);
}

struct op_stack_builder *op_inflight_builder(struct op_inflight *inflight)
{
	return &inflight->builders[inflight->older];
}

static bool count(struct op_slice *slice, uint32_t sample, const struct op_occurrence *what)
{
	const struct op_time_range span = { what->time_ns - what->length_ns, what->time_ns };

	if (what->length_ns)
		return op_slice_count_over(slice, sample, span, what->count, what->weight);
	return op_slice_count_when(slice, sample, what->time_ns, what->count, what->weight);
}

static bool step(struct op_inflight *inflight, bool which, const struct op_output *output)
{
	struct flight *flight = &inflight->flights[which];

	switch (flight->next) {
	case FIND_STACK:
		flight->next = COUNT;
		return op_sample_search_stack(&flight->search, &inflight->builders[which],
					      inflight->cache, output);
	case COUNT:
		flight->next = NOTHING;
		return count(output->slice,
			     op_sample_search_end(&flight->search, inflight->cache, output),
			     &flight->occurrence);
	case NOTHING:
		break;
	}
	return true;
}

static bool step_both(struct op_inflight *inflight, const struct op_output *output)
{
	return step(inflight, inflight->older, output) && step(inflight, !inflight->older, output);
}

bool op_inflight_add(struct op_inflight *inflight, const struct op_output *output,
		     const struct op_sample_key *key, struct op_occurrence occurrence)
{
	const struct op_sample_search search =
		op_sample_search_begin(op_inflight_builder(inflight), key, inflight->cache);

	if (!step_both(inflight, output))
		return false;
	inflight->flights[inflight->older] = (struct flight){ FIND_STACK, search, occurrence };
	inflight->older = !inflight->older;
	return true;
}

bool op_inflight_land(struct op_inflight *inflight, const struct op_output *output)
{
	return step_both(inflight, output) && step(inflight, !inflight->older, output);
}

void op_inflight_forget(struct op_inflight *inflight)
{
	inflight->flights[0].next = inflight->flights[1].next = NOTHING;
}
