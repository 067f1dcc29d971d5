// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Samples are written in three steps, so that a reader can stop at the detail that it needs: totals
 * for each stack, program and circumstance; how those divide among the program's threads; and how
 * each thread's part divides among the seconds.
 */
#include "libop/store/encode_samples.h"

#include "libop/store/splits.h"

/* These three hash as bytes, and hold positions as they are stored. */
struct program {
	uint32_t domain, application, comm, cgroup, serves;
};

struct thread {
	struct program program;
	uint32_t tgid, tid, name;
};

struct circumstance {
	uint32_t event, source, mode, flags, labels, cpu;
};

struct ranked_thread {
	struct thread thread;
	uint32_t id;	  /* its position before sorting */
	uint32_t program; /* the stored position of that */
	uint32_t place;	  /* among the program's threads */
	uint32_t first_second, last_second;
};

struct layout {
	const struct op_slice *slice;
	OP_VEC(struct ranked_thread) threads; /* by program, then by pid */
	OP_VEC(uint32_t) nr_threads;	      /* by program */
	OP_VEC(struct circumstance) circumstances;
	struct op_index thread_index, circumstance_index;
	uint32_t *stack, *thread, *circumstance; /* by sample, as they are stored */
	uint32_t *order;			 /* the samples, as they are stored */
	OP_VEC(uint32_t) totals;		 /* the first sample of each */
	struct op_splits by_thread, by_second;	 /* of each total, and of each sample */
};

static void layout_free(struct layout *layout)
{
	op_vec_free(&layout->threads);
	op_vec_free(&layout->nr_threads);
	op_vec_free(&layout->circumstances);
	op_index_free(&layout->thread_index);
	op_index_free(&layout->circumstance_index);
	free(layout->stack);
	free(layout->thread);
	free(layout->circumstance);
	free(layout->order);
	op_vec_free(&layout->totals);
	op_splits_free(&layout->by_thread);
	op_splits_free(&layout->by_second);
}

static uint32_t find_thread(struct layout *layout, const struct op_encoder *encoder,
			    const struct op_sample_key *key)
{
	const uint32_t *strings = encoder->string_rank;
	const struct thread thread = { { key->domain, key->application, rank_of(strings, key->comm),
					 rank_of(strings, key->cgroup), key->serves },
				       key->tgid,
				       key->tid,
				       rank_of(strings, key->thread) };
	uint64_t hash = op_hash_bytes(0, &thread, sizeof(thread));
	uint32_t next = layout->threads.count;

	op_index_each(id, &layout->thread_index, hash)
		if (!memcmp(&layout->threads.items[id].thread, &thread, sizeof(thread)))
			return id;
	if (!op_vec_push(&layout->threads,
			 (struct ranked_thread){ thread, next, .first_second = UINT32_MAX }))
		return OP_NONE;
	return op_index_add(&layout->thread_index, hash, next) ? next : OP_NONE;
}

static uint32_t find_circumstance(struct layout *layout, const struct op_encoder *encoder,
				  const struct op_sample_key *key)
{
	const struct circumstance circumstance = { key->event,	encoder->source_rank[key->source],
						   key->mode,	key->flags,
						   key->labels, key->cpu };
	uint64_t hash = op_hash_bytes(0, &circumstance, sizeof(circumstance));
	uint32_t next = layout->circumstances.count;

	op_index_each(id, &layout->circumstance_index, hash)
		if (!memcmp(&layout->circumstances.items[id], &circumstance, sizeof(circumstance)))
			return id;
	if (!op_vec_push(&layout->circumstances, circumstance))
		return OP_NONE;
	return op_index_add(&layout->circumstance_index, hash, next) ? next : OP_NONE;
}

static int compare_programs(const struct program *a, const struct program *b)
{
	return OP_COMPARE(a->domain, b->domain) ?: OP_COMPARE(a->application, b->application) ?: OP_COMPARE(a->comm, b->comm) ?: OP_COMPARE(a->cgroup, b->cgroup) ?: OP_COMPARE(a->serves, b->serves);
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	return compare_programs(&a->program, &b->program) ?: OP_COMPARE(a->tgid, b->tgid) ?: OP_COMPARE(a->tid, b->tid) ?: OP_COMPARE(a->name, b->name);
}

