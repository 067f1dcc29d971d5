// SPDX-License-Identifier: GPL-3.0-or-later
/* Segment files: their names, and a walk over their chunks that survives damage. */
#pragma once

#include "libop/store/chunk.h"
#include "libutil/vec.h"

struct op_segment_name {
	char text[32];
};

struct op_segment_name op_segment_name(uint64_t number);
bool op_segment_number(const char *name, uint64_t *ret);

typedef OP_VEC(uint64_t) op_segment_numbers;

/* Adds the numbers of the segments in the folder @dir to @numbers, oldest first. */
op_must_check struct op_error *op_segments_list(int dir, op_segment_numbers *numbers);

/* The modification time of that segment, or 0 if it is gone. */
uint64_t op_segment_written_ns(int dir, uint64_t number);

/* Tells readers, for as long as @fd is open, that the file is still being written. */
void op_segment_mark_live(int fd);

/* Chunks that were written by the time of the opening. */
struct op_segment {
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

op_must_check struct op_error *op_segment_open(int dir, uint64_t number, struct op_segment *ret);
void op_segment_close(struct op_segment *segment);

/* Steps to the next chunk with an intact header. False at the end. */
bool op_segment_next(struct op_segment *segment);

/* Replaces the contents of @out with the current chunk's payload, checked and unpacked. */
op_must_check struct op_error *op_segment_payload(const struct op_segment *segment,
						  struct op_buffer *out);

/* Widens the times of @sum to those of @chunk, and adds its samples. */
void op_chunk_add(struct op_chunk *sum, const struct op_chunk *chunk);
