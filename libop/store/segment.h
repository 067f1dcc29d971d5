// SPDX-License-Identifier: GPL-3.0-or-later
/* Segment files: their names, and a walk over their chunks that survives damage. */
#pragma once

#include "libop/store/chunk.h"
#include "libutil/vec.h"

/*
 * The recorder numbers the segments that it writes. A merged segment has all the samples of those
 * from @first to @last, in a slice for each period of @period_s seconds.
 */
struct op_segment_id {
	uint64_t first, last;
	uint32_t period_s; /* 0 for a recorded segment, whose two numbers are equal */
};

static inline struct op_segment_id op_recorded_segment(uint64_t number)
{
	return (struct op_segment_id){ number, number, 0 };
}

struct op_segment_name {
	char text[64];
};

struct op_segment_name op_segment_name(struct op_segment_id id);
bool op_segment_parse(const char *name, struct op_segment_id *ret);

/*
 * Oldest first. A merged segment is followed by the finer ones that it has the samples of, as far
 * as they are still there. So the list is a forest, in which only the roots add up to the profile.
 */
typedef OP_VEC(struct op_segment_id) op_segment_ids;

/* Adds the segments in the folder @dir to the empty list @ids. */
op_must_check struct op_error *op_segments_list(int dir, op_segment_ids *ids);

/* The position after the segment at @at and all the finer ones that it covers. */
size_t op_segments_skip(const op_segment_ids *ids, size_t at);

/* Whether the segment at @at has finer ones that together hold all of its samples. */
bool op_segments_can_refine(const op_segment_ids *ids, size_t at);

/* The modification time of that segment, or 0 if it is gone. */
uint64_t op_segment_written_ns(int dir, struct op_segment_id id);

/*
 * Asks the recorder not to remove merged samples' finer segments for as long as @dir, the profile's
 * folder, is open. It never waits, and the recorder goes ahead if it is short of room.
 */
void op_segments_pin(int dir);
bool op_segments_are_pinned(int dir);

/* Tells readers, for as long as @fd is open, that the file is still being written. */
void op_segment_mark_live(int fd);

/* Chunks that were written by the time of the opening. */
struct op_segment {
	struct op_segment_id id;
	int fd;
	uint64_t size;
	bool live;

	struct op_chunk chunk; /* the current one */
	uint64_t offset, next; /* of it, and of the one after */
	uint64_t skipped;      /* bytes between chunks that belong to none */
	bool torn;	       /* the file ends in something that is no whole chunk */
};

#define OP_SEGMENT_INIT  \
	{                \
		.fd = -1 \
	}

op_must_check struct op_error *op_segment_open(int dir, struct op_segment_id id,
					       struct op_segment *ret);
void op_segment_close(struct op_segment *segment);

/* Steps to the next chunk with an intact header. False at the end. */
bool op_segment_next(struct op_segment *segment);

/* Replaces the contents of @out with the current chunk's payload, checked and unpacked. */
op_must_check struct op_error *op_segment_payload(const struct op_segment *segment,
						  struct op_buffer *out);

/* What the headers of a segment tell. The times of a sum are 0 if it has no such chunks. */
struct op_outline {
	struct op_chunk slices, dropped, late_names;
	uint64_t needs_ns; /* its binaries were last needed at this time or later; 0 if it has none
			    */
	uint64_t named;	   /* see OP_CHUNK_NAMED */
	bool is_closed;	   /* and nothing is torn off it */
	bool is_damaged;
	bool is_foreign; /* it has chunks that this release does not write to such a segment */
};

/* Leaves @segment where it is. */
struct op_outline op_segment_outline(const struct op_segment *segment);
/* All zeros if the segment cannot be opened. */
struct op_outline op_segment_outline_of(int dir, struct op_segment_id id);

/* Whether the whole segment is there, and every checksum in it is right. */
bool op_segment_is_intact(int dir, struct op_segment_id id);

/* Widens the times of @sum to those of @chunk, and adds its samples. */
void op_chunk_add(struct op_chunk *sum, const struct op_chunk *chunk);