static struct op_error *rank_threads(struct layout *layout)
{
	op_autofree uint32_t *rank = op_new_positions(layout->threads.count);

	OP_TRY_ALLOC(rank);
	op_vec_sort(&layout->threads, compare_threads);
	op_vec_each(ranked, &layout->threads) {
		if (ranked == layout->threads.items ||
		    compare_programs(&ranked[-1].thread.program, &ranked->thread.program))
			OP_TRY_ALLOC(op_vec_push(&layout->nr_threads, 0));
		ranked->program = layout->nr_threads.count - 1;
		ranked->place = layout->nr_threads.items[ranked->program]++;
		rank[ranked->id] = ranked - layout->threads.items;
	}
	for (size_t id = 0; id < layout->slice->samples.count; id++)
		layout->thread[id] = rank[layout->thread[id]];
	return NULL;
}

/* By stack, then circumstance, then thread. */
static struct op_error *order_samples(struct layout *layout, const struct op_encoder *encoder)
{
	const struct op_slice *slice = layout->slice;
	size_t count = slice->samples.count;

	layout->stack = op_new_positions(count);
	layout->thread = op_new_positions(count);
	layout->circumstance = op_new_positions(count);
	OP_TRY_ALLOC(layout->stack && layout->thread && layout->circumstance);
	for (size_t id = 0; id < count; id++) {
		const struct op_sample_key *key = &slice->samples.items[id].key;

		layout->stack[id] = encoder->stack_rank[key->stack];
		layout->thread[id] = find_thread(layout, encoder, key);
		layout->circumstance[id] = find_circumstance(layout, encoder, key);
		OP_TRY_ALLOC(layout->thread[id] != OP_NONE && layout->circumstance[id] != OP_NONE);
	}
	OP_TRY(rank_threads(layout));

	op_autofree uint32_t *by_thread =
		op_order_by(NULL, count, layout->thread, layout->threads.count);
	op_autofree uint32_t *by_circumstance =
		by_thread ? op_order_by(by_thread, count, layout->circumstance,
					layout->circumstances.count)
			  : NULL;

	OP_TRY_ALLOC(by_circumstance);
	OP_TRY_ALLOC(layout->order = op_order_by(by_circumstance, count, layout->stack,
						 slice->stacks.count));
	return NULL;
}

static struct ranked_thread *thread_of(const struct layout *layout, uint32_t sample)
{
	return &layout->threads.items[layout->thread[sample]];
}

static uint64_t period_of(const struct layout *layout, uint32_t sample)
{
	return layout->slice->events.items[layout->slice->samples.items[sample].key.event].count;
}

static bool share_total(const struct layout *layout, uint32_t a, uint32_t b)
{
	/* A slice that was decoded may hold one key twice, and a thread is in a total only once. */
	return layout->stack[a] == layout->stack[b] &&
	       layout->circumstance[a] == layout->circumstance[b] &&
	       thread_of(layout, a)->program == thread_of(layout, b)->program &&
	       layout->thread[a] != layout->thread[b];
}

static struct op_error *split_by_thread(struct layout *layout)
{
	struct op_splits *splits = &layout->by_thread;

	for (size_t i = 0; i < layout->slice->samples.count; i++) {
		uint32_t id = layout->order[i];
		const struct op_sample *sample = &layout->slice->samples.items[id];
		const struct ranked_thread *thread = thread_of(layout, id);

		if (!i || !share_total(layout, layout->order[i - 1], id)) {
			const struct op_whole whole = {
				.period = period_of(layout, id),
				.nr_places = layout->nr_threads.items[thread->program]
			};

			OP_TRY_ALLOC(op_vec_push(&layout->totals, id) &&
				     op_vec_push(&splits->list, (struct op_split){ whole, 0 }));
		}

		struct op_split *total = &splits->list.items[splits->list.count - 1];

		total->whole.count += sample->count;
		total->whole.weight += sample->weight;
		total->nr_parts++;
		OP_TRY_ALLOC(
			op_vec_push(&splits->parts, (struct op_part){ thread->place, sample->count,
								      sample->weight }));
	}
	return NULL;
}

