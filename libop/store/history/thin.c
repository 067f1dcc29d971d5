// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/history/thin.h"

#include "libop/store/merge.h"
#include "libutil/map.h"

/*
 * A slice needs a stack for each sampled address. Beyond those it may have so many for its hottest
 * paths, and half as many again, up to a limit, to tell where the other samples were called from.
 */
#define WHOLE_STACKS 20000
#define MAX_SPARE_STACKS 60000
/* With no more samples than this, all keep their pids and threads. */
#define FEW_SAMPLES 20000
/* Else a pid or a thread's name stays if it has this part of its program's samples. */
#define THREADS_PER_PROGRAM 32
/* The search for the least share that fits begins here. */
#define SMALLEST_SHARE 1e-7

/* A wait is counted where it begins, so that its later parts have only a weight. */
static double amount_of(const struct op_sample *sample)
{
	return (double)(sample->weight ?: sample->count);
}

/* Sums of samples by any few words of their keys. */
struct group {
	uint32_t words[6];
	double amount;
};

struct groups {
	OP_VEC(struct group) list;
	struct op_index index;
};

static void free_groups(struct groups *groups)
{
	op_vec_free(&groups->list);
	op_index_free(&groups->index);
}

/* Adds to the group with the words of @part. Gives it until the next call, or NULL. */
static const struct group *add_to(struct groups *groups, struct group part)
{
	const uint64_t hash = op_hash_bytes(0, part.words, sizeof(part.words));

	if (!op_vec_reserve(&groups->list, groups->list.count + 1) || !groups->list.items)
		return NULL;
	op_index_each(id, &groups->index, hash) {
		struct group *group = &groups->list.items[id];

		if (!memcmp(group->words, part.words, sizeof(part.words))) {
			group->amount += part.amount;
			return group;
		}
	}
	if (!op_index_add(&groups->index, hash, groups->list.count))
		return NULL;
	groups->list.items[groups->list.count] = part;
	return &groups->list.items[groups->list.count++];
}

/* Of a group that has been added to. */
static double sum_of(struct groups *groups, struct group part)
{
	part.amount = 0;

	const struct group *group = add_to(groups, part);

	return group ? group->amount : 0;
}

enum part_of_program {
	WHOLE_PROGRAM,
	ONE_PID,
	ONE_THREAD_NAME,
	NR_PARTS_OF_PROGRAM
};

static struct group group_in_program(const struct op_sample *sample, enum part_of_program part)
{
	const struct op_sample_key *key = &sample->key;
	const uint32_t which[] = { [ONE_PID] = key->tgid, [ONE_THREAD_NAME] = key->thread };

	return (struct group){ { key->domain, key->application, key->comm, key->cgroup,
				 key->event << 8 | part, which[part] },
			       amount_of(sample) };
}

/* Reports have a column for each thread that was separated, so those all stay. */
static struct op_error *thin_threads(struct op_slice *slice)
{
	op_cleanup(free_groups) struct groups groups = { 0 };

	if (slice->samples.count <= FEW_SAMPLES || slice->setup.separate & OP_SEPARATE_THREAD)
		return NULL;
	op_vec_each(sample, &slice->samples)
		for (enum part_of_program part = 0; part < NR_PARTS_OF_PROGRAM; part++)
			OP_TRY_ALLOC(add_to(&groups, group_in_program(sample, part)));
	op_vec_each(sample, &slice->samples) {
		const double least = sum_of(&groups, group_in_program(sample, WHOLE_PROGRAM)) /
				     THREADS_PER_PROGRAM;
		struct op_sample_key key = sample->key;

		if (sum_of(&groups, group_in_program(sample, ONE_PID)) < least)
			key.tgid = OP_NONE;
		if (sum_of(&groups, group_in_program(sample, ONE_THREAD_NAME)) < least)
			key.thread = OP_NONE;
		if (key.tgid != sample->key.tgid || key.thread != sample->key.thread)
			slice->setup.thinned |= OP_THINNED_THREADS;
		sample->key = key;
	}
	return NULL;
}

