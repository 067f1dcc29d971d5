// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/retention.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/store/binaries.h"
#include "libop/store/segment.h"
#include "libutil/clock.h"
#include "libutil/file.h"

#define DAY_NS (OP_NS_PER_S * 24 * 3600)
/* A binary that has run within the fewest of these is never evicted. */
#define MOST_IDLE_DAYS 1024
#define FEWEST_IDLE_DAYS 4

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

uint64_t op_retention_binary_bytes(int dir)
{
	return prune_binaries(dir, 0);
}

void op_retention_evict_binaries(int dir, uint64_t max_bytes, uint64_t now_ns,
				 const struct op_notifier *notifier)
{
	uint64_t size = prune_binaries(dir, 0);

	for (uint64_t days = MOST_IDLE_DAYS; days >= FEWEST_IDLE_DAYS && size > max_bytes / 8 * 3;
	     days /= 2) {
		const uint64_t needed_ns = now_ns - OP_MIN(now_ns, days * DAY_NS), before = size;

		size = prune_binaries(dir, needed_ns);
		if (size < before)
			op_notify(notifier, OP_NOTICE,
				  "removed the copies of binaries that last ran before %s, to "
				  "leave room for new ones; raise --max-size to keep their names",
				  op_time_text(needed_ns).text);
	}
}

/* The binaries that the segments from @at on need were last needed at this time or later. */
static uint64_t earliest_need_ns(int dir, const op_segment_ids *ids, size_t at)
{
	uint64_t earliest_ns = UINT64_MAX;

	/* The first segment's is the earliest, unless the clock was wrong then. */
	for (; at < ids->count; at = op_segments_skip(ids, at))
		earliest_ns =
			OP_MIN(earliest_ns,
			       op_segment_outline_of(dir, ids->items[at]).needs_ns ?: UINT64_MAX);
	return earliest_ns == UINT64_MAX ? 0 : earliest_ns;
}

/* Of the segment at @at. If a wrong clock has put it in the future, it is the next's. */
static uint64_t age_ns(int dir, const op_segment_ids *ids, size_t at, uint64_t now_ns)
{
	for (; at < ids->count; at = op_segments_skip(ids, at)) {
		uint64_t written_ns = op_segment_written_ns(dir, ids->items[at]);

		if (written_ns <= now_ns)
			return now_ns - written_ns;
	}
	return 0;
}

/* Of the segments from @at on. */
static uint64_t size_from(int dir, const op_segment_ids *ids, size_t at)
{
	uint64_t size = 0;

	for (size_t i = at; i < ids->count; i++)
		size += status_of(dir, op_segment_name(ids->items[i]).text).st_size;
	return size;
}

uint64_t op_retention_bytes(int dir)
{
	op_autovec op_segment_ids ids = { 0 };

	return op_failed(op_segments_list(dir, &ids))
		       ? 0
		       : size_from(dir, &ids, 0) + prune_binaries(dir, 0);
}

/* The finer segments go first, so that none is left to pass for a part of the profile. */
static struct op_error *drop(int dir, const op_segment_ids *ids, size_t at, const char *bound,
			     const struct op_notifier *notifier, struct op_chunk *dropped)
{
	const struct op_outline outline = op_segment_outline_of(dir, ids->items[at]);

	for (size_t i = op_segments_skip(ids, at); i-- > at;) {
		struct op_segment_name name = op_segment_name(ids->items[i]);

		if (unlinkat(dir, name.text, 0) && (i == at || errno != ENOENT))
			return op_error_from_errno(errno, "cannot drop the segment %s", name.text);
	}
	op_notify(notifier, OP_NOTICE,
		  "dropped the segment %s, with %" PRIu64
		  " samples from %s to %s, to stay within %s",
		  op_segment_name(ids->items[at]).text, outline.slices.samples,
		  op_time_text(outline.slices.start_ns).text,
		  op_time_text(outline.slices.end_ns).text, bound);
	if (outline.slices.end_ns)
		op_chunk_add(dropped, &outline.slices);
	if (outline.dropped.end_ns)
		op_chunk_add(dropped, &outline.dropped);
	return NULL;
}

struct op_error *op_retention_apply(int dir, struct op_retention retention, uint64_t now_ns,
				    const struct op_notifier *notifier, struct op_chunk *dropped)
{
	op_autovec op_segment_ids ids = { 0 };
	uint64_t binary_bytes = prune_binaries(dir, 0);

	OP_TRY(op_segments_list(dir, &ids));
	for (size_t at = 0, next; at < ids.count && (next = op_segments_skip(&ids, at)) < ids.count;
	     at = next) {
		bool too_large = retention.max_bytes &&
				 size_from(dir, &ids, at) + binary_bytes > retention.max_bytes;
		bool too_old = retention.max_age_ns &&
			       age_ns(dir, &ids, at, now_ns) > retention.max_age_ns;

		if (!too_large && !too_old)
			break;
		OP_TRY(drop(dir, &ids, at, too_large ? "--max-size" : "--max-age", notifier,
			    dropped));
		binary_bytes = prune_binaries(dir, earliest_need_ns(dir, &ids, next));
	}
	return NULL;
}
