// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/export/gzip.h"

#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define DEFAULT_MEMORY_LEVEL 8

struct op_error *op_gzip(const struct op_buffer *bytes, struct op_buffer *out)
{
	if (bytes->size > UINT_MAX)
		return op_error_new(OP_ERR_LIMIT, "the export exceeds 4 GB; select fewer samples");

	z_stream stream = { .next_in = (const Bytef *)bytes->data, .avail_in = bytes->size };
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		Bytef block[16384];

		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = deflate(&stream, Z_FINISH);
		op_buffer_put(out, block, sizeof(block) - stream.avail_out);
	}
	deflateEnd(&stream);
	OP_TRY_ALLOC(status != Z_MEM_ERROR);
	if (status != Z_STREAM_END)
		return op_error_new(OP_ERR_SYSTEM, "cannot compress the export: %s",
				    zError(status));
	return op_buffer_check(out);
}
