// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/reader.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/legacy/tree.h"
#include "libop/store/late_names.h"
#include "libop/store/segment.h"
#include "libutil/clock.h"
#include "libutil/file.h"

struct reader {
	const char *folder;
	const struct op_query *query;
	struct op_time_range bounds; /* of all of its ranges */
	const struct op_notifier *notifier;
	op_slice_visitor *visit;
	void *arg;
	int dir;
	op_segment_ids ids;
	uint64_t longest_period_s; /* of a merged slice that may stand for finer ones */
	struct op_chunk dropped;
	struct op_late_names late_names;
};

static void free_reader(struct reader *reader)
{
	op_vec_free(&reader->ids);
	op_late_names_free(&reader->late_names);
}

static bool touches_any(struct op_time_ranges ranges, const struct op_chunk *chunk)
{
	op_vec_each(range, &ranges)
		if (chunk->end_ns >= range->from_ns && chunk->start_ns < range->to_ns)
			return true;
	return false;
}

/*
 * By the midpoint, ranges that touch share out the slices between them. Only one that is shorter
 * than a slice could get nothing that way, and then has the slice in whose seconds it lies.
 */
static bool takes_whole(struct op_time_range range, struct op_time_range span)
{
	uint64_t midpoint = op_midpoint(span.from_ns, span.to_ns);

	return (midpoint >= range.from_ns && midpoint < range.to_ns) ||
	       (op_second_of(range.from_ns) >= op_second_of(span.from_ns) &&
		op_last_second(range.from_ns, range.to_ns) <=
			op_last_second(span.from_ns, span.to_ns) &&
		range.from_ns < span.to_ns && range.to_ns > span.from_ns);
}

static bool can_be_cut(const struct op_chunk *chunk)
{
	return chunk->version > 1 && chunk->type == OP_CHUNK_SLICE;
}

static enum op_overlap overlap_of(const struct op_query *query, const struct op_chunk *chunk)
{
	const struct op_time_range span = { chunk->start_ns, chunk->end_ns };

	if (can_be_cut(chunk))
		return op_ranges_overlap(query->ranges, span);
	if (chunk->type == OP_CHUNK_MERGED && query->by_beginning)
		return op_ranges_overlap(query->ranges,
					 (struct op_time_range){ span.from_ns, span.from_ns });
	op_vec_each(range, &query->ranges)
		if (takes_whole(*range, span))
			return OP_OVERLAP_ALL;
	return OP_OVERLAP_NONE;
}

static void widen(struct op_time_range *span, struct op_time_range part)
{
	span->from_ns = span->to_ns ? OP_MIN(span->from_ns, part.from_ns) : part.from_ns;
	span->to_ns = OP_MAX(span->to_ns, part.to_ns);
}

/* To the second, as times are shown. */
static bool is_earlier(uint64_t a_ns, uint64_t b_ns)
{
	return op_second_of(a_ns) < op_second_of(b_ns);
}

static void note_what_is_read(const struct op_query *query, const struct op_chunk *chunk,
			      uint32_t merged_s, bool is_taken)
{
	const struct op_time_range span = { chunk->start_ns, chunk->end_ns };

	for (size_t i = 0; query->read && i < query->ranges.count; i++) {
		const struct op_time_range range = query->ranges.items[i];
		const struct op_time_range shared = { OP_MAX(range.from_ns, span.from_ns),
						      OP_MIN(range.to_ns, span.to_ns) };
		struct op_range_read *read = &query->read[i];

		if (shared.from_ns >= shared.to_ns)
			continue;
		if (is_taken)
			widen(&read->span, can_be_cut(chunk) ? shared : span);

		bool differs = is_taken ? is_earlier(span.from_ns, range.from_ns) ||
						  is_earlier(range.to_ns, span.to_ns)
					: is_earlier(shared.from_ns, shared.to_ns);

		if (differs && !can_be_cut(chunk)) {
			read->differs = true;
			read->merged_s = OP_MAX(read->merged_s, merged_s);
		}
	}
}

/* In whole minutes. A slice can be a little longer than its period, and much shorter. */
static uint32_t merged_length_s(const struct op_segment *segment)
{
	const struct op_chunk *chunk = &segment->chunk;
	const uint32_t minutes = op_second_of(chunk->end_ns - chunk->start_ns) / 60;

	if (chunk->type != OP_CHUNK_MERGED)
		return 0;
	return OP_MIN((minutes + 1) * 60, segment->id.period_s ?: UINT32_MAX);
}