/* Adds @part to those of @split, which are the last of @splits. Parts come nearly in order. */
static bool add_part(struct op_splits *splits, struct op_split *split, struct op_part part)
{
	if (!op_vec_reserve(&splits->parts, splits->parts.count + 1))
		return false;

	struct op_part *end = splits->parts.items + splits->parts.count, *at = end;
	const struct op_part *first = end - split->nr_parts;

	while (at > first && at[-1].place > part.place)
		at--;
	if (at > first && at[-1].place == part.place) {
		at[-1].count += part.count;
		at[-1].weight += part.weight;
		return true;
	}
	memmove(at + 1, at, (end - at) * sizeof(*at));
	*at = part;
	split->nr_parts++;
	splits->parts.count++;
	return true;
}

/* The positions of the ticks, in the stored order of their samples. NULL when out of memory. */
static uint32_t *order_ticks(const struct layout *layout)
{
	const struct op_slice *slice = layout->slice;
	op_autofree uint32_t *rank = op_new_positions(slice->samples.count);
	op_autofree uint32_t *keys = op_new_positions(slice->ticks.count);

	if (!rank || !keys)
		return NULL;
	for (size_t i = 0; i < slice->samples.count; i++)
		rank[layout->order[i]] = i;
	for (size_t i = 0; i < slice->ticks.count; i++)
		keys[i] = rank[slice->ticks.items[i].sample];
	return op_order_by(NULL, slice->ticks.count, keys, slice->samples.count);
}

/* Leaves seconds since the epoch as the places, and tells each thread its first and last. */
static struct op_error *gather_seconds(struct layout *layout)
{
	const struct op_slice *slice = layout->slice;
	const uint32_t first = op_second_of(slice->start_ns);
	const uint32_t last = op_last_second(slice->start_ns, slice->end_ns);
	const uint32_t middle = op_second_of(op_midpoint(slice->start_ns, slice->end_ns));
	op_autofree uint32_t *ticks = order_ticks(layout);
	struct op_splits *splits = &layout->by_second;

	OP_TRY_ALLOC(ticks);
	for (size_t i = 0, next = 0; i < slice->samples.count; i++) {
		uint32_t id = layout->order[i];
		const struct op_sample *sample = &slice->samples.items[id];
		struct op_split split = { .whole = { sample->count, sample->weight,
						     period_of(layout, id), 0 } };
		struct op_part untimed = { middle, sample->count, sample->weight };
		struct ranked_thread *thread = thread_of(layout, id);

		for (; next < slice->ticks.count && slice->ticks.items[ticks[next]].sample == id;
		     next++) {
			const struct op_tick *tick = &slice->ticks.items[ticks[next]];
			const struct op_part part = { OP_MIN(OP_MAX(tick->second, first), last),
						      tick->count, tick->weight };

			OP_TRY_ALLOC(add_part(splits, &split, part));
			untimed.count -= part.count;
			untimed.weight -= part.weight;
		}
		if (untimed.count || untimed.weight || !split.nr_parts)
			OP_TRY_ALLOC(add_part(splits, &split, untimed));
		OP_TRY_ALLOC(op_vec_push(&splits->list, split));

		const struct op_part *end = splits->parts.items + splits->parts.count;

		thread->first_second = OP_MIN(thread->first_second, (end - split.nr_parts)->place);
		thread->last_second = OP_MAX(thread->last_second, end[-1].place);
	}
	return NULL;
}

/* A sample's places are the seconds of its thread, which for a short-lived one are few. */
static struct op_error *split_by_second(struct layout *layout)
{
	OP_TRY(gather_seconds(layout));

	struct op_splits *splits = &layout->by_second;
	struct op_part *part = splits->parts.items;

	op_vec_each(split, &splits->list) {
		const struct ranked_thread *thread =
			thread_of(layout, layout->order[split - splits->list.items]);

		split->whole.nr_places = thread->last_second - thread->first_second + 1;
		for (uint32_t i = 0; i < split->nr_parts; i++)
			part++->place -= thread->first_second;
	}
	return NULL;
}

