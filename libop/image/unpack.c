// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/unpack.h"

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define STEP ((size_t)1 << 20)
/* Linux packs itself with windows of up to 128 MB. */
#define WINDOW_LOG 27

/* Of the x86 boot protocol. */
#define SECTOR_SIZE 512
#define SETUP_SECTORS_AT 0x1f1
#define SIGNATURE_AT 0x202
#define PAYLOAD_AT 0x248

struct output {
	struct op_buffer *buffer;
	size_t limit;
};

/* Room for STEP more bytes. */
static struct op_error *make_room(struct output *out, uint8_t **ret)
{
	*ret = op_buffer_reserve(out->buffer, STEP);
	OP_TRY_ALLOC(*ret);
	return NULL;
}

static struct op_error *claim(struct output *out, size_t size)
{
	op_buffer_resize(out->buffer, out->buffer->size + size);
	if (out->buffer->size > out->limit)
		return op_error_new(OP_ERR_LIMIT, "it unpacks to more than the limit of %zu MB",
				    out->limit >> 20);
	return NULL;
}

static struct op_error *damaged(const char *format)
{
	return op_error_new(OP_ERR_CORRUPT, "its %s data is damaged or cut short", format);
}

/* Each stops at the end of the first stream, since Linux appends the unpacked size. */

static struct op_error *unpack_gzip(struct op_cursor in, struct output *out)
{
	op_cleanup(inflateEnd) z_stream stream = {
		.next_in = in.at,
		.avail_in = OP_MIN(in.left, UINT32_MAX),
	};
	int status = inflateInit2(&stream, 16 + MAX_WBITS);

	while (status == Z_OK) {
		OP_TRY(make_room(out, &stream.next_out));
		stream.avail_out = STEP;
		status = inflate(&stream, Z_NO_FLUSH);
		OP_TRY(claim(out, STEP - stream.avail_out));
	}
	OP_TRY_ALLOC(status != Z_MEM_ERROR);
	return status == Z_STREAM_END ? NULL : damaged("gzip");
}

static struct op_error *unpack_xz(struct op_cursor in, struct output *out)
{
	op_cleanup(lzma_end) lzma_stream stream = { .next_in = in.at, .avail_in = in.left };
	lzma_ret status = lzma_stream_decoder(&stream, UINT64_C(2) << WINDOW_LOG, 0);

	while (status == LZMA_OK) {
		OP_TRY(make_room(out, &stream.next_out));
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		OP_TRY(claim(out, STEP - stream.avail_out));
	}
	OP_TRY_ALLOC(status != LZMA_MEM_ERROR);
	return status == LZMA_STREAM_END ? NULL : damaged("xz");
}

OP_DEFINE_CLEANUP(ZSTD_DCtx, ZSTD_freeDCtx)

static struct op_error *unpack_zstd(struct op_cursor in, struct output *out)
{
	op_cleanup(ZSTD_freeDCtxp) ZSTD_DCtx *context = ZSTD_createDCtx();
	ZSTD_inBuffer input = { in.at, in.left, 0 };

	OP_TRY_ALLOC(context);
	ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, WINDOW_LOG);
	for (;;) {
		uint8_t *room;

		OP_TRY(make_room(out, &room));

		ZSTD_outBuffer output = { room, STEP, 0 };
		size_t pending = ZSTD_decompressStream(context, &output, &input);

		OP_TRY(claim(out, output.pos));
		if (!pending)
			return NULL;
		if (ZSTD_isError(pending) || (input.pos == input.size && output.pos < STEP))
			return damaged("zstd");
	}
}

static const struct format {
	const char *name, *magic;
	struct op_error *(*unpack)(struct op_cursor in, struct output *out);
} formats[] = {
	{ "gzip", "\x1f\x8b", unpack_gzip },
	{ "xz", "\3757zXZ", unpack_xz },
	{ "zstd", "\x28\xb5\x2f\xfd", unpack_zstd },
	{ "lz4", "\x02\x21\x4c\x18", NULL },
	{ "lzo", "\x89LZO", NULL },
	{ "bzip2", "BZh", NULL },
};

static bool starts_with(struct op_cursor bytes, const char *magic)
{
	const void *start = op_cursor_bytes(&bytes, strlen(magic));

	return start && !memcmp(start, magic, strlen(magic));
}

static const struct format *format_of(struct op_cursor stream)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(formats); i++)
		if (starts_with(stream, formats[i].magic))
			return &formats[i];
	return NULL;
}

static bool is_vmlinuz(struct op_cursor file)
{
	return starts_with(op_cursor_at(file, SIGNATURE_AT), "HdrS");
}

static struct op_cursor payload_of(struct op_cursor file)
{
	struct op_cursor setup = op_cursor_at(file, SETUP_SECTORS_AT);
	struct op_cursor payload = op_cursor_at(file, PAYLOAD_AT);

	op_cursor_skip(&file, (op_cursor_u8(&setup) + 1) * SECTOR_SIZE);
	op_cursor_skip(&file, op_cursor_u32(&payload));
	return op_cursor_take(&file, op_cursor_u32(&payload));
}

bool op_kernel_is_packed(struct op_cursor file)
{
	return format_of(file) || is_vmlinuz(file);
}

struct op_error *op_kernel_unpack(struct op_cursor file, size_t limit, struct op_buffer *out)
{
	struct op_cursor stream = is_vmlinuz(file) ? payload_of(file) : file;
	const struct format *format = format_of(stream);

	if (stream.failed)
		return op_error_new(OP_ERR_CORRUPT, "it is a vmlinuz that was cut short");
	if (!format || !format->unpack)
		return op_error_new(
			OP_ERR_UNSUPPORTED,
			"it is packed with %s, and not with gzip, xz or zstd; unpack it first",
			format ? format->name : "an unknown method");
	return format->unpack(stream, &(struct output){ out, limit });
}