static struct op_error *load_slice(const struct op_segment *segment, const struct op_query *query,
				   enum op_overlap overlap, struct op_slice **ret)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = NULL;
	op_autobuffer struct op_buffer payload = { 0 };
	bool is_cut = overlap == OP_OVERLAP_SOME;

	OP_TRY(op_segment_payload(segment, &payload));
	OP_TRY(op_slice_decode(payload.data, payload.size,
			       is_cut ? OP_DETAIL_SECONDS : query->detail, &slice));
	if (is_cut)
		OP_TRY(op_slice_cut(slice, query->ranges));
	*ret = op_steal(slice);
	return NULL;
}

static struct op_error *read_slice(const struct reader *reader, const struct op_segment *segment,
				   uint64_t named)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = NULL;
	enum op_overlap overlap = overlap_of(reader->query, &segment->chunk);

	note_what_is_read(reader->query, &segment->chunk, merged_length_s(segment),
			  overlap != OP_OVERLAP_NONE);
	if (overlap == OP_OVERLAP_NONE)
		return NULL;

	struct op_error *err = load_slice(segment, reader->query, overlap, &slice);

	if (!err) {
		OP_TRY_ALLOC(op_late_names_apply(&reader->late_names, named, slice));
		return reader->visit(reader->arg, slice);
	}
	if (err->code == OP_ERR_NO_MEMORY)
		return err;
	op_warn(reader->notifier,
		op_error_wrap(err,
			      "%s/%s: skipped the slice at byte %" PRIu64 ", with %" PRIu64
			      " samples from %s",
			      reader->folder, op_segment_name(segment->id).text, segment->offset,
			      segment->chunk.samples, op_time_text(segment->chunk.start_ns).text));
	return NULL;
}

static struct op_error *read_segment(struct reader *reader, struct op_segment *segment)
{
	const struct op_segment_name name = op_segment_name(segment->id);
	uint64_t last_ns = 0, named = 0;
	bool closed = false;

	while (op_segment_next(segment)) {
		const struct op_chunk *chunk = &segment->chunk;

		closed |= chunk->type == OP_CHUNK_END;
		if (chunk->type == OP_CHUNK_DROPPED)
			op_chunk_add(&reader->dropped, chunk);
		if (chunk->type == OP_CHUNK_NAMED)
			named = chunk->samples;
		if (!op_chunk_has_slice(chunk))
			continue;
		last_ns = chunk->end_ns;
		OP_TRY(read_slice(reader, segment, named));
	}

	if (segment->skipped)
		op_notify(reader->notifier, OP_WARNING,
			  "%s/%s: skipped %" PRIu64
			  " damaged bytes; any samples in them are missing",
			  reader->folder, name.text, segment->skipped);
	if (segment->live || (closed && !segment->torn) || last_ns >= reader->bounds.to_ns)
		return NULL;
	op_notify(
		reader->notifier, OP_WARNING,
		"%s/%s ends early: its recorder was killed or out of room, or the file is damaged; "
		"any samples after %s are missing from it",
		reader->folder, name.text, last_ns ? op_time_text(last_ns).text : "its start");
	return NULL;
}

typedef OP_VEC(struct op_segment) open_segments;

static void close_segments(open_segments *segments)
{
	op_vec_each(segment, segments)
		op_segment_close(segment);
	op_vec_free(segments);
}

/* All are opened before any is read, since the recorder may be removing them. */
static bool open_finer(const struct reader *reader, size_t at, open_segments *finer)
{
	const op_segment_ids *ids = &reader->ids;

	for (size_t i = at + 1, end = op_segments_skip(ids, at); i < end;
	     i = op_segments_skip(ids, i))
		if (!op_vec_push(finer, (struct op_segment)OP_SEGMENT_INIT) ||
		    op_failed(op_segment_open(reader->dir, ids->items[i],
					      &finer->items[finer->count - 1])))
			return false;
	return true;
}

/* Whether the finer segments would give the query more than this merged one does. */
static bool is_too_coarse(const struct reader *reader, const struct op_segment *segment)
{
	const struct op_outline outline = op_segment_outline(segment);
	const struct op_time_range span = { outline.slices.start_ns, outline.slices.end_ns };
	const enum op_overlap overlap = op_ranges_overlap(reader->query->ranges, span);

	if (outline.is_damaged || !outline.is_closed)
		return true;
	if (overlap != OP_OVERLAP_ALL)
		return overlap == OP_OVERLAP_SOME;
	return segment->id.period_s > reader->longest_period_s ||
	       !op_segment_is_intact(reader->dir, segment->id);
}

/* Reads @segment, which is at @at in the list, or else the finer ones that it covers. */
static struct op_error *read_tree(struct reader *reader, size_t at, struct op_segment *segment)
{
	op_cleanup(close_segments) open_segments finer = { 0 };

	if (!op_segments_can_refine(&reader->ids, at) || !is_too_coarse(reader, segment) ||
	    !open_finer(reader, at, &finer))
		return read_segment(reader, segment);
	at++;
	op_vec_each(part, &finer) {
		OP_TRY(read_tree(reader, at, part));
		at = op_segments_skip(&reader->ids, at);
	}
	return NULL;
}