/*
 * A stack is common if it and its callees have the @common share of the samples, and it stays
 * whole if they have the @whole share, which is smaller. Any other keeps its own frame and its
 * common callers, with a gap between them. So totals with callees stay exact for common stacks.
 */
struct pruning {
	struct op_slice *slice;
	size_t nr_stacks;
	double whole, common;
	/* By stack. */
	double *shares;
	uint32_t *anchors; /* its innermost caller that is common, or none */
	bool *is_sampled;
};

static void free_pruning(struct pruning *pruning)
{
	free(pruning->shares);
	free(pruning->anchors);
	free(pruning->is_sampled);
}

static struct group group_in_host(const struct op_sample *sample)
{
	return (struct group){ { sample->key.domain, sample->key.event }, amount_of(sample) };
}

/* Shares are of a domain's own samples, so that a busy guest costs a quiet one no stacks. */
static struct op_error *find_shares(struct pruning *pruning)
{
	const struct op_slice *slice = pruning->slice;
	op_cleanup(free_groups) struct groups groups = { 0 };

	op_vec_each(sample, &slice->samples)
		OP_TRY_ALLOC(add_to(&groups, group_in_host(sample)));
	op_vec_each(sample, &slice->samples) {
		pruning->shares[sample->key.stack] +=
			amount_of(sample) / OP_MAX(sum_of(&groups, group_in_host(sample)), 1.0);
		pruning->is_sampled[sample->key.stack] = true;
	}
	for (size_t id = pruning->nr_stacks; id--;)
		if (slice->stacks.items[id].caller != OP_NONE)
			pruning->shares[slice->stacks.items[id].caller] += pruning->shares[id];
	return NULL;
}

static struct op_error *find_budget(const struct op_slice *slice, size_t *ret)
{
	op_autofree bool *is_sampled = calloc(slice->frames.count + 1, sizeof(*is_sampled));
	size_t nr_sampled = 0;

	OP_TRY_ALLOC(is_sampled);
	op_vec_each(sample, &slice->samples) {
		const uint32_t frame = op_sample_frame(slice, sample);

		nr_sampled += !is_sampled[frame];
		is_sampled[frame] = true;
	}
	*ret = nr_sampled + WHOLE_STACKS + OP_MIN(nr_sampled / 2, (size_t)MAX_SPARE_STACKS);
	return NULL;
}

static size_t count_whole(const struct pruning *pruning)
{
	size_t count = 0;

	for (size_t id = 0; id < pruning->nr_stacks; id++)
		count += pruning->shares[id] >= pruning->whole;
	return count;
}

static bool stays_whole(const struct pruning *pruning, uint32_t id)
{
	return pruning->anchors[id] == pruning->slice->stacks.items[id].caller ||
	       pruning->shares[id] >= pruning->whole;
}

/* Sets the anchors, and tells whether @budget stacks would be enough. */
static struct op_error *try_pruning(struct pruning *pruning, size_t budget, bool *ret)
{
	const struct op_stack *stacks = pruning->slice->stacks.items;
	op_cleanup(op_map_free) struct op_map added = { 0 }; /* the gaps, and what they call */
	size_t nr_whole = 0, id = 0;

	for (; id < pruning->nr_stacks && nr_whole + added.entries.count <= budget; id++) {
		const uint32_t caller = stacks[id].caller;
		const bool is_anchor =
			caller == OP_NONE || pruning->shares[caller] >= pruning->common;

		pruning->anchors[id] = is_anchor ? caller : pruning->anchors[caller];

		const uint64_t anchor = (uint64_t)pruning->anchors[id] << 32;

		if (stays_whole(pruning, id))
			nr_whole++;
		else if (pruning->is_sampled[id])
			OP_TRY_ALLOC(op_map_put(&added, anchor | OP_NONE, pruning) &&
				     op_map_put(&added, anchor | stacks[id].frame, pruning));
	}
	*ret = id == pruning->nr_stacks;
	return NULL;
}

