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
	struct op_chunk dropped;
	struct op_late_names late_names;
};

static void free_reader(struct reader *reader)
{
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
static bool takes_old_slice(struct op_time_range range, struct op_time_range span)
{
	uint64_t midpoint = op_midpoint(span.from_ns, span.to_ns);

	return (midpoint >= range.from_ns && midpoint < range.to_ns) ||
	       (op_second_of(range.from_ns) >= op_second_of(span.from_ns) &&
		op_last_second(range.from_ns, range.to_ns) <=
			op_last_second(span.from_ns, span.to_ns) &&
		range.from_ns < span.to_ns && range.to_ns > span.from_ns);
}

static enum op_overlap overlap_of(struct op_time_ranges ranges, const struct op_chunk *chunk)
{
	const struct op_time_range span = { chunk->start_ns, chunk->end_ns };

	if (chunk->version > 1)
		return op_ranges_overlap(ranges, span);
	op_vec_each(range, &ranges)
		if (takes_old_slice(*range, span))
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
			      bool is_taken)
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
			widen(&read->span, chunk->version > 1 ? shared : span);
		if (chunk->version > 1)
			continue;
		read->differs |= is_taken ? is_earlier(span.from_ns, range.from_ns) ||
						    is_earlier(range.to_ns, span.to_ns)
					  : is_earlier(shared.from_ns, shared.to_ns);
	}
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
				   const char *name)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = NULL;
	enum op_overlap overlap = overlap_of(reader->query->ranges, &segment->chunk);

	note_what_is_read(reader->query, &segment->chunk, overlap != OP_OVERLAP_NONE);
	if (overlap == OP_OVERLAP_NONE)
		return NULL;

	struct op_error *err = load_slice(segment, reader->query, overlap, &slice);

	if (!err) {
		OP_TRY_ALLOC(op_late_names_apply(&reader->late_names, slice));
		return reader->visit(reader->arg, slice);
	}
	if (err->code == OP_ERR_NO_MEMORY)
		return err;
	op_warn(reader->notifier,
		op_error_wrap(err,
			      "%s/%s: skipped the slice at byte %" PRIu64 ", with %" PRIu64
			      " samples from %s",
			      reader->folder, name, segment->offset, segment->chunk.samples,
			      op_time_text(segment->chunk.start_ns).text));
	return NULL;
}

static struct op_error *read_segment(struct reader *reader, struct op_segment *segment,
				     const char *name)
{
	uint64_t last_ns = 0;
	bool closed = false;

	while (op_segment_next(segment)) {
		const struct op_chunk *chunk = &segment->chunk;

		closed |= chunk->type == OP_CHUNK_END;
		if (chunk->type == OP_CHUNK_DROPPED)
			op_chunk_add(&reader->dropped, chunk);
		if (chunk->type != OP_CHUNK_SLICE)
			continue;
		last_ns = chunk->end_ns;
		OP_TRY(read_slice(reader, segment, name));
	}

	if (segment->skipped)
		op_notify(reader->notifier, OP_WARNING,
			  "%s/%s: skipped %" PRIu64
			  " damaged bytes; any samples in them are missing",
			  reader->folder, name, segment->skipped);
	if (segment->live || (closed && !segment->torn) || last_ns >= reader->bounds.to_ns)
		return NULL;
	op_notify(
		reader->notifier, OP_WARNING,
		"%s/%s ends early: its recorder was killed or out of room, or the file is damaged; "
		"any samples after %s are missing from it",
		reader->folder, name, last_ns ? op_time_text(last_ns).text : "its start");
	return NULL;
}

/* They follow their slices, perhaps by many segments, so they are gathered first. */
static struct op_error *read_late_names(const struct reader *reader, int dir, uint64_t number,
					struct op_late_names *names)
{
	op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;
	op_autobuffer struct op_buffer payload = { 0 };

	if (op_failed(op_segment_open(dir, number, &segment)))
		return NULL;
	while (op_segment_next(&segment)) {
		/* Its end is where its last slice starts, which tells nothing of that one's end. */
		if (segment.chunk.type != OP_CHUNK_LATE_NAMES ||
		    segment.chunk.start_ns >= reader->bounds.to_ns)
			continue;

		struct op_error *err =
			op_segment_payload(&segment, &payload)
				?: op_late_names_decode(payload.data, payload.size, names);

		if (err && err->code == OP_ERR_NO_MEMORY)
			return err;
		if (err)
			op_warn(reader->notifier,
				op_error_wrap(err,
					      "%s/%s: skipped the names of generated code at byte "
					      "%" PRIu64 ", so some may be missing or outdated",
					      reader->folder, op_segment_name(number).text,
					      segment.offset));
	}
	return NULL;
}

static struct op_error *read_segments(struct reader *reader, int dir)
{
	op_autovec op_segment_numbers numbers = { 0 };

	OP_TRY(op_segments_list(dir, &numbers));
	op_vec_each(number, &numbers)
		OP_TRY(read_late_names(reader, dir, *number, &reader->late_names));
	op_vec_each(number, &numbers) {
		op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;
		struct op_error *err = op_segment_open(dir, *number, &segment);

		if (!err)
			OP_TRY(read_segment(reader, &segment, op_segment_name(*number).text));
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
	op_cleanup(free_reader) struct reader reader = { folder, query, .notifier = notifier, visit,
							 arg };
	op_autoclose int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	op_vec_each(range, &query->ranges)
		widen(&reader.bounds, *range);
	if (dir >= 0 && op_legacy_is_tree(dir))
		OP_TRY(read_old_tree(&reader, dir));
	if (dir >= 0)
		return read_segments(&reader, dir);

	struct op_error *err = op_error_from_errno(errno, "cannot read the profile %s", folder);

	if (err->code == OP_ERR_DENIED)
		return op_error_advise(err, "read it as its owner, or record with --session-group");
	return err;
}

void op_profile_span(const char *folder, struct op_time_range *span)
{
	op_autoclose int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	op_autovec op_segment_numbers numbers = { 0 };

	if (dir < 0 || op_failed(op_segments_list(dir, &numbers)))
		return;
	op_vec_each(number, &numbers) {
		op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;

		if (op_failed(op_segment_open(dir, *number, &segment)))
			continue;
		while (op_segment_next(&segment)) {
			if (segment.chunk.type != OP_CHUNK_SLICE)
				continue;
			span->from_ns = OP_MIN(span->from_ns, segment.chunk.start_ns);
			span->to_ns = OP_MAX(span->to_ns, segment.chunk.end_ns);
		}
	}
}
