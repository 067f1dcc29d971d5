// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/history/condense.h"

#include <errno.h>

#include "libop/store/codec.h"
#include "libop/store/history/thin.h"
#include "libop/store/history/tiers.h"
#include "libop/store/merge.h"
#include "libop/store/surplus.h"
#include "libutil/file.h"

/*
 * A slice is thinned on the way when it has grown to this many entries, of some 40 bytes each, and
 * by half since the last time. If it stays too large, the period gets another slice.
 */
#define ENTRIES_TO_THIN 600000
#define MAX_ROWS 2000000 /* of frames, stacks or samples */
#define MAX_TEXT_SIZE (8 << 20)
#define MAX_DOMAINS 4096
#define MAX_IMAGES 100000 /* or notes, or sets of labels */

void op_condenser_free(struct op_condenser *condenser)
{
	op_slice_free(op_steal(condenser->slice));
}

static struct op_error *put_chunk(struct op_condenser *condenser, struct op_chunk about,
				  const void *payload, size_t size)
{
	op_autobuffer struct op_buffer chunk = { 0 };

	OP_TRY(op_chunk_pack(&about, payload, size, condenser->size, &chunk));
	if (!op_file_write(condenser->fd, chunk.data, chunk.size))
		return op_error_from_errno(errno, "cannot write the merged segment");
	condenser->size += chunk.size;
	return NULL;
}

static size_t count_entries(const struct op_slice *slice)
{
	return slice->frames.count + slice->stacks.count + slice->samples.count;
}

static struct op_error *thin(struct op_condenser *condenser)
{
	if (count_entries(condenser->slice) == condenser->thinned_entries)
		return NULL;
	OP_TRY(op_slice_thin(&condenser->slice));
	condenser->thinned_entries = count_entries(condenser->slice);
	return NULL;
}

static struct op_error *put_slice(struct op_condenser *condenser)
{
	op_autobuffer struct op_buffer payload = { 0 };

	if (!condenser->slice)
		return NULL;
	OP_TRY(thin(condenser));
	op_slice_seal(condenser->slice);
	condenser->slice->setup.merged_s = condenser->period_s;
	OP_TRY(op_slice_encode(condenser->slice, &payload));
	OP_TRY(put_chunk(condenser, op_slice_about(condenser->slice), payload.data, payload.size));
	op_slice_free(op_steal(condenser->slice));
	condenser->thinned_entries = 0;
	return NULL;
}

static bool have_one_setup(const struct op_setup *a, const struct op_setup *b)
{
	return !strcmp(a->host, b->host) && !strcmp(a->kernel_release, b->kernel_release) &&
	       !strcmp(a->cpu_name, b->cpu_name) && !strcmp(a->architecture, b->architecture) &&
	       a->cpu_khz == b->cpu_khz && a->separate == b->separate &&
	       a->callgraph == b->callgraph && a->unfiltered == b->unfiltered &&
	       a->has_threads == b->has_threads && a->stack_size == b->stack_size &&
	       a->follows_frame_pointers == b->follows_frame_pointers;
}

static bool have_same_events(const struct op_slice *a, const struct op_slice *b)
{
	if (a->events.count != b->events.count)
		return false;
	for (size_t i = 0; i < a->events.count; i++)
		if (!op_event_equal(&a->events.items[i], &b->events.items[i]))
			return false;
	return true;
}

static const struct op_domain *local_domain(const struct op_slice *slice)
{
	op_vec_each(domain, &slice->domains)
		if (domain->local)
			return domain;
	return NULL;
}

/*
 * Reports hold a slice's samples against its sums, as its setup and its events tell them to, and
 * only if it has Xen's account of dom0. They also take a domain's id to name one guest in a slice.
 */
static bool belong_together(const struct op_slice *a, const struct op_slice *b, uint32_t period_s)
{
	const struct op_domain *host_a = local_domain(a), *host_b = local_domain(b);

	return op_period_of(a->start_ns, period_s) == op_period_of(b->start_ns, period_s) &&
	       have_one_setup(&a->setup, &b->setup) && have_same_events(a, b) &&
	       (!host_a || !host_b ||
		(host_a->boot == host_b->boot && !host_a->cpu_ns == !host_b->cpu_ns));
}

