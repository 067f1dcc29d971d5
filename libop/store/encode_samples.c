// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Samples are written in three steps, so that a reader can stop at the detail that it needs: totals
 * for each stack, program and circumstance; how those divide among the program's threads; and how
 * each thread's part divides among the seconds.
 */
#include "libop/store/encode_samples.h"

#include "libop/store/encode_seconds.h"

static bool share_total(const struct op_sample_layout *layout, uint32_t a, uint32_t b)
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
static void add_total(struct totals *totals, const struct op_sample_layout *layout, uint32_t sample,
		      const op_parts *by_thread)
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

static struct op_part part_of_thread(const struct op_sample_layout *layout, uint32_t id)
{
	const struct op_sample *sample = &layout->slice->samples.items[id];

	return (struct op_part){ thread_of(layout, id)->place, sample->count, sample->weight };
}

static struct op_error *find_totals(const struct op_sample_layout *layout, struct totals *totals)
{
	const size_t count = layout->slice->samples.count;
	op_autovec op_parts by_thread = { 0 };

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

static struct op_error *put_programs(struct op_encoder *encoder,
				     const struct op_sample_layout *layout)
{
	put(encoder, layout->nr_threads.count);
	op_vec_each(ranked, &layout->threads) {
		const struct op_program_row *program = &ranked->thread.program;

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

static struct op_error *put_circumstances(struct op_encoder *encoder,
					  const struct op_sample_layout *layout)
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

static struct op_error *put_threads(struct op_encoder *encoder,
				    const struct op_sample_layout *layout,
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

struct op_error *op_encode_samples(struct op_encoder *encoder)
{
	op_cleanup(
		op_sample_layout_free) struct op_sample_layout layout = { .slice = encoder->slice };
	op_cleanup(totals_free) struct totals totals = { 0 };

	OP_TRY(op_sample_layout_make(&layout, encoder));
	OP_TRY(find_totals(&layout, &totals));
	OP_TRY(put_programs(encoder, &layout));
	OP_TRY(put_circumstances(encoder, &layout));
	OP_TRY(put_totals(encoder, &totals));
	OP_TRY(put_threads(encoder, &layout, &totals));
	return op_encode_seconds(encoder, &layout);
}
