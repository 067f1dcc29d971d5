// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/stale.h"

#include "pp/profile/apportion.h"
#include "pp/symbols/guest.h"

#define ROUND_TO_NEAREST (UINT32_C(1) << 31)

/* A sample, and what it must have in common with its guides. */
struct entry {
	struct op_sample sample;
	uint32_t position; /* in the slice */
	uint32_t image;	   /* of its function; OP_NONE where any function will do */
	uint64_t function; /* where that begins */
};

struct entries {
	struct entry *items;
	size_t count, capacity;
};

struct sharing {
	struct op_slice *slice;
	struct entries unplaced, guides; /* the kernel's guides twice: with and without function */
	OP_VEC(struct op_sample) out;
	OP_VEC(uint32_t) origins; /* by sample of @out */
};

static void sharing_free(struct sharing *sharing)
{
	op_vec_free(&sharing->unplaced);
	op_vec_free(&sharing->guides);
	op_vec_free(&sharing->out);
	op_vec_free(&sharing->origins);
}

static bool give_out(struct sharing *sharing, struct op_sample sample, uint32_t origin)
{
	return op_vec_push(&sharing->out, sample) && op_vec_push(&sharing->origins, origin);
}

static bool has_process(const struct op_sample_key *key)
{
	return key->comm != OP_NONE || key->application != OP_NONE;
}

bool op_guide_has_processes(const struct op_slice *slice)
{
	op_vec_each(sample, &slice->samples)
		if (slice->events.items[sample->key.event].guide && has_process(&sample->key))
			return true;
	return false;
}

bool op_sample_lacks_process(const struct op_slice *slice, const struct op_sample_key *key)
{
	return key->source == OP_SOURCE_XENOPROF && op_is_guest(slice, key->domain) &&
	       slice->events.items[key->event].unit == OP_UNIT_CYCLES && !has_process(key) &&
	       (key->mode == OP_MODE_USER || key->mode == OP_MODE_KERNEL) &&
	       !(key->flags & OP_SAMPLE_SHIM);
}

static int compare_context(const struct entry *a, const struct entry *b)
{
	return OP_COMPARE(a->sample.key.domain, b->sample.key.domain)
		       ?: OP_COMPARE(a->sample.key.mode, b->sample.key.mode)
		       ?: OP_COMPARE(a->image, b->image) ?: OP_COMPARE(a->function, b->function);
}

/* The samples of a pool are shared out as one. */
static int compare_pool(const struct entry *a, const struct entry *b)
{
	return compare_context(a, b)
		       ?: OP_COMPARE(a->sample.key.event, b->sample.key.event)
		       ?: OP_COMPARE(a->sample.key.cpu, b->sample.key.cpu);
}

/*
 * A program's samples are neighbours, and within it a function's. Pids and threads come last, as
 * only some outputs read them, and all must round alike.
 */
static int compare_entries(const void *left, const void *right, void *arg)
{
	const struct op_sample *x = &((const struct entry *)left)->sample;
	const struct op_sample *y = &((const struct entry *)right)->sample;
	const struct op_sample_key *a = &x->key, *b = &y->key;
	const struct op_slice *slice = arg;
	int order = compare_pool(left, right)
			    ?: OP_COMPARE(a->application, b->application)
			    ?: OP_COMPARE(a->comm, b->comm) ?: OP_COMPARE(a->cgroup, b->cgroup);

	if (!order && has_process(a)) {
		const struct op_frame *p = &slice->frames.items[op_sample_frame(slice, x)];
		const struct op_frame *q = &slice->frames.items[op_sample_frame(slice, y)];

		order = OP_COMPARE(p->image, q->image) ?: OP_COMPARE(p->offset, q->offset);
	}
	return order ?: OP_COMPARE(a->stack, b->stack) ?: OP_COMPARE(a->flags, b->flags)
		     ?: OP_COMPARE(a->tgid, b->tgid) ?: OP_COMPARE(a->thread, b->thread)
		     ?: OP_COMPARE(a->tid, b->tid);
}

/* Makes @key, a copy of the measured one, the estimate that @guide stands for. */
static struct op_error *follow(struct op_slice *slice, struct op_sample_key *key, bool keeps_frame,
			       const struct op_sample_key *guide)
{
	uint8_t estimated = OP_SAMPLE_ESTIMATED | (guide->flags & OP_SAMPLE_TRUNCATED);

	if (!keeps_frame) {
		key->stack = guide->stack;
		key->flags = estimated;
	} else if (!has_process(guide)) {
		return NULL;
	} else if (slice->stacks.items[key->stack].caller != OP_NONE) {
		key->flags |= OP_SAMPLE_ESTIMATED | OP_SAMPLE_TRUE_FRAME;
	} else {
		key->stack = op_slice_stack(slice, slice->stacks.items[guide->stack].caller,
					    slice->stacks.items[key->stack].frame);
		OP_TRY_ALLOC(key->stack != OP_NONE);
		key->flags = estimated | OP_SAMPLE_TRUE_FRAME;
	}
	key->application = guide->application;
	key->comm = guide->comm;
	key->cgroup = guide->cgroup;
	key->tgid = guide->tgid;
	key->thread = guide->thread;
	key->tid = guide->tid;
	return NULL;
}

/* Takes the @portions, which add up to the samples of @pool, from those samples in turn. */
static struct op_error *deal(struct sharing *sharing, struct entries pool, struct entries guides,
			     struct op_portion *portions)
{
	size_t at = 0;

