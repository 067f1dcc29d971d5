// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/encode_seconds.h"

/* Keeps @all in the order of their places, with one for each. Parts come nearly in that order. */
static bool add_part(op_parts *all, struct op_part part)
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
	op_parts of_sample;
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
static struct op_error *preview_seconds(const struct op_sample_layout *layout,
					struct seconds *seconds)
{
	for (size_t id = 0; id < layout->slice->samples.count; id++) {
		struct op_ranked_thread *thread = thread_of(layout, id);

		OP_TRY_ALLOC(gather_seconds(layout->slice, id, seconds));
		op_vec_each(part, &seconds->of_sample) {
			thread->first_second = OP_MIN(thread->first_second, part->place);
			thread->last_second = OP_MAX(thread->last_second, part->place);
			op_split_preview(&seconds->writer, part, period_of(layout, id));
		}
	}
	return NULL;
}

static void prefetch_ticks(const struct op_sample_layout *layout, const struct seconds *seconds,
			   size_t i)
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
static struct op_error *split_by_second(const struct op_sample_layout *layout,
					struct seconds *seconds)
{
	for (size_t i = 0; i < layout->slice->samples.count; i++) {
		uint32_t id = layout->order[i];
		const struct op_sample *sample = &layout->slice->samples.items[id];
		const struct op_ranked_thread *thread = thread_of(layout, id);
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

struct op_error *op_encode_seconds(struct op_encoder *encoder,
				   const struct op_sample_layout *layout)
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
