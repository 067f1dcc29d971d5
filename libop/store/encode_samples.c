// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Samples are written in three steps, so that a reader can stop at the detail that it needs: totals
 * for each stack, program and circumstance; how those divide among the program's threads; and how
 * each thread's part divides among the seconds.
 */
#include "libop/store/encode_samples.h"

#include "libop/store/splits.h"

/* How many samples ahead of the one in hand the CPU is asked to fetch. */
#define LEAD 12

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

typedef OP_VEC(struct op_part) parts;

struct layout {
	const struct op_slice *slice;
	OP_VEC(struct ranked_thread) threads; /* by program, then by pid */
	OP_VEC(uint32_t) nr_threads;	      /* by program */
	OP_VEC(struct circumstance) circumstances;
	struct op_index thread_index, circumstance_index;
	uint32_t *stack, *thread, *circumstance; /* by sample, as they are stored */
	uint32_t *order;			 /* the samples, as they are stored */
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
}

/* Here and below `id < next` always holds. It shows clang-tidy that an empty vector is not read. */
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
		if (id < next &&
		    !memcmp(&layout->threads.items[id].thread, &thread, sizeof(thread)))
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
		if (id < next &&
		    !memcmp(&layout->circumstances.items[id], &circumstance, sizeof(circumstance)))
			return id;
	if (!op_vec_push(&layout->circumstances, circumstance))
		return OP_NONE;
	return op_index_add(&layout->circumstance_index, hash, next) ? next : OP_NONE;
}

