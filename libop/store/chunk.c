// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/chunk.h"

#include <inttypes.h>
#include <xxhash.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "libutil/cursor.h"

#define MAGIC 0x4b435044 /* "DPCK" */
#define ZSTD_LEVEL 1

static uint64_t header_checksum(const void *header, uint64_t offset)
{
	return XXH3_64bits_withSeed(header, OP_CHUNK_HEADER_SIZE - sizeof(uint64_t), offset);
}

static struct op_error *too_large(size_t size)
{
	return op_error_new(OP_ERR_LIMIT, "a chunk of %zu bytes is over the limit of %u MiB", size,
			    OP_MAX_CHUNK_SIZE >> 20);
}

static bool had_memory(size_t zstd_result)
{
	return ZSTD_getErrorCode(zstd_result) != ZSTD_error_memory_allocation;
}

struct op_error *op_chunk_pack(const struct op_chunk *about, const void *payload, size_t size,
			       uint64_t offset, struct op_buffer *out)
{
	size_t bound = ZSTD_compressBound(size), start = out->size;

	if (bound > OP_MAX_CHUNK_SIZE)
		return too_large(size);

	op_autofree void *packed = malloc(bound);

	OP_TRY_ALLOC(packed);

	size_t packed_size = size ? ZSTD_compress(packed, bound, payload, size, ZSTD_LEVEL) : 0;

	OP_TRY_ALLOC(had_memory(packed_size));
	if (ZSTD_isError(packed_size))
		return op_error_new(OP_ERR_SYSTEM, "cannot compress: %s",
				    ZSTD_getErrorName(packed_size));

	op_buffer_put_le(out, MAGIC, 4);
	op_buffer_put_le(out, OP_FORMAT_VERSION, 2);
	op_buffer_put_le(out, about->type, 2);
	op_buffer_put_le(out, packed_size, 4);
	op_buffer_put_le(out, size, 4);
	op_buffer_put_le(out, about->start_ns, 8);
	op_buffer_put_le(out, about->end_ns, 8);
	op_buffer_put_le(out, about->samples, 8);
	op_buffer_put_le(out, XXH3_64bits(packed, packed_size), 8);
	OP_TRY(op_buffer_check(out));
	op_buffer_put_le(out, header_checksum(out->data + start, offset), 8);
	op_buffer_put(out, packed, packed_size);
	return op_buffer_check(out);
}

bool op_chunk_parse(const void *bytes, size_t size, uint64_t offset, struct op_chunk *ret)
{
	struct op_cursor in = op_cursor_of(bytes, size);
	struct op_chunk chunk;

	if (op_cursor_u32(&in) != MAGIC)
		return false;
	chunk.version = op_cursor_u16(&in);
	chunk.type = op_cursor_u16(&in);
	chunk.packed_size = op_cursor_u32(&in);
	chunk.size = op_cursor_u32(&in);
	chunk.start_ns = op_cursor_u64(&in);
	chunk.end_ns = op_cursor_u64(&in);
	chunk.samples = op_cursor_u64(&in);
	chunk.checksum = op_cursor_u64(&in);

	uint64_t checksum = op_cursor_u64(&in);

	if (in.failed || checksum != header_checksum(bytes, offset))
		return false;
	*ret = chunk;
	return true;
}

struct op_error *op_format_unsupported(uint64_t version)
{
	return op_error_new(OP_ERR_UNSUPPORTED,
			    "it has format version %" PRIu64 ", and this release reads up to %u; "
			    "upgrade domprof",
			    version, OP_FORMAT_VERSION);
}

struct op_error *op_chunk_check(const struct op_chunk *chunk)
{
	size_t size = OP_MAX(chunk->size, chunk->packed_size);

	if (!chunk->version || chunk->version > OP_FORMAT_VERSION)
		return op_format_unsupported(chunk->version);
	return size > OP_MAX_CHUNK_SIZE ? too_large(size) : NULL;
}

struct op_error *op_chunk_unpack(const struct op_chunk *chunk, const void *packed,
				 struct op_buffer *out)
{
	if (XXH3_64bits(packed, chunk->packed_size) != chunk->checksum)
		return op_error_new(OP_ERR_CORRUPT, "its checksum is wrong");
	op_buffer_resize(out, 0);

	void *room = op_buffer_reserve(out, chunk->size);

	OP_TRY_ALLOC(room);

	size_t size = ZSTD_decompress(room, chunk->size, packed, chunk->packed_size);

	OP_TRY_ALLOC(had_memory(size));
	if (size != chunk->size)
		return op_error_new(OP_ERR_CORRUPT, "it does not unpack to its stated size");
	op_buffer_resize(out, chunk->size);
	return NULL;
}
