// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/decode_samples.h"

#include "libop/store/splits.h"

#define MAX_TICKS (1 << 24)

#define GET_COLUMN(field, value)             \
	op_vec_each(sample, &slice->samples) \
	sample->field = (value)

static void get_stack_column(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;
	uint64_t stack = 0;

	GET_COLUMN(key.stack, stack = below(decoder, stack + get(decoder), slice->stacks.count));
}

static void get_amount_columns(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;

	GET_COLUMN(count, get(decoder));
	if (!decoder->in.failed)
		GET_COLUMN(weight,
			   op_unfold_sign(get(decoder)) +
				   sample->count * slice->events.items[sample->key.event].count);
}

void op_decode_old_samples(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;

	GET_TABLE(decoder, &slice->samples, 15, OP_MAX_ROWS);
	get_stack_column(decoder);
	GET_COLUMN(key.domain, get_below(decoder, slice->domains.count));
	GET_COLUMN(key.application, get_optional(decoder, slice->images.count));
	GET_COLUMN(key.comm, string_at(decoder, get(decoder)));
	GET_COLUMN(key.cgroup, string_at(decoder, get(decoder)));
	GET_COLUMN(key.serves, get_optional(decoder, slice->domains.count));
	GET_COLUMN(key.tgid, get_optional(decoder, OP_NONE));
	GET_COLUMN(key.tid, get_optional(decoder, OP_NONE));
	GET_COLUMN(key.cpu, get_optional(decoder, OP_NONE));
	GET_COLUMN(key.event, get_below(decoder, slice->events.count));
	GET_COLUMN(key.source, GET_ITEM(decoder, &decoder->sources));
	GET_COLUMN(key.mode, get_below(decoder, OP_MODE_UNKNOWN));
	GET_COLUMN(key.flags, get_below(decoder, UINT8_MAX + 1));
	op_vec_each(sample, &slice->samples) {
		if (sample->key.flags & OP_STORED_MODE_UNKNOWN)
			sample->key.mode = OP_MODE_UNKNOWN;
		sample->key.flags &= ~OP_STORED_MODE_UNKNOWN;
		sample->key.thread = sample->key.labels = OP_NONE;
	}
	get_amount_columns(decoder);
}

static bool is_sorted_and_short(const struct op_slice *slice, const struct op_label_set *set)
{
	const struct op_label_set *sets = slice->labels.items;
	unsigned size = 1;

	for (uint32_t id = set->others; id != OP_NONE; id = sets[id].others)
		size++;
	return size == 1 ||
	       (size <= OP_MAX_LABELS && strcmp(op_slice_text(slice, sets[set->others].key),
						op_slice_text(slice, set->key)) < 0);
}

void op_decode_labels(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;

	GET_TABLE(decoder, &slice->labels, 3, OP_MAX_WIDE_ROWS);
	op_vec_each(set, &slice->labels) {
		set->others = get_optional(decoder, set - slice->labels.items);
		set->key = GET_ITEM(decoder, &decoder->strings);
		set->value = GET_ITEM(decoder, &decoder->strings);
		if (decoder->in.failed || !is_sorted_and_short(slice, set))
			op_cursor_fail(&decoder->in);
	}
}

void op_decode_programs(struct op_decoder *decoder)
{
	const struct op_slice *slice = decoder->slice;

	GET_TABLE(decoder, &decoder->programs, 5, OP_MAX_ROWS);
	op_vec_each(program, &decoder->programs) {
		program->domain = get_below(decoder, slice->domains.count);
		program->application = get_optional(decoder, slice->images.count);
		program->stored_comm = get_below(decoder, decoder->strings.count + 1);
		program->comm = string_at(decoder, program->stored_comm);
		program->cgroup = string_at(decoder, get(decoder));
		program->serves = get_optional(decoder, slice->domains.count);
	}
}

void op_decode_circumstances(struct op_decoder *decoder)
{
	const struct op_slice *slice = decoder->slice;

	GET_TABLE(decoder, &decoder->circumstances, 6, OP_MAX_ROWS);
	op_vec_each(circumstance, &decoder->circumstances) {
		circumstance->event = get_below(decoder, slice->events.count);
		circumstance->source = GET_ITEM(decoder, &decoder->sources);
		circumstance->mode = get_below(decoder, OP_NR_MODES);
		circumstance->flags = get_below(decoder, UINT8_MAX + 1);
		circumstance->labels = get_optional(decoder, slice->labels.count);
		circumstance->cpu = get_optional(decoder, OP_NONE);
	}
}