static int compare_programs(const struct program *a, const struct program *b)
{
	int order = OP_COMPARE(a->domain, b->domain) ?: OP_COMPARE(a->application, b->application);

	order = order ?: OP_COMPARE(a->comm, b->comm) ?: OP_COMPARE(a->cgroup, b->cgroup);
	return order ?: OP_COMPARE(a->serves, b->serves);
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;
	int order = compare_programs(&a->program, &b->program) ?: OP_COMPARE(a->tgid, b->tgid);

	return order ?: OP_COMPARE(a->tid, b->tid) ?: OP_COMPARE(a->name, b->name);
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

/* For a walk in the stored order that has come to place @i. Returns the sample, or OP_NONE. */
static uint32_t prefetch_sample(const struct layout *layout, size_t i)
{
	if (i + LEAD >= layout->slice->samples.count)
		return OP_NONE;

	const uint32_t id = layout->order[i + LEAD];

	op_prefetch(&layout->slice->samples.items[id].key.event);
	op_prefetch(&layout->slice->samples.items[id].weight);
	op_prefetch(&layout->thread[id]);
	return id;
}

static bool share_total(const struct layout *layout, uint32_t a, uint32_t b)
{
	/* A slice that was decoded may hold one key twice, and a thread is in a total only once. */
	return layout->stack[a] == layout->stack[b] &&
	       layout->circumstance[a] == layout->circumstance[b] &&
	       thread_of(layout, a)->program == thread_of(layout, b)->program &&
	       layout->thread[a] != layout->thread[b];
}

/* The columns of the totals. A slice has too many totals to hold them in any longer form. */
enum total_column {
	STACKS,
	PROGRAMS,
	CIRCUMSTANCES,
	COUNTS,
	WEIGHTS,
	NR_TOTAL_COLUMNS
};

struct totals {
	struct op_buffer columns[NR_TOTAL_COLUMNS];
	uint32_t count, last_stack;
	struct op_split_writer by_thread;
};

static void totals_free(struct totals *totals)
{
	for (int i = 0; i < NR_TOTAL_COLUMNS; i++)
		op_buffer_free(&totals->columns[i]);
	op_split_writer_free(&totals->by_thread);
}

/* The total that @sample is among, from its parts @by_thread. */
static void add_total(struct totals *totals, const struct layout *layout, uint32_t sample,
		      const parts *by_thread)
{
	uint32_t program = thread_of(layout, sample)->program;
	struct op_whole whole = { 0, 0, period_of(layout, sample),
				  layout->nr_threads.items[program] };

	op_vec_each(part, by_thread) {
		whole.count += part->count;
		whole.weight += part->weight;
	}

	const uint64_t row[NR_TOTAL_COLUMNS] = {
		[STACKS] = layout->stack[sample] - totals->last_stack,
		[PROGRAMS] = program,
		[CIRCUMSTANCES] = layout->circumstance[sample],
		[COUNTS] = whole.count,
		[WEIGHTS] = op_fold_sign(whole.weight - whole.count * whole.period),
	};

	for (int i = 0; i < NR_TOTAL_COLUMNS; i++)
		op_buffer_put_varint(&totals->columns[i], row[i]);
	totals->count++;
	totals->last_stack = layout->stack[sample];
	op_split_put(&totals->by_thread, (struct op_split){ whole, by_thread->count },
		     by_thread->items);
}

static struct op_part part_of_thread(const struct layout *layout, uint32_t id)
{
	const struct op_sample *sample = &layout->slice->samples.items[id];

	return (struct op_part){ thread_of(layout, id)->place, sample->count, sample->weight };
}

static struct op_error *find_totals(const struct layout *layout, struct totals *totals)
{
	const size_t count = layout->slice->samples.count;
	op_autovec parts by_thread = { 0 };

	for (size_t id = 0; id < count; id++) {
		struct op_part part = part_of_thread(layout, id);

		op_split_preview(&totals->by_thread, &part, period_of(layout, id));
	}
	for (size_t i = 0; i < count; i++) {
		const uint32_t id = layout->order[i], ahead = prefetch_sample(layout, i);

		if (ahead != OP_NONE) {
			op_prefetch(&layout->stack[ahead]);
			op_prefetch(&layout->circumstance[ahead]);
		}
		OP_TRY_ALLOC(op_vec_push(&by_thread, part_of_thread(layout, id)));
		if (i + 1 < count && share_total(layout, id, layout->order[i + 1]))
			continue;
		add_total(totals, layout, id, &by_thread);
		by_thread.count = 0;
	}
	return NULL;
}

/* Keeps @all in the order of their places, with one for each. Parts come nearly in that order. */
static bool add_part(parts *all, struct op_part part)
{
	if (!op_vec_reserve(all, all->count + 1) || !all->items)
		return false;

	struct op_part *end = all->items + all->count, *at = end;

	while (at > all->items && at[-1].place > part.place)
		at--;
	if (at > all->items && at[-1].place == part.place) {
		at[-1].count += part.count;
		at[-1].weight += part.weight;
		return true;
	}
	memmove(at + 1, at, (end - at) * sizeof(*at));
	*at = part;
	all->count++;
	return true;
}

/* A list of each sample's ticks. */
struct seconds {
	uint32_t *first_tick;	      /* by sample */
	uint32_t *next_tick;	      /* by tick */
	uint32_t first, middle, last; /* of the slice */
	parts of_sample;
	struct op_split_writer writer;
};

static void seconds_free(struct seconds *seconds)
{
	free(seconds->first_tick);
	free(seconds->next_tick);
	op_vec_free(&seconds->of_sample);
	op_split_writer_free(&seconds->writer);
}

static struct op_error *link_ticks(const struct op_slice *slice, struct seconds *seconds)
{
	seconds->first = op_second_of(slice->start_ns);
	seconds->middle = op_second_of(op_midpoint(slice->start_ns, slice->end_ns));
	seconds->last = op_last_second(slice->start_ns, slice->end_ns);
	seconds->first_tick = op_new_positions(slice->samples.count);
	seconds->next_tick = op_new_positions(slice->ticks.count);
	OP_TRY_ALLOC(seconds->first_tick && seconds->next_tick);
	for (size_t i = slice->ticks.count; i--;) {
		uint32_t *first = &seconds->first_tick[slice->ticks.items[i].sample];

		seconds->next_tick[i] = *first;
		*first = i;
	}
	return NULL;
}

/* Fills @seconds->of_sample with at least one part. Their places are seconds since the epoch. */
static bool gather_seconds(const struct op_slice *slice, uint32_t id, struct seconds *seconds)
{
	const struct op_sample *sample = &slice->samples.items[id];
	struct op_part untimed = { seconds->middle, sample->count, sample->weight };

	seconds->of_sample.count = 0;
	for (uint32_t i = seconds->first_tick[id]; i != OP_NONE; i = seconds->next_tick[i]) {
		const struct op_tick *tick = &slice->ticks.items[i];
		uint32_t second = OP_MIN(OP_MAX(tick->second, seconds->first), seconds->last);

		if (!add_part(&seconds->of_sample,
			      (struct op_part){ second, tick->count, tick->weight }))
			return false;
		untimed.count -= tick->count;
		untimed.weight -= tick->weight;
	}
	return (!untimed.count && !untimed.weight && seconds->of_sample.count) ||
	       add_part(&seconds->of_sample, untimed);
}

/* Tells each thread its first and its last second. */
static struct op_error *preview_seconds(const struct layout *layout, struct seconds *seconds)
{
	for (size_t id = 0; id < layout->slice->samples.count; id++) {
		struct ranked_thread *thread = thread_of(layout, id);

		OP_TRY_ALLOC(gather_seconds(layout->slice, id, seconds));
		op_vec_each(part, &seconds->of_sample) {
			thread->first_second = OP_MIN(thread->first_second, part->place);
			thread->last_second = OP_MAX(thread->last_second, part->place);
			op_split_preview(&seconds->writer, part, period_of(layout, id));
		}
	}
	return NULL;
}

static void prefetch_ticks(const struct layout *layout, const struct seconds *seconds, size_t i)
{
	const uint32_t ahead = prefetch_sample(layout, i);

	if (ahead == OP_NONE)
		return;
	op_prefetch(&seconds->first_tick[ahead]);

	const uint32_t tick = seconds->first_tick[layout->order[i + LEAD / 2]];

	if (tick == OP_NONE)
		return;
	op_prefetch(&layout->slice->ticks.items[tick]);
	op_prefetch(&seconds->next_tick[tick]);
}

/* A sample's places are the seconds of its thread, which for a short-lived one are few. */
static struct op_error *split_by_second(const struct layout *layout, struct seconds *seconds)
{
	for (size_t i = 0; i < layout->slice->samples.count; i++) {
		uint32_t id = layout->order[i];
		const struct op_sample *sample = &layout->slice->samples.items[id];
		const struct ranked_thread *thread = thread_of(layout, id);
		const struct op_whole whole = { sample->count, sample->weight,
						period_of(layout, id),
						thread->last_second - thread->first_second + 1 };

		prefetch_ticks(layout, seconds, i);
		OP_TRY_ALLOC(gather_seconds(layout->slice, id, seconds));
		op_vec_each(part, &seconds->of_sample)
			part->place -= thread->first_second;
		op_split_put(&seconds->writer, (struct op_split){ whole, seconds->of_sample.count },
			     seconds->of_sample.items);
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

static struct op_error *put_totals(struct op_encoder *encoder, const struct totals *totals)
{
	put(encoder, totals->count);
	for (int i = 0; i < NR_TOTAL_COLUMNS; i++) {
		OP_TRY(op_buffer_check(&totals->columns[i]));
		op_buffer_put(&encoder->section, totals->columns[i].data, totals->columns[i].size);
	}
	return op_encoder_end_section(encoder, OP_SECTION_TOTALS);
}

/* Of two optional positions or ids, as they are stored. */
static void put_difference(struct op_encoder *encoder, uint32_t id, uint32_t base)
{
	put(encoder, op_fold_sign((uint64_t)(uint32_t)(id + 1) - (uint32_t)(base + 1)));
}

static struct op_error *put_threads(struct op_encoder *encoder, const struct layout *layout,
				    const struct totals *totals)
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
	OP_TRY(op_split_writer_finish(&totals->by_thread, &encoder->section));
	return op_encoder_end_section(encoder, OP_SECTION_THREADS);
}

static struct op_error *put_seconds(struct op_encoder *encoder, const struct layout *layout)
{
	op_cleanup(seconds_free) struct seconds seconds = { 0 };

	OP_TRY(link_ticks(layout->slice, &seconds));
	OP_TRY(preview_seconds(layout, &seconds));
	OP_TRY(split_by_second(layout, &seconds));
	op_vec_each(ranked, &layout->threads)
		put(encoder, ranked->first_second - op_second_of(layout->slice->start_ns));
	op_vec_each(ranked, &layout->threads)
		put(encoder, ranked->last_second - ranked->first_second);
	OP_TRY(op_split_writer_finish(&seconds.writer, &encoder->section));
	return op_encoder_end_section(encoder, OP_SECTION_SECONDS);
}

struct op_error *op_encode_samples(struct op_encoder *encoder)
{
	op_cleanup(layout_free) struct layout layout = { .slice = encoder->slice };
	op_cleanup(totals_free) struct totals totals = { 0 };

	OP_TRY(order_samples(&layout, encoder));
	OP_TRY(find_totals(&layout, &totals));
	OP_TRY(put_programs(encoder, &layout));
	OP_TRY(put_circumstances(encoder, &layout));
	OP_TRY(put_totals(encoder, &totals));
	OP_TRY(put_threads(encoder, &layout, &totals));
	return put_seconds(encoder, &layout);
}
