// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/segment.h"

#include <errno.h>
#include <inttypes.h>

#include "libutil/clock.h"
#include "libutil/file.h"

#define SEARCH_STEP 16384

struct op_segment_name op_segment_name(struct op_segment_id id)
{
	struct op_segment_name name;

	if (id.period_s)
		snprintf(name.text, sizeof(name.text),
			 "%08" PRIu64 "-%08" PRIu64 "-%" PRIu32 "s.seg", id.first, id.last,
			 id.period_s);
	else
		snprintf(name.text, sizeof(name.text), "%08" PRIu64 ".seg", id.first);
	return name;
}

bool op_segment_parse(const char *name, struct op_segment_id *ret)
{
	struct op_span rest = op_span_of(name), field;
	uint64_t numbers[3] = { 0 };
	size_t count = 0;

	if (!op_span_eat_suffix(&rest, "s.seg") && !op_span_eat_suffix(&rest, ".seg"))
		return false;
	while (count < OP_ARRAY_SIZE(numbers) && op_next_field(&rest, '-', &field))
		if (!op_span_number(field, 10, &numbers[count++]))
			return false;
	*ret = (struct op_segment_id){ numbers[0], numbers[count > 1], numbers[2] };
	/* Each segment has just one spelling. */
	return ret->first <= ret->last && !strcmp(name, op_segment_name(*ret).text);
}

static int compare_ids(const void *left, const void *right)
{
	const struct op_segment_id *a = left, *b = right;
	int order = OP_COMPARE(a->first, b->first) ?: OP_COMPARE(b->last, a->last);

	return order ?: OP_COMPARE(b->period_s, a->period_s);
}

struct op_error *op_segments_list(int dir, op_segment_ids *ids)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(dir, ".");
	struct op_segment_id id;

	if (!listing)
		return op_error_from_errno(errno, "cannot list the profile's segments");
	for (const char *name; (name = op_folder_next(listing));)
		if (op_segment_parse(name, &id))
			OP_TRY_ALLOC(op_vec_push(ids, id));
	op_vec_sort(ids, compare_ids);
	return NULL;
}

size_t op_segments_skip(const op_segment_ids *ids, size_t at)
{
	size_t end = at + 1;

	while (end < ids->count && ids->items[end].last <= ids->items[at].last)
		end++;
	return end;
}

bool op_segments_can_refine(const op_segment_ids *ids, size_t at)
{
	const size_t end = op_segments_skip(ids, at);
	uint64_t next = ids->items[at].first;

	for (size_t finer = at + 1; finer < end; finer = op_segments_skip(ids, finer)) {
		if (ids->items[finer].first != next)
			return false;
		next = ids->items[finer].last + 1;
	}
	return end > at + 1 && next == ids->items[at].last + 1;
}

uint64_t op_segment_written_ns(int dir, struct op_segment_id id)
{
	struct stat status;

	return fstatat(dir, op_segment_name(id).text, &status, AT_SYMLINK_NOFOLLOW)
		       ? 0
		       : op_timespec_ns(status.st_mtim);
}

