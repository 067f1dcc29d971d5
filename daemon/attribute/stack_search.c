// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Most new stacks differ from a known one only in their innermost frame, so the cache has the
 * stacks of callers too. Most others begin as the one before them did.
 */
#include "daemon/attribute/stack_search.h"

#include <assert.h>

static_assert(sizeof(struct op_frame) == 16, "a frame with padding cannot be hashed as bytes");

static XXH128_hash_t hash_frames(const struct op_frame *frames, uint32_t depth)
{
	return XXH3_128bits(frames, depth * sizeof(*frames));
}

static void find_hashes(struct op_stack_search *search)
{
	if (search->depth == 1) {
		search->hash = hash_frames(search->frames, 1);
	} else {
		const struct {
			struct op_frame frame;
			XXH128_hash_t callers;
		} whole = { *search->frames, hash_frames(search->frames + 1, search->depth - 1) };

		search->callers_hash = whole.callers;
		search->hash = XXH3_128bits(&whole, sizeof(whole));
	}
}

static void look_for_whole(struct op_stack_search *search, const struct op_stack_cache *cache,
			   const struct op_output *output)
{
	search->stack = op_stack_cache_get(cache, output, search->hash);
	search->nr_left = search->stack == OP_NONE ? search->depth : 0;
	if (search->nr_left > 1)
		op_stack_cache_prefetch(cache, search->callers_hash);
}

/* How many of their outermost frames are the same. */
static uint32_t count_shared(const struct op_stack_search *a, const struct op_stack_search *b)
{
	uint32_t count = 0;

	while (count < OP_MIN(a->depth, b->depth) &&
	       !memcmp(&a->frames[a->depth - 1 - count], &b->frames[b->depth - 1 - count],
		       sizeof(*a->frames)))
		count++;
	return count;
}

/* @elder is the last search that did not find its callers, or NULL. Returns the next such. */
static const struct op_stack_search *look_for_callers(struct op_stack_search *search,
						      const struct op_stack_search *elder,
						      const struct op_stack_cache *cache,
						      const struct op_output *output)
{
	search->elder = NULL;
	if (search->nr_left <= 1)
		return elder;
	search->stack = op_stack_cache_get(cache, output, search->callers_hash);
	if (search->stack != OP_NONE) {
		search->nr_left = 1;
		return elder;
	}

	const uint32_t shared = elder ? OP_MIN(count_shared(search, elder), search->depth - 1) : 0;

	search->nr_left -= shared;
	search->elder = shared ? elder : NULL;
	return search;
}

static uint32_t add_frame(struct op_slice *slice, const struct op_frame *frame,
			  const struct op_symtab *symbols)
{
	if (frame->symbol != OP_NONE)
		return op_slice_named_frame(slice, frame);

	size_t known = slice->frames.count;
	uint32_t id = op_slice_frame(slice, frame->image, frame->offset);
	const struct op_symbol *symbol =
		id == known && symbols ? op_symtab_find(symbols, frame->offset) : NULL;

	if (!symbol)
		return id;
	slice->frames.items[id].symbol =
		op_slice_symbol(slice, symbol->start, symbol->size, symbol->name);
	return slice->frames.items[id].symbol == OP_NONE ? OP_NONE : id;
}

/* Leaves the positions of the frames. */
static bool add_frames(struct op_stack_search *search, struct op_slice *slice)
{
	for (uint32_t i = search->nr_left; i--;) {
		search->positions[i] = add_frame(slice, &search->frames[i], search->symbols[i]);
		if (search->positions[i] == OP_NONE)
			return false;
	}
	return true;
}

/* The first that is left, unless its caller is still to be found by the elder. */
static void prefetch_stack(const struct op_stack_search *search, enum op_search_step step,
			   const struct op_slice *slice)
{
	if (search->nr_left && !search->elder)
		op_slice_prefetch_stack(
			slice, step,
			(struct op_stack){ search->stack, search->positions[search->nr_left - 1] });
}

/* Leaves the positions of the stacks that end in each frame, for any younger search. */
static bool add_stacks(struct op_stack_search *search, struct op_stack_cache *cache,
		       const struct op_output *output)
{
	const struct op_stack_search *elder = search->elder;
	uint32_t *positions = search->positions;

	if (!search->nr_left)
		return true;
	if (elder) {
		const uint32_t shared = search->depth - search->nr_left;

		memcpy(positions + search->nr_left, elder->positions + elder->depth - shared,
		       shared * sizeof(*positions));
		search->stack = positions[search->nr_left];
	}
	while (search->nr_left) {
		const uint32_t i = --search->nr_left;

		if (!i && search->depth > 1)
			op_stack_cache_put(cache, output, search->callers_hash, search->stack);
		search->stack = positions[i] =
			op_slice_stack(output->slice, search->stack, positions[i]);
		if (search->stack == OP_NONE)
			return false;
	}
	op_stack_cache_put(cache, output, search->hash, search->stack);
	return true;
}

/* Each pass asks the CPU for what the next one reads, so that it fetches for all at once. */
bool op_stack_searches_run(struct op_stack_search *searches, size_t count,
			   struct op_stack_cache *cache, const struct op_output *output)
{
	const struct op_stack_search *elder = NULL;

	for (size_t i = 0; i < count; i++)
		find_hashes(&searches[i]);
	for (size_t i = 0; i < count; i++)
		op_stack_cache_prefetch(cache, searches[i].hash);
	for (size_t i = 0; i < count; i++)
		look_for_whole(&searches[i], cache, output);
	for (size_t i = 0; i < count; i++)
		elder = look_for_callers(&searches[i], elder, cache, output);
	for (int step = 0; step < OP_NR_STEPS; step++)
		for (size_t i = 0; i < count; i++)
			op_slice_prefetch_frames(output->slice, step, searches[i].frames,
						 searches[i].nr_left);
	for (size_t i = 0; i < count; i++)
		if (!add_frames(&searches[i], output->slice))
			return false;
	for (int step = 0; step < OP_NR_STEPS; step++)
		for (size_t i = 0; i < count; i++)
			prefetch_stack(&searches[i], step, output->slice);
	for (size_t i = 0; i < count; i++)
		if (!add_stacks(&searches[i], cache, output))
			return false;
	return true;
}
