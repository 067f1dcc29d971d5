// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/inflight.h"

#include "daemon/attribute/stack_search.h"

#define MAX_SAMPLES 4096
#define MAX_FRAMES (4 * MAX_SAMPLES) /* the stack that crosses this is the last */

/* The samples that take each step together. */
#define GROUP_SAMPLES 32
#define GROUP_FRAMES (2 * OP_MAX_STACK_DEPTH)

struct op_inflight {
	struct op_stack_cache *cache;
	struct op_stack_builder builder;
	size_t nr_samples, nr_frames;
	uint32_t positions[GROUP_FRAMES];

	uint32_t depths[MAX_SAMPLES];
	struct op_sample_key keys[MAX_SAMPLES];
	struct op_occurrence occurrences[MAX_SAMPLES];

	struct op_frame frames[MAX_FRAMES + OP_MAX_STACK_DEPTH];
	const struct op_symtab *symbols[MAX_FRAMES + OP_MAX_STACK_DEPTH];
};

/* Where the next group begins. */
struct progress {
	size_t sample, frame;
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
	inflight->builder.frames = inflight->frames + inflight->nr_frames;
	inflight->builder.symbols = inflight->symbols + inflight->nr_frames;
	return &inflight->builder;
}

bool op_inflight_add(struct op_inflight *inflight, const struct op_output *output,
		     const struct op_sample_key *key, struct op_occurrence occurrence)
{
	const size_t i = inflight->nr_samples++;

	inflight->depths[i] = inflight->builder.depth;
	inflight->keys[i] = *key;
	inflight->occurrences[i] = occurrence;
	inflight->nr_frames += inflight->depths[i];
	return (inflight->nr_samples < MAX_SAMPLES && inflight->nr_frames <= MAX_FRAMES) ||
	       op_inflight_land(inflight, output);
}

static bool count(struct op_slice *slice, uint32_t sample, const struct op_occurrence *what)
{
	const struct op_time_range span = { what->time_ns - what->length_ns, what->time_ns };

	if (what->length_ns)
		return op_slice_count_over(slice, sample, span, what->count, what->weight);
	return op_slice_count_when(slice, sample, what->time_ns, what->count, what->weight);
}

/* Returns how many samples the group has. */
static size_t take_group(struct op_inflight *inflight, struct progress *at,
			 struct op_stack_search searches[GROUP_SAMPLES])
{
	size_t size = 0;

	for (size_t nr_frames = 0; size < GROUP_SAMPLES && at->sample < inflight->nr_samples &&
				   nr_frames + inflight->depths[at->sample] <= GROUP_FRAMES;
	     size++) {
		struct op_stack_search *search = &searches[size];

		search->depth = inflight->depths[at->sample++];
		search->frames = inflight->frames + at->frame;
		search->symbols = inflight->symbols + at->frame;
		search->positions = inflight->positions + nr_frames;
		nr_frames += search->depth;
		at->frame += search->depth;
	}
	return size;
}

static bool land_group(struct op_inflight *inflight, struct progress *at,
		       const struct op_output *output)
{
	struct op_sample_key *keys = inflight->keys + at->sample;
	const struct op_occurrence *occurrences = inflight->occurrences + at->sample;
	struct op_stack_search searches[GROUP_SAMPLES];
	const size_t size = take_group(inflight, at, searches);
	uint32_t samples[GROUP_SAMPLES];

	if (!op_stack_searches_run(searches, size, inflight->cache, output))
		return false;
	for (size_t i = 0; i < size; i++)
		keys[i].stack = searches[i].stack;
	if (!op_slice_samples(output->slice, keys, size, samples))
		return false;
	for (size_t i = 0; i < size; i++)
		op_slice_prefetch_tick(output->slice, samples[i]);
	for (size_t i = 0; i < size; i++)
		if (!count(output->slice, samples[i], &occurrences[i]))
			return false;
	return true;
}

bool op_inflight_land(struct op_inflight *inflight, const struct op_output *output)
{
	bool ok = true;

	for (struct progress at = { 0 }; ok && at.sample < inflight->nr_samples;)
		ok = land_group(inflight, &at, output);
	op_inflight_forget(inflight);
	return ok;
}

void op_inflight_forget(struct op_inflight *inflight)
{
	inflight->nr_samples = inflight->nr_frames = 0;
}
