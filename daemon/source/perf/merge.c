// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Why no record needs holding back for a while: what a record depends on (the map for a sample,
 * the fork for a map) was written before it. So it is visible once the rings are looked at again
 * after the marks, and sorts ahead by its time.
 */
#include "daemon/source/perf/merge.h"

#include "daemon/source/perf/kernel.h"

/* Of the record at the tail. One without a time, or a broken one, is due at once. */
static uint64_t next_time(const struct op_perf_stream *stream)
{
	struct perf_event_header header;
	uint64_t time_ns = 0;

	if (!op_perf_ring_header(&stream->ring, &header))
		return 0;

	size_t offset = op_perf_time_offset(stream->origin.side_band, header.type, header.size);

	if (offset)
		op_perf_ring_word(&stream->ring, offset, &time_ns);
	return time_ns;
}

static bool is_behind(const struct op_perf_stream *stream)
{
	return stream->ring.tail < OP_MIN(stream->mark, stream->ring.head);
}

static struct op_error *rescan(const struct op_perf_merger *merger, const struct op_sink *sink)
{
	return op_sink_put(sink, &(struct op_record){ .type = OP_RECORD_RESCAN,
						      .time_ns = merger->time_ns,
						      .task.pid = OP_NONE });
}

/* Rings tend to overflow together, so all but the first gap of a drain share one rescan. */
static struct op_error *mend_gap(struct op_perf_merger *merger, const struct op_sink *sink)
{
	if (merger->missed_side_band) {
		merger->owes_rescan = true;
		return NULL;
	}
	merger->missed_side_band = true;
	return rescan(merger, sink);
}

static void doubt_waits(struct op_perf_merger *merger)
{
	op_waits_doubt(merger->waits, merger->turn_ns);
	merger->missed_turns = true;
}

static struct op_error *lose(struct op_perf_merger *merger, const struct op_perf_stream *stream,
			     const struct op_sink *sink, enum op_outcome outcome, uint64_t count)
{
	if (stream->origin.waits == OP_RING_OF_STACKS)
		return NULL;
	if (stream->origin.waits) {
		doubt_waits(merger);
		return op_sink_tally(sink, OP_SOURCE_SWITCHES, OP_LOCAL_DOMAIN, outcome, count);
	}
	if (!stream->origin.side_band)
		return op_sink_tally(sink, OP_SOURCE_PERF, OP_LOCAL_DOMAIN, outcome, count);
	OP_TRY(op_sink_tally(sink, OP_SOURCE_PERF, OP_LOCAL_DOMAIN, OP_MISSED_RECORDS, count));
	return mend_gap(merger, sink);
}

/* The kernel tells of one loss in two ways, so each gives a total and only news is passed on. */
static struct op_error *lost_in_all(struct op_perf_merger *merger, struct op_perf_stream *stream,
				    const struct op_sink *sink, uint64_t total)
{
	if (total <= stream->lost_and_told)
		return NULL;

	uint64_t news = total - stream->lost_and_told;

	stream->lost_and_told = total;
	if (!op_perf_ring_was_jammed(&stream->ring))
		return lose(merger, stream, sink, OP_LOST_OVERFLOW, news);
	/* Their tally has no cause, and its advice is for a small ring. */
	if (op_perf_stream_is_of_tasks(stream))
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING,
				    "task records were missed because the recorder fell far "
				    "behind; look for a slow file system",
				    0));
	return lose(merger, stream, sink, OP_LOST_BEHIND, news);
}

/* A ring records a loss only ahead of its next record, which may come late or never. So ask. */
static struct op_error *look_for_loss(struct op_perf_merger *merger, struct op_perf_stream *stream,
				      const struct op_sink *sink)
{
	stream->was_full = false;
	if (stream->origin.waits == OP_RING_OF_STACKS)
		return NULL;
	if (stream->counts_losses) {
		uint64_t total = 0;

		op_vec_each(fd, &stream->writers)
			total += op_perf_read(*fd).lost;
		return lost_in_all(merger, stream, sink, total);
	}
	if (stream->origin.waits)
		doubt_waits(merger);
	else if (stream->origin.side_band)
		return mend_gap(merger, sink);
	return op_sink_note(sink, OP_NOTE_WARNING,
			    "a sample buffer was full, and before Linux 6.0 a loss is counted only "
			    "if another sample follows on that CPU",
			    0);
}