void op_segments_pin(int dir)
{
	fcntl(dir, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
}

bool op_segments_are_pinned(int dir)
{
	struct flock lock = { .l_type = F_WRLCK };

	return !fcntl(dir, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

void op_segment_mark_live(int fd)
{
	/* Without locks in the file system, readers merely warn that the segment is not closed. */
	fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

struct op_error *op_segment_open(int dir, struct op_segment_id id, struct op_segment *ret)
{
	struct op_segment_name name = op_segment_name(id);
	struct flock lock = { .l_type = F_RDLCK };
	op_autoclose int fd = -1;
	struct stat status;

	OP_TRY(op_file_open(dir, name.text, 0, NULL, &fd));

	/* In this order, a segment that is not live has its final size. */
	bool live = !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;

	if (fstat(fd, &status))
		return op_error_from_errno(errno, "cannot open %s", name.text);
	*ret = (struct op_segment){
		.id = id, .fd = op_steal_fd(&fd), .size = status.st_size, .live = live
	};
	return NULL;
}

void op_segment_close(struct op_segment *segment)
{
	op_closep(&segment->fd);
}

/* Looks for a header at the first @places offsets from @from. */
static bool find_header(struct op_segment *segment, uint64_t from, size_t places)
{
	char window[SEARCH_STEP + OP_CHUNK_HEADER_SIZE];
	size_t wanted = OP_MIN(places - 1 + OP_CHUNK_HEADER_SIZE, segment->size - from);
	ssize_t size = op_file_pread(segment->fd, window, wanted, from);

	for (ssize_t at = 0; at + OP_CHUNK_HEADER_SIZE <= size; at++) {
		if (op_chunk_parse(window + at, size - at, from + at, &segment->chunk)) {
			segment->offset = from + at;
			return true;
		}
	}
	return false;
}

bool op_segment_next(struct op_segment *segment)
{
	if (segment->next >= segment->size)
		return false;

	bool found = find_header(segment, segment->next, 1);

	for (uint64_t from = segment->next; !found && from < segment->size; from += SEARCH_STEP)
		found = find_header(segment, from, SEARCH_STEP);
	if (found) {
		segment->skipped += segment->offset - segment->next;
		segment->next = segment->offset + OP_CHUNK_HEADER_SIZE + segment->chunk.packed_size;
	}
	if (!found || segment->next > segment->size) {
		segment->torn = true;
		segment->next = segment->size;
	}
	return !segment->torn;
}

struct op_error *op_segment_payload(const struct op_segment *segment, struct op_buffer *out)
{
	size_t size = segment->chunk.packed_size;

	OP_TRY(op_chunk_check(&segment->chunk));

	op_autofree void *packed = malloc(size + 1);

	OP_TRY_ALLOC(packed);

	ssize_t got =
		op_file_pread(segment->fd, packed, size, segment->offset + OP_CHUNK_HEADER_SIZE);

	if (got < 0)
		return op_error_from_errno(errno, "cannot read it");
	if ((size_t)got < size)
		return op_error_new(OP_ERR_CORRUPT, "the file ends inside it");
	return op_chunk_unpack(&segment->chunk, packed, out);
}

static void add_to_outline(struct op_outline *outline, const struct op_chunk *chunk, bool is_merged)
{
	const uint16_t slice_type = is_merged ? OP_CHUNK_MERGED : OP_CHUNK_SLICE;

	outline->is_foreign |= chunk->version != OP_FORMAT_VERSION;
	if (op_chunk_has_slice(chunk)) {
		uint64_t needs_ns = chunk->type == OP_CHUNK_SLICE ? chunk->end_ns : chunk->start_ns;

		op_chunk_add(&outline->slices, chunk);
		outline->needs_ns = OP_MIN(outline->needs_ns ?: needs_ns, needs_ns);
		outline->is_foreign |= chunk->type != slice_type;
	} else if (chunk->type == OP_CHUNK_DROPPED) {
		op_chunk_add(&outline->dropped, chunk);
	} else if (chunk->type == OP_CHUNK_LATE_NAMES) {
		op_chunk_add(&outline->late_names, chunk);
	} else if (chunk->type == OP_CHUNK_NAMED) {
		outline->named = chunk->samples;
	} else if (chunk->type == OP_CHUNK_END) {
		outline->is_closed = true;
	} else {
		outline->is_foreign = true;
	}
}

struct op_outline op_segment_outline(const struct op_segment *segment)
{
	struct op_segment walk = { .fd = segment->fd, .size = segment->size };
	struct op_outline outline = { 0 };

	while (op_segment_next(&walk))
		add_to_outline(&outline, &walk.chunk, segment->id.period_s);
	outline.is_closed &= !walk.torn;
	outline.is_damaged = walk.skipped;
	return outline;
}

struct op_outline op_segment_outline_of(int dir, struct op_segment_id id)
{
	op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;

	return op_failed(op_segment_open(dir, id, &segment)) ? (struct op_outline){ 0 }
							     : op_segment_outline(&segment);
}

bool op_segment_is_intact(int dir, struct op_segment_id id)
{
	op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;
	op_autobuffer struct op_buffer payload = { 0 };

	if (op_failed(op_segment_open(dir, id, &segment)))
		return false;
	while (op_segment_next(&segment))
		if (segment.chunk.size && op_failed(op_segment_payload(&segment, &payload)))
			return false;
	return segment.chunk.type == OP_CHUNK_END && !segment.skipped && !segment.torn;
}

void op_chunk_add(struct op_chunk *sum, const struct op_chunk *chunk)
{
	sum->start_ns = sum->end_ns ? OP_MIN(sum->start_ns, chunk->start_ns) : chunk->start_ns;
	sum->end_ns = OP_MAX(sum->end_ns, chunk->end_ns);
	sum->samples += chunk->samples;
}
