// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/retention.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/store/binaries.h"
#include "libop/store/segment.h"
#include "libutil/clock.h"
#include "libutil/file.h"

struct contents {
	struct op_chunk slices, dropped;
	uint64_t first_end_ns;
};

static struct contents contents_of(int dir, uint64_t number, bool first_slice_only)
{
	op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;
	struct contents contents = { 0 };

	if (op_failed(op_segment_open(dir, number, &segment)))
		return contents;
	while (!(first_slice_only && contents.first_end_ns) && op_segment_next(&segment)) {
		if (segment.chunk.type == OP_CHUNK_DROPPED)
			op_chunk_add(&contents.dropped, &segment.chunk);
		if (segment.chunk.type != OP_CHUNK_SLICE)
			continue;
		op_chunk_add(&contents.slices, &segment.chunk);
		if (!contents.first_end_ns)
			contents.first_end_ns = segment.chunk.end_ns;
	}
	return contents;
}

static struct stat status_of(int dir, const char *name)
{
	struct stat status;

	return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) ? (struct stat){ 0 } : status;
}

/* Removes the binaries that were last needed before @needed_ns. Returns the size of the rest. */
static uint64_t prune_binaries(int dir, uint64_t needed_ns)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(dir, OP_BINARIES_FOLDER);
	uint64_t size = 0;

	for (const char *name; listing && (name = op_folder_next(listing));) {
		struct stat status = status_of(dirfd(listing), name);

		/* Some file systems keep whole seconds only. */
		if (status.st_mtim.tv_sec >= op_timespec_of(needed_ns).tv_sec ||
		    unlinkat(dirfd(listing), name, 0))
			size += status.st_size;
	}
	return size;
}

/* The binaries that these segments need were last needed at this time or later. */
static uint64_t earliest_end_ns(int dir, const uint64_t *numbers, size_t count)
{
	uint64_t earliest_ns = UINT64_MAX;

	/* The first segment's is the earliest, unless the clock was wrong then. */
	for (size_t i = 0; i < count; i++)
		earliest_ns = OP_MIN(earliest_ns,
				     contents_of(dir, numbers[i], true).first_end_ns ?: UINT64_MAX);
	return earliest_ns == UINT64_MAX ? 0 : earliest_ns;
}

/* Of the first of these segments. If a wrong clock has put it in the future, it is the next's. */
static uint64_t age_ns(int dir, const uint64_t *numbers, size_t count, uint64_t now_ns)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t written_ns = op_segment_written_ns(dir, numbers[i]);

		if (written_ns <= now_ns)
			return now_ns - written_ns;
	}
	return 0;
}

static struct op_error *drop(int dir, uint64_t number, const char *bound,
			     const struct op_notifier *notifier, struct op_chunk *dropped)
{
	struct op_segment_name name = op_segment_name(number);
	struct contents contents = contents_of(dir, number, false);

	if (unlinkat(dir, name.text, 0))
		return op_error_from_errno(errno, "cannot drop the segment %s", name.text);
	op_notify(notifier, OP_NOTICE,
		  "dropped the segment %s, with %" PRIu64
		  " samples from %s to %s, to stay within %s",
		  name.text, contents.slices.samples, op_time_text(contents.slices.start_ns).text,
		  op_time_text(contents.slices.end_ns).text, bound);
	if (contents.slices.end_ns)
		op_chunk_add(dropped, &contents.slices);
	if (contents.dropped.end_ns)
		op_chunk_add(dropped, &contents.dropped);
	return NULL;
}

struct op_error *op_retention_apply(int dir, struct op_retention retention, uint64_t now_ns,
				    const struct op_notifier *notifier, struct op_chunk *dropped)
{
	op_autovec op_segment_numbers numbers = { 0 };
	uint64_t segment_bytes = 0, binary_bytes = prune_binaries(dir, 0);

	OP_TRY(op_segments_list(dir, &numbers));
	op_vec_each(number, &numbers)
		segment_bytes += status_of(dir, op_segment_name(*number).text).st_size;

	for (size_t i = 0; i + 1 < numbers.count; i++) {
		struct stat status = status_of(dir, op_segment_name(numbers.items[i]).text);
		const uint64_t *rest = &numbers.items[i];
		const size_t nr_rest = numbers.count - i;
		bool too_large =
			retention.max_bytes && segment_bytes + binary_bytes > retention.max_bytes;
		bool too_old = retention.max_age_ns &&
			       age_ns(dir, rest, nr_rest, now_ns) > retention.max_age_ns;

		if (!too_large && !too_old)
			break;
		OP_TRY(drop(dir, numbers.items[i], too_large ? "--max-size" : "--max-age", notifier,
			    dropped));
		segment_bytes -= status.st_size;
		binary_bytes = prune_binaries(dir, earliest_end_ns(dir, rest + 1, nr_rest - 1));
	}
	return NULL;
}