/* The frame that stands for the callers that a sample of @domain loses, or OP_NONE. */
static uint32_t gap_frame(struct op_slice *slice, uint32_t domain)
{
	const struct op_image image = { OP_IMAGE_UNPLACED, .domain = domain,
					.path = OP_MERGED_CALLERS };
	const struct op_frame frame = { op_slice_image(slice, &image),
					op_slice_symbol(slice, 0, 1, OP_MERGED_CALLERS), 0 };

	return frame.image == OP_NONE || frame.symbol == OP_NONE
		       ? OP_NONE
		       : op_slice_named_frame(slice, &frame);
}

static struct op_error *shorten_stacks(struct pruning *pruning)
{
	struct op_slice *slice = pruning->slice;
	op_autofree uint32_t *gaps = calloc(slice->domains.count + 1, sizeof(*gaps));

	OP_TRY_ALLOC(gaps);
	for (size_t domain = 0; domain < slice->domains.count; domain++)
		OP_TRY_ALLOC((gaps[domain] = gap_frame(slice, domain)) != OP_NONE);
	op_vec_each(sample, &slice->samples) {
		const struct op_stack stack = slice->stacks.items[sample->key.stack];
		const uint32_t gap = gaps[sample->key.domain];
		uint32_t caller = pruning->anchors[sample->key.stack];

		if (stays_whole(pruning, sample->key.stack))
			continue;
		/* An earlier merge may have left a gap just there. */
		if (caller == OP_NONE || slice->stacks.items[caller].frame != gap)
			caller = op_slice_stack(slice, caller, gap);
		OP_TRY_ALLOC(caller != OP_NONE);
		sample->key.stack = op_slice_stack(slice, caller, stack.frame);
		OP_TRY_ALLOC(sample->key.stack != OP_NONE);
		slice->setup.thinned |= OP_THINNED_STACKS;
	}
	return NULL;
}

static struct op_error *thin_stacks(struct op_slice *slice)
{
	op_cleanup(free_pruning) struct pruning pruning = { slice, slice->stacks.count,
							    .whole = SMALLEST_SHARE };
	size_t budget;

	OP_TRY(find_budget(slice, &budget));
	if (slice->stacks.count <= budget)
		return NULL;
	pruning.shares = calloc(pruning.nr_stacks, sizeof(*pruning.shares));
	pruning.anchors = calloc(pruning.nr_stacks, sizeof(*pruning.anchors));
	pruning.is_sampled = calloc(pruning.nr_stacks, sizeof(*pruning.is_sampled));
	OP_TRY_ALLOC(pruning.shares && pruning.anchors && pruning.is_sampled);
	OP_TRY(find_shares(&pruning));

	while (count_whole(&pruning) > WHOLE_STACKS)
		pruning.whole *= 2;

	/* Beyond this no stack is common any more, so nothing further can be saved. */
	const double most = (double)(slice->domains.count * slice->events.count);

	pruning.common = pruning.whole / 2;
	for (bool fits = false; !fits;) {
		pruning.common *= 2;
		OP_TRY(try_pruning(&pruning, pruning.common > most ? SIZE_MAX : budget, &fits));
	}
	return shorten_stacks(&pruning);
}

struct op_error *op_slice_thin(struct op_slice **slice)
{
	op_cleanup(op_slice_freep) struct op_slice *thinned = op_slice_new();

	OP_TRY_ALLOC(thinned);
	OP_TRY(thin_threads(*slice));
	OP_TRY(thin_stacks(*slice));
	/* Many samples now have equal keys, and many stacks have no samples. */
	op_slice_seal(*slice);
	OP_TRY(op_slice_merge(thinned, *slice, NULL, NULL));
	op_slice_free(*slice);
	*slice = op_steal(thinned);
	return NULL;
}
