// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/segment.h"

#include <errno.h>
#include <inttypes.h>

#include "libutil/clock.h"
#include "libutil/file.h"

#define SEARCH_STEP 16384

struct op_segment_name op_segment_name(uint64_t number)
{
	struct op_segment_name name;

	snprintf(name.text, sizeof(name.text), "%08" PRIu64 ".seg", number);
	return name;
}

bool op_segment_number(const char *name, uint64_t *ret)
{
	struct op_span digits = op_span_of(name);

	return op_span_eat_suffix(&digits, ".seg") && op_span_number(digits, 10, ret) &&
	       !strcmp(name, op_segment_name(*ret).text);
}

static int compare_numbers(const void *a, const void *b)
{
	return OP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct op_error *op_segments_list(int dir, op_segment_numbers *numbers)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(dir, ".");
	uint64_t number;

	if (!listing)
		return op_error_from_errno(errno, "cannot list the profile's segments");
	for (const char *name; (name = op_folder_next(listing));)
		if (op_segment_number(name, &number))
			OP_TRY_ALLOC(op_vec_push(numbers, number));
	op_vec_sort(numbers, compare_numbers);
	return NULL;
}

uint64_t op_segment_written_ns(int dir, uint64_t number)
{
	struct stat status;

	return fstatat(dir, op_segment_name(number).text, &status, AT_SYMLINK_NOFOLLOW)
		       ? 0
		       : op_timespec_ns(status.st_mtim);
}

void op_segment_mark_live(int fd)
{
	/* Without locks in the file system, readers merely warn that the segment is not closed. */
	fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

struct op_error *op_segment_open(int dir, uint64_t number, struct op_segment *ret)
{
	struct op_segment_name name = op_segment_name(number);
	struct flock lock = { .l_type = F_RDLCK };
	op_autoclose int fd = -1;
	struct stat status;

	OP_TRY(op_file_open(dir, name.text, 0, NULL, &fd));

	/* In this order, a segment that is not live has its final size. */
	bool live = !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;

	if (fstat(fd, &status))
		return op_error_from_errno(errno, "cannot open %s", name.text);
	*ret = (struct op_segment){ .fd = op_steal_fd(&fd), .size = status.st_size, .live = live };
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

void op_chunk_add(struct op_chunk *sum, const struct op_chunk *chunk)
{
	sum->start_ns = sum->end_ns ? OP_MIN(sum->start_ns, chunk->start_ns) : chunk->start_ns;
	sum->end_ns = OP_MAX(sum->end_ns, chunk->end_ns);
	sum->samples += chunk->samples;
}