	op_vec_each(entry, &pool) {
		const bool keeps_frame = entry->image != OP_NONE;

		for (struct op_sample *rest = &entry->sample; rest->count && at < guides.count;) {
			struct op_sample part = { rest->key,
						  OP_MIN(rest->count, portions[at].count), 0 };

			if (!part.count) {
				at++;
				continue;
			}
			OP_TRY(follow(sharing->slice, &part.key, keeps_frame,
				      &guides.items[at].sample.key));
			/* Taken from what is left, so that the weights keep their total too. */
			part.weight = (unsigned __int128)rest->weight * part.count / rest->count;
			rest->weight -= part.weight;
			rest->count -= part.count;
			portions[at].count -= part.count;
			OP_TRY_ALLOC(give_out(sharing, part,
					      keeps_frame ? entry->position
							  : guides.items[at].position));
		}
	}
	return NULL;
}

static struct op_error *share(struct sharing *sharing, struct entries pool, struct entries guides)
{
	const struct entry *first = pool.items;
	op_autofree struct op_portion *portions = calloc(guides.count + 1, sizeof(*portions));
	bool tells_processes = false;
	uint64_t count = 0;

	OP_TRY_ALLOC(portions);
	for (size_t i = 0; i < guides.count; i++) {
		portions[i].claim = guides.items[i].sample.count;
		tells_processes |= has_process(&guides.items[i].sample.key);
	}
	op_vec_each(entry, &pool)
		count += entry->sample.count;

	if (tells_processes) {
		/* Many functions have a sample or two, which must not all go to one process. */
		uint32_t phase = first->image == OP_NONE
					 ? ROUND_TO_NEAREST
					 : op_hash(first->sample.key.cpu, first->function);

		op_apportion_in_order(portions, guides.count, count, phase);
	} else if (guides.count && first->sample.key.flags & OP_SAMPLE_STALE) {
		OP_TRY(op_apportion_by_remainder(portions, guides.count, count));
	} else {
		op_vec_each(entry, &pool)
			OP_TRY_ALLOC(give_out(sharing, entry->sample, entry->position));
		return NULL;
	}
	return deal(sharing, pool, guides, portions);
}

/* The run of the sorted @entries, from position *@at on, that @compare finds equal to @wanted. */
static struct entries run_of(const struct entries *entries, size_t *at, const struct entry *wanted,
			     int (*compare)(const struct entry *, const struct entry *))
{
	size_t count = 0;

	while (*at < entries->count && compare(&entries->items[*at], wanted) < 0)
		++*at;
	while (*at + count < entries->count && !compare(&entries->items[*at + count], wanted))
		count++;
	return (struct entries){ count ? &entries->items[*at] : NULL, count, 0 };
}

static struct entry in_any_function(const struct op_slice *slice, const struct op_sample *sample)
{
	return (struct entry){ *sample, sample - slice->samples.items, OP_NONE, 0 };
}

static struct entry in_its_function(const struct op_slice *slice, const struct op_sample *sample)
{
	const struct op_frame *frame = &slice->frames.items[op_sample_frame(slice, sample)];

	return (struct entry){ *sample, sample - slice->samples.items, frame->image,
			       frame->symbol == OP_NONE
				       ? frame->offset
				       : slice->symbols.items[frame->symbol].start };
}

static bool sort_in(struct sharing *sharing, const struct op_sample *sample)
{
	const struct op_slice *slice = sharing->slice;
	const struct op_sample_key *key = &sample->key;
	const struct op_event *event = &slice->events.items[key->event];
	bool in_kernel = key->mode == OP_MODE_KERNEL;

	if (event->guide)
		return op_vec_push(&sharing->guides, in_any_function(slice, sample)) &&
		       (!in_kernel ||
			op_vec_push(&sharing->guides, in_its_function(slice, sample)));
	if (key->flags & OP_SAMPLE_STALE && event->unit == OP_UNIT_CYCLES)
		return op_vec_push(&sharing->unplaced, in_any_function(slice, sample));
	if (op_sample_lacks_process(slice, key))
		return op_vec_push(&sharing->unplaced, in_kernel ? in_its_function(slice, sample)
								 : in_any_function(slice, sample));
	return give_out(sharing, *sample, sample - slice->samples.items);
}

struct op_error *op_stale_share(struct op_slice *slice, uint32_t **ret_origins)
{
	op_cleanup(sharing_free) struct sharing sharing = { .slice = slice };
	size_t next_guide = 0;

	op_vec_each(sample, &slice->samples)
		OP_TRY_ALLOC(!sample->count || sort_in(&sharing, sample));
	op_vec_sort_with(&sharing.unplaced, compare_entries, slice);
	op_vec_sort_with(&sharing.guides, compare_entries, slice);
	for (size_t at = 0; at < sharing.unplaced.count;) {
		const struct entry *first = &sharing.unplaced.items[at];
		struct entries pool = run_of(&sharing.unplaced, &at, first, compare_pool);

		OP_TRY(share(&sharing, pool,
			     run_of(&sharing.guides, &next_guide, first, compare_context)));
		at += pool.count;
	}

	free(slice->samples.items);
	slice->samples.items = op_steal(sharing.out.items);
	slice->samples.count = sharing.out.count;
	slice->samples.capacity = sharing.out.capacity;
	op_index_free(&slice->sample_index);
	if (ret_origins)
		*ret_origins = op_steal(sharing.origins.items);
	return NULL;
}