void op_decode_totals(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;

	GET_TABLE(decoder, &slice->samples, 5, OP_MAX_ROWS);
	if (!op_vec_reserve(&decoder->owners, slice->samples.count)) {
		op_decoder_fail(decoder, op_error_no_memory());
		return;
	}
	get_stack_column(decoder);
	op_vec_each(sample, &slice->samples) {
		uint32_t id = get_below(decoder, decoder->programs.count);
		const struct op_stored_program *program = &decoder->programs.items[id];

		decoder->owners.items[decoder->owners.count++] = id;
		sample->key.domain = program->domain;
		sample->key.application = program->application;
		sample->key.comm = program->comm;
		sample->key.cgroup = program->cgroup;
		sample->key.serves = program->serves;
		sample->key.tgid = sample->key.tid = sample->key.thread = OP_NONE;
	}
	op_vec_each(sample, &slice->samples) {
		const struct op_stored_circumstance *circumstance =
			&GET_ITEM(decoder, &decoder->circumstances);

		sample->key.event = circumstance->event;
		sample->key.source = circumstance->source;
		sample->key.mode = circumstance->mode;
		sample->key.flags = circumstance->flags;
		sample->key.labels = circumstance->labels;
		sample->key.cpu = circumstance->cpu;
	}
	get_amount_columns(decoder);
}

/* An optional id, stored as its difference from the optional id @before. */
static uint32_t get_id_after(struct op_decoder *decoder, uint32_t before)
{
	return below(decoder, (uint32_t)(before + 1) + op_unfold_sign(get(decoder)),
		     UINT64_C(1) << 32) -
	       1;
}

static void get_thread_table(struct op_decoder *decoder)
{
	uint32_t program = 0, tgid = OP_NONE, tid = OP_NONE;

	GET_TABLE(decoder, &decoder->threads, 4, OP_MAX_ROWS);
	op_vec_each(thread, &decoder->threads) {
		thread->program = program += get_below(decoder, decoder->programs.count - program);
		if (!decoder->programs.items[program].nr_threads++)
			decoder->programs.items[program].first_thread =
				thread - decoder->threads.items;
	}
	op_vec_each(thread, &decoder->threads)
		thread->tgid = tgid = get_id_after(decoder, tgid);
	op_vec_each(thread, &decoder->threads)
		thread->tid = tid = get_id_after(decoder, tid);
	op_vec_each(thread, &decoder->threads)
		thread->name =
			string_at(decoder, decoder->programs.items[thread->program].stored_comm +
						   op_unfold_sign(get(decoder)));
}

static struct op_whole whole_of(const struct op_slice *slice, const struct op_sample *sample,
				uint32_t nr_places)
{
	return (struct op_whole){ sample->count, sample->weight,
				  slice->events.items[sample->key.event].count, nr_places };
}

void op_decode_threads(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;
	size_t nr_totals = slice->samples.count;
	op_autofree struct op_sample *totals = op_steal(slice->samples.items);
	op_autofree uint32_t *programs = op_steal(decoder->owners.items);

	op_vec_free(&slice->samples);
	op_vec_free(&decoder->owners);
	get_thread_table(decoder);

	struct op_split_reader splits = op_split_reader_of(&decoder->in);

	for (size_t i = 0; i < nr_totals; i++) {
		const struct op_stored_program *program = &decoder->programs.items[programs[i]];

		op_split_begin(&splits, whole_of(slice, &totals[i], program->nr_threads));
		for (struct op_part part; op_split_next(&splits, &part);) {
			uint32_t id = program->first_thread + part.place;
			struct op_sample sample = { totals[i].key, part.count, part.weight };

			sample.key.tgid = decoder->threads.items[id].tgid;
			sample.key.tid = decoder->threads.items[id].tid;
			sample.key.thread = decoder->threads.items[id].name;
			if (op_decoder_allows(decoder, slice->samples.count + 1, OP_MAX_ROWS) &&
			    !(op_vec_push(&slice->samples, sample) &&
			      op_vec_push(&decoder->owners, id)))
				op_decoder_fail(decoder, op_error_no_memory());
		}
	}
}

void op_decode_seconds(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;
	const uint64_t first = op_second_of(slice->start_ns);
	const uint64_t end = op_last_second(slice->start_ns, slice->end_ns) + UINT64_C(1);

	op_vec_each(thread, &decoder->threads)
		thread->first_second = first + get_below(decoder, end - first);
	op_vec_each(thread, &decoder->threads)
		thread->nr_seconds = get_below(decoder, end - thread->first_second) + 1;

	struct op_split_reader splits = op_split_reader_of(&decoder->in);

	for (size_t id = 0; id < slice->samples.count; id++) {
		const struct op_stored_thread *thread =
			&decoder->threads.items[decoder->owners.items[id]];

		op_split_begin(&splits,
			       whole_of(slice, &slice->samples.items[id], thread->nr_seconds));
		for (struct op_part part; op_split_next(&splits, &part);) {
			const struct op_tick tick = { id, thread->first_second + part.place,
						      part.count, part.weight };

			if (op_decoder_allows(decoder, slice->ticks.count + 1, MAX_TICKS) &&
			    !op_vec_push(&slice->ticks, tick))
				op_decoder_fail(decoder, op_error_no_memory());
		}
	}
}