static struct op_error *pass_record(struct op_perf_merger *merger, struct op_perf_stream *stream,
				    const struct op_sink *sink)
{
	struct op_perf_ring *ring = &stream->ring;
	struct perf_event_header header;
	struct op_perf_decoded decoded;

	if (!op_perf_ring_header(ring, &header)) {
		ring->tail = ring->head; /* the only place where a record is known to begin */
		return lose(merger, stream, sink, OP_LOST_MALFORMED, 1);
	}

	const void *bytes = op_perf_ring_bytes(ring, header.size, merger->scratch);

	ring->tail += header.size;
	switch (op_perf_decode(&stream->origin, bytes, header.size, &decoded)) {
	case OP_PERF_RECORD:
		/* A record that was being written during the last drain is a little late. */
		if (stream->origin.side_band)
			merger->time_ns = OP_MAX(merger->time_ns, decoded.record.time_ns);
		else if (decoded.record.type == OP_RECORD_SAMPLE)
			merger->had_user_sample |=
				decoded.record.sample.chains[0].mode == OP_MODE_USER;
		decoded.record.time_ns = OP_MAX(merger->time_ns, decoded.record.time_ns);
		if (merger->waits && stream->origin.side_band)
			OP_TRY(op_waits_precede(merger->waits, &decoded.record, sink));
		return op_sink_put(sink, &decoded.record);
	case OP_PERF_TURN:
		merger->turn_ns = OP_MAX(merger->turn_ns, decoded.turn.time_ns);
		return op_waits_take_turn(merger->waits, &decoded.turn, sink);
	case OP_PERF_LOSS:
		stream->lost_by_records += decoded.lost;
		return lost_in_all(merger, stream, sink, stream->lost_by_records);
	case OP_PERF_MALFORMED:
		return lose(merger, stream, sink, OP_LOST_MALFORMED, 1);
	default:
		return NULL;
	}
}

/* Passes the first record of the first stream in @heap, and those behind it before @until_ns. */
static struct op_error *pass_run(struct op_perf_merger *merger, op_heap *heap, uint64_t until_ns,
				 const struct op_sink *sink)
{
	struct op_perf_stream *stream = heap->items[0].stream;
	struct op_perf_ring *ring = &stream->ring;
	bool was_behind = is_behind(stream);

	do
		OP_TRY(pass_record(merger, stream, sink));
	while (is_behind(stream) && next_time(stream) < until_ns);

	merger->nr_behind -= was_behind && !is_behind(stream);
	/* The writer shares that cache line, so a short run waits for the next. */
	if (!is_behind(stream) || ring->tail - ring->released > ring->size / 8)
		stream->was_full |= op_perf_ring_release(ring) < stream->max_record;
	op_perf_ring_prefetch(ring);
	if (ring->tail == ring->head)
		op_heap_pop(heap);
	else
		op_heap_postpone(heap, next_time(stream));
	/* The reserve is read first, since its records tell of earlier losses in their places. */
	if (!stream->was_full || is_behind(stream) || op_perf_ring_was_moved(ring))
		return NULL;
	return look_for_loss(merger, stream, sink);
}

static struct op_error *line_up(struct op_perf_merger *merger)
{
	merger->side_band.count = merger->samples.count = merger->nr_behind = 0;
	merger->had_side_band = false;
	op_vec_each(each, &merger->streams) {
		struct op_perf_stream *stream = *each;
		op_heap *heap = stream->origin.side_band ? &merger->side_band : &merger->samples;

		stream->ring.head = op_perf_ring_written(&stream->ring);
		if (stream->ring.head == stream->ring.tail)
			continue;
		merger->nr_behind += is_behind(stream);
		merger->had_side_band |= op_perf_stream_is_of_tasks(stream);
		OP_TRY_ALLOC(op_vec_push(heap, (struct op_heap_item){ next_time(stream), stream }));
	}
	op_heap_build(&merger->side_band);
	op_heap_build(&merger->samples);
	return NULL;
}

void op_perf_merger_mark(struct op_perf_merger *merger)
{
	op_vec_each(stream, &merger->streams)
		(*stream)->mark = op_perf_ring_written(&(*stream)->ring);
}

struct op_error *op_perf_merger_drain(struct op_perf_merger *merger, const struct op_sink *sink)
{
	op_heap *side_band = &merger->side_band, *samples = &merger->samples;

	OP_TRY(line_up(merger));
	merger->missed_side_band = merger->owes_rescan = merger->had_user_sample = false;
	while (merger->nr_behind) {
		uint64_t horizon = side_band->count ? side_band->items[0].time : UINT64_MAX;

		if (!side_band->count || (samples->count && samples->items[0].time < horizon))
			OP_TRY(pass_run(merger, samples, horizon, sink));
		else
			OP_TRY(pass_run(merger, side_band, 0, sink));
	}
	/* A full ring has gone on losing until now, past all that the other rings have told since.
	 */
	if (merger->missed_turns)
		op_waits_doubt(merger->waits, op_clock_ns(CLOCK_MONOTONIC));
	merger->missed_turns = false;
	return merger->owes_rescan ? rescan(merger, sink) : NULL;
}

void op_perf_merger_free(struct op_perf_merger *merger)
{
	op_vec_free(&merger->streams);
	op_vec_free(&merger->side_band);
	op_vec_free(&merger->samples);
}
