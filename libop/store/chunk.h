// SPDX-License-Identifier: GPL-3.0-or-later
/* Chunks: the checksummed units of which a segment file is made. */
#pragma once

#include "libutil/buffer.h"

#define OP_FORMAT_VERSION 2 /* the one that is written; all earlier ones are read */
#define OP_CHUNK_HEADER_SIZE 56
#define OP_MAX_CHUNK_SIZE (64u << 20) /* packed or not */

enum op_chunk_type {
	OP_CHUNK_SLICE = 1,
	OP_CHUNK_END = 2,	 /* the writer closed the segment */
	OP_CHUNK_DROPPED = 3,	 /* these times and samples were dropped from the profile */
	OP_CHUNK_LATE_NAMES = 4, /* amendments to the earlier slices that start at these times */
	OP_CHUNK_MERGED = 5,	 /* a slice that was merged from others, and has no seconds */
	OP_CHUNK_NAMED = 6, /* @samples numbers the last segment whose late names they have had */
};

struct op_chunk {
	uint16_t version, type;
	uint32_t packed_size, size; /* of the payload */
	uint64_t start_ns, end_ns;
	uint64_t samples;
	uint64_t checksum; /* of the packed payload */
};

static inline bool op_chunk_has_slice(const struct op_chunk *chunk)
{
	return chunk->type == OP_CHUNK_SLICE || chunk->type == OP_CHUNK_MERGED;
}

/*
 * Appends a chunk with the type, times and samples of @about. It is valid only at @offset in its
 * file, so no name inside a payload can pass for a chunk when a reader searches after damage.
 */
op_must_check struct op_error *op_chunk_pack(const struct op_chunk *about, const void *payload,
					     size_t size, uint64_t offset, struct op_buffer *out);

/* Whether @size bytes, found at @offset, begin with an intact header. */
bool op_chunk_parse(const void *bytes, size_t size, uint64_t offset, struct op_chunk *ret);

/* The error for a format version that this release does not read. */
struct op_error *op_format_unsupported(uint64_t version);

/* Whether we can take the chunk's version and sizes. Ask before reading its payload. */
op_must_check struct op_error *op_chunk_check(const struct op_chunk *chunk);

/* Replaces the contents of @out. */
op_must_check struct op_error *op_chunk_unpack(const struct op_chunk *chunk, const void *packed,
					       struct op_buffer *out);