static struct op_error *put_programs(struct op_encoder *encoder, const struct layout *layout)
{
	put(encoder, layout->nr_threads.count);
	op_vec_each(ranked, &layout->threads) {
		const struct program *program = &ranked->thread.program;

		if (ranked->place)
			continue;
		put(encoder, program->domain);
		put_optional(encoder, program->application);
		put_optional(encoder, program->comm);
		put_optional(encoder, program->cgroup);
		put_optional(encoder, program->serves);
	}
	return op_encoder_end_section(encoder, OP_SECTION_PROGRAMS);
}

static struct op_error *put_circumstances(struct op_encoder *encoder, const struct layout *layout)
{
	put(encoder, layout->circumstances.count);
	op_vec_each(circumstance, &layout->circumstances) {
		put(encoder, circumstance->event);
		put(encoder, circumstance->source);
		put(encoder, circumstance->mode);
		put(encoder, circumstance->flags);
		put_optional(encoder, circumstance->labels);
		put_optional(encoder, circumstance->cpu);
	}
	return op_encoder_end_section(encoder, OP_SECTION_CIRCUMSTANCES);
}

static struct op_error *put_totals(struct op_encoder *encoder, const struct layout *layout)
{
	uint32_t stack = 0;

	put(encoder, layout->totals.count);
	op_vec_each(sample, &layout->totals) {
		put(encoder, layout->stack[*sample] - stack);
		stack = layout->stack[*sample];
	}
	op_vec_each(sample, &layout->totals)
		put(encoder, thread_of(layout, *sample)->program);
	op_vec_each(sample, &layout->totals)
		put(encoder, layout->circumstance[*sample]);
	op_vec_each(total, &layout->by_thread.list)
		put(encoder, total->whole.count);
	op_vec_each(total, &layout->by_thread.list)
		put(encoder,
		    op_fold_sign(total->whole.weight - total->whole.count * total->whole.period));
	return op_encoder_end_section(encoder, OP_SECTION_TOTALS);
}

/* Of two optional positions or ids, as they are stored. */
static void put_difference(struct op_encoder *encoder, uint32_t id, uint32_t base)
{
	put(encoder, op_fold_sign((uint64_t)(uint32_t)(id + 1) - (uint32_t)(base + 1)));
}

static struct op_error *put_threads(struct op_encoder *encoder, const struct layout *layout)
{
	uint32_t tgid = OP_NONE, tid = OP_NONE, program = 0;

	put(encoder, layout->threads.count);
	op_vec_each(ranked, &layout->threads) {
		put(encoder, ranked->program - program);
		program = ranked->program;
	}
	op_vec_each(ranked, &layout->threads) {
		put_difference(encoder, ranked->thread.tgid, tgid);
		tgid = ranked->thread.tgid;
	}
	op_vec_each(ranked, &layout->threads) {
		put_difference(encoder, ranked->thread.tid, tid);
		tid = ranked->thread.tid;
	}
	op_vec_each(ranked, &layout->threads)
		put_difference(encoder, ranked->thread.name, ranked->thread.program.comm);
	OP_TRY(op_splits_put(&layout->by_thread, &encoder->section));
	return op_encoder_end_section(encoder, OP_SECTION_THREADS);
}

static struct op_error *put_seconds(struct op_encoder *encoder, const struct layout *layout)
{
	op_vec_each(ranked, &layout->threads)
		put(encoder, ranked->first_second - op_second_of(layout->slice->start_ns));
	op_vec_each(ranked, &layout->threads)
		put(encoder, ranked->last_second - ranked->first_second);
	OP_TRY(op_splits_put(&layout->by_second, &encoder->section));
	return op_encoder_end_section(encoder, OP_SECTION_SECONDS);
}

struct op_error *op_encode_samples(struct op_encoder *encoder)
{
	op_cleanup(layout_free) struct layout layout = { .slice = encoder->slice };

	OP_TRY(order_samples(&layout, encoder));
	OP_TRY(split_by_thread(&layout));
	OP_TRY(split_by_second(&layout));
	OP_TRY(put_programs(encoder, &layout));
	OP_TRY(put_circumstances(encoder, &layout));
	OP_TRY(put_totals(encoder, &layout));
	OP_TRY(put_threads(encoder, &layout));
	return put_seconds(encoder, &layout);
}
