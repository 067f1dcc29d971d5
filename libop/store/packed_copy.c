// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/packed_copy.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "libutil/cursor.h"
#include "libutil/file.h"

/* It more than halves libc. Level 1 takes a quarter less time, and leaves 6 % more. */
#define LEVEL 2
#define MAX_WINDOW_LOG 23
#define STEP ((size_t)ZSTD_BLOCKSIZE_MAX)

OP_DEFINE_CLEANUP(ZSTD_CCtx, ZSTD_freeCCtx)
OP_DEFINE_CLEANUP(ZSTD_DCtx, ZSTD_freeDCtx)

static bool pack_step(ZSTD_CCtx *context, ZSTD_inBuffer in, bool is_last, void *room, int to)
{
	size_t pending;

	do {
		ZSTD_outBuffer out = { room, STEP, 0 };

		pending = ZSTD_compressStream2(context, &out, &in,
					       is_last ? ZSTD_e_end : ZSTD_e_continue);
		if (ZSTD_isError(pending)) {
			errno = ENOMEM;
			return false;
		}
		if (!op_file_write(to, room, out.pos))
			return false;
	} while (is_last ? pending != 0 : in.pos < in.size);
	return true;
}

bool op_packed_copy_write(int from, int to, uint64_t size)
{
	op_cleanup(ZSTD_freeCCtxp) ZSTD_CCtx *context = ZSTD_createCCtx();
	op_autofree char *blocks = malloc(2 * STEP);
	uint64_t done = 0;

	if (!context || !blocks)
		return false;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(context, size);
	do {
		const size_t step = OP_MIN(size - done, STEP);
		const ssize_t got = op_file_pread(from, blocks, step, done);

		if (got != (ssize_t)step) {
			errno = got < 0 ? errno : ENODATA;
			return false;
		}
		done += step;
		if (!pack_step(context, (ZSTD_inBuffer){ blocks, step, 0 }, done == size,
			       blocks + STEP, to))
			return false;
	} while (done < size);
	return true;
}

bool op_is_packed_copy(int fd)
{
	uint8_t magic[sizeof(uint32_t)] = { 0 };
	struct op_cursor start = op_cursor_of(magic, sizeof(magic));

	op_file_pread(fd, magic, sizeof(magic), 0);
	return op_cursor_u32(&start) == ZSTD_MAGICNUMBER;
}

/* Refills @in, whose bytes are at @block, once it is used up. False with errno set on failure. */
static bool refill(int from, uint64_t *offset, void *block, ZSTD_inBuffer *in)
{
	if (in->pos < in->size)
		return true;

	const ssize_t got = op_file_pread(from, block, STEP, *offset);

	*in = (ZSTD_inBuffer){ block, OP_MAX(got, 0), 0 };
	*offset += in->size;
	return got >= 0;
}

struct op_error *op_packed_copy_read(int from, const char *name, uint64_t limit, int to)
{
	op_cleanup(ZSTD_freeDCtxp) ZSTD_DCtx *context = ZSTD_createDCtx();
	op_autofree char *blocks = malloc(2 * STEP);
	ZSTD_inBuffer in = { 0 };
	uint64_t offset = 0, size = 0;

	OP_TRY_ALLOC(context && blocks);
	ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
	for (size_t pending = 1; pending;) {
		ZSTD_outBuffer out = { blocks + STEP, STEP, 0 };

		if (!refill(from, &offset, blocks, &in))
			return op_error_from_errno(errno, "cannot read %s", name);
		pending = ZSTD_decompressStream(context, &out, &in);
		OP_TRY_ALLOC(ZSTD_getErrorCode(pending) != ZSTD_error_memory_allocation);
		if (ZSTD_isError(pending))
			return op_error_new(OP_ERR_CORRUPT,
					    "%s is damaged: it does not unpack (%s)", name,
					    ZSTD_getErrorName(pending));
		if (pending && !in.size && !out.pos)
			return op_error_new(OP_ERR_CORRUPT,
					    "%s is truncated: it does not unpack to its end", name);
		size += out.pos;
		if (size > limit)
			return op_error_new(OP_ERR_LIMIT,
					    "%s unpacks to more than the limit of %" PRIu64 " MiB",
					    name, limit >> 20);
		if (!op_file_write(to, out.dst, out.pos))
			return op_error_from_errno(errno, "cannot unpack %s", name);
	}
	return NULL;
}