static uint64_t longest_period_s(const struct reader *reader)
{
	const op_segment_ids *ids = &reader->ids;
	uint64_t covered_ns = 0;

	if (!reader->query->least_periods)
		return 0;
	for (size_t i = 0; i < ids->count; i = op_segments_skip(ids, i)) {
		const struct op_chunk slices =
			op_segment_outline_of(reader->dir, ids->items[i]).slices;

		op_vec_each(range, &reader->query->ranges) {
			uint64_t to_ns = OP_MIN(range->to_ns, slices.end_ns);

			covered_ns +=
				to_ns - OP_MIN(to_ns, OP_MAX(range->from_ns, slices.start_ns));
		}
	}
	return covered_ns / OP_NS_PER_S / reader->query->least_periods;
}

static struct op_error *read_segments(struct reader *reader)
{
	const op_segment_ids *ids = &reader->ids;
	bool has_merged = false;

	op_segments_pin(reader->dir);
	OP_TRY(op_segments_list(reader->dir, &reader->ids));
	/* Late names follow their slices, perhaps by many segments, so they are gathered first. */
	op_vec_each(id, ids) {
		has_merged |= id->period_s != 0;
		if (!id->period_s)
			OP_TRY(op_late_names_read(reader->dir, *id, reader->bounds.to_ns,
						  reader->folder, reader->notifier,
						  &reader->late_names));
	}
	reader->longest_period_s = has_merged ? longest_period_s(reader) : 0;
	for (size_t i = 0; i < ids->count; i = op_segments_skip(ids, i)) {
		op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;
		struct op_error *err = op_segment_open(reader->dir, ids->items[i], &segment);

		if (!err)
			OP_TRY(read_tree(reader, i, &segment));
		else if (err->code == OP_ERR_NOT_FOUND) /* dropped or reset since the listing */
			op_warn(reader->notifier,
				op_error_wrap(err, "%s shrank while it was read", reader->folder));
		else
			return op_error_wrap(err, "%s", reader->folder);
	}

	if (reader->dropped.end_ns && touches_any(reader->query->ranges, &reader->dropped))
		op_notify(reader->notifier, OP_WARNING,
			  "%" PRIu64 " samples from %s to %s were dropped from %s; raise "
			  "--max-size or --max-age to keep more",
			  reader->dropped.samples, op_time_text(reader->dropped.start_ns).text,
			  op_time_text(reader->dropped.end_ns).text, reader->folder);
	return NULL;
}

static struct op_error *read_old_tree(const struct reader *reader, int dir)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = NULL;

	if (reader->query->ranges.count != 1 || reader->bounds.from_ns ||
	    reader->bounds.to_ns != UINT64_MAX) {
		op_notify(reader->notifier, OP_WARNING,
			  "left out OProfile's samples in %s, which have no times", reader->folder);
		return NULL;
	}
	OP_TRY(op_legacy_read(dir, reader->folder, reader->notifier, &slice));
	return slice ? reader->visit(reader->arg, slice) : NULL;
}

struct op_error *op_profile_query(const char *folder, const struct op_query *query,
				  const struct op_notifier *notifier, op_slice_visitor *visit,
				  void *arg)
{
	op_autoclose int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	op_cleanup(free_reader) struct reader reader = { folder, query, .notifier = notifier,
							 visit,	 arg,	dir };

	op_vec_each(range, &query->ranges)
		widen(&reader.bounds, *range);
	if (dir >= 0 && op_legacy_is_tree(dir))
		OP_TRY(read_old_tree(&reader, dir));
	if (dir >= 0)
		return read_segments(&reader);

	struct op_error *err = op_error_from_errno(errno, "cannot read the profile %s", folder);

	if (err->code == OP_ERR_DENIED)
		return op_error_advise(err, "read it as its owner, or record with --session-group");
	return err;
}

void op_profile_span(const char *folder, struct op_time_range *span)
{
	op_autoclose int dir = op_profile_pin(folder);
	op_autovec op_segment_ids ids = { 0 };

	if (dir < 0 || op_failed(op_segments_list(dir, &ids)))
		return;
	for (size_t i = 0; i < ids.count; i = op_segments_skip(&ids, i)) {
		const struct op_chunk slices = op_segment_outline_of(dir, ids.items[i]).slices;

		if (!slices.end_ns)
			continue;
		span->from_ns = OP_MIN(span->from_ns, slices.start_ns);
		span->to_ns = OP_MAX(span->to_ns, slices.end_ns);
	}
}

int op_profile_pin(const char *folder)
{
	int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir >= 0)
		op_segments_pin(dir);
	return dir;
}