/* Keeps the sum of the two well within the limits of the format. */
static bool has_room(const struct op_slice *slice, const struct op_slice *next)
{
	return slice->frames.count + next->frames.count <= MAX_ROWS &&
	       slice->stacks.count + next->stacks.count <= MAX_ROWS &&
	       slice->samples.count + next->samples.count <= MAX_ROWS &&
	       slice->text_size + op_strings_length_from(&next->strings, 0) <= MAX_TEXT_SIZE &&
	       slice->domains.count + next->domains.count <= MAX_DOMAINS &&
	       slice->images.count + next->images.count <= MAX_IMAGES &&
	       slice->notes.count + next->notes.count <= MAX_IMAGES &&
	       slice->labels.count + next->labels.count <= MAX_IMAGES;
}

static struct op_error *add_slice(struct op_condenser *condenser, const struct op_segment *segment,
				  uint64_t named)
{
	op_cleanup(op_slice_freep) struct op_slice *next = NULL;
	op_autobuffer struct op_buffer payload = { 0 };

	OP_TRY(op_segment_payload(segment, &payload));
	OP_TRY(op_slice_decode(payload.data, payload.size, OP_DETAIL_THREADS, &next));
	OP_TRY_ALLOC(op_late_names_apply(condenser->names, named, next));
	OP_TRY(op_surplus_mark(next));
	if (condenser->slice && !has_room(condenser->slice, next))
		OP_TRY(thin(condenser));
	if (condenser->slice && (!belong_together(condenser->slice, next, condenser->period_s) ||
				 !has_room(condenser->slice, next)))
		OP_TRY(put_slice(condenser));
	if (!condenser->slice)
		OP_TRY_ALLOC(condenser->slice = op_slice_new());
	return op_slice_merge(condenser->slice, next, NULL, NULL);
}

static struct op_error *bound_memory(struct op_condenser *condenser)
{
	const size_t limit = OP_MAX((size_t)ENTRIES_TO_THIN, condenser->thinned_entries / 2 * 3);

	return count_entries(condenser->slice) < limit ? NULL : thin(condenser);
}

/* A reader would have warned of it, and the merged segment will look whole. */
static struct op_error *note_early_end(struct op_condenser *condenser)
{
	char text[128];

	if (!condenser->slice)
		return NULL;
	snprintf(text, sizeof(text),
		 "a recorder was killed or out of room after %s; its last samples may be missing",
		 op_time_text(condenser->slice->end_ns).text);
	OP_TRY_ALLOC(op_slice_note(condenser->slice, OP_NOTE_WARNING, text, 0));
	return NULL;
}

struct op_error *op_condenser_add(struct op_condenser *condenser, int dir, struct op_segment_id id)
{
	op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;
	op_autobuffer struct op_buffer payload = { 0 };

	OP_TRY(op_segment_open(dir, id, &segment));

	const struct op_outline outline = op_segment_outline(&segment);

	if (outline.is_damaged || (id.period_s && !outline.is_closed))
		return op_error_new(OP_ERR_CORRUPT, "it is damaged");
	if (!condenser->size)
		OP_TRY(put_chunk(
			condenser,
			(struct op_chunk){ .type = OP_CHUNK_NAMED, .samples = condenser->named },
			NULL, 0));
	if (outline.dropped.end_ns)
		op_chunk_add(&condenser->dropped, &outline.dropped);
	while (op_segment_next(&segment)) {
		if (*condenser->is_halted)
			return op_error_new(OP_ERR_BUSY, "merging was stopped");
		if (op_chunk_has_slice(&segment.chunk)) {
			OP_TRY(add_slice(condenser, &segment, outline.named));
			OP_TRY(bound_memory(condenser));
		} else if (segment.chunk.size) {
			/* Damaged late names must stay, so that reports go on warning of them. */
			OP_TRY(op_segment_payload(&segment, &payload));
		}
	}
	return outline.is_closed ? NULL : note_early_end(condenser);
}

struct op_error *op_condenser_finish(struct op_condenser *condenser)
{
	OP_TRY(put_slice(condenser));
	condenser->dropped.type = OP_CHUNK_DROPPED;
	if (condenser->dropped.end_ns)
		OP_TRY(put_chunk(condenser, condenser->dropped, NULL, 0));
	return put_chunk(condenser, (struct op_chunk){ .type = OP_CHUNK_END }, NULL, 0);
}
