// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/minidebug.h"

#include <errno.h>
#include <lzma.h>
#include <sys/mman.h>

#include "libutil/file.h"

#define MAX_UNPACKED_MB 128

static struct op_error *unpack(const char *path, struct op_cursor packed, int fd)
{
	const uint64_t limit = (uint64_t)MAX_UNPACKED_MB << 20;
	op_cleanup(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, limit, 0);
	uint8_t block[65536];

	stream.next_in = packed.at;
	stream.avail_in = packed.left;
	while (status == LZMA_OK) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = lzma_code(&stream, LZMA_FINISH);
		if (stream.total_out > limit || status == LZMA_MEMLIMIT_ERROR)
			return op_error_new(OP_ERR_LIMIT,
					    "the .gnu_debugdata of %s needs over %d MB to unpack",
					    path, MAX_UNPACKED_MB);
		if (!op_file_write(fd, block, sizeof(block) - stream.avail_out))
			return op_error_from_errno(errno, "cannot unpack the symbols of %s", path);
	}
	if (status != LZMA_STREAM_END)
		return op_error_new(OP_ERR_CORRUPT, "the .gnu_debugdata of %s is damaged", path);
	return NULL;
}

struct op_error *op_minidebug_open(const struct op_object *binary, struct op_object **ret)
{
	struct op_section section;

	*ret = NULL;
	if (!op_section_by_name(binary, ".gnu_debugdata", &section))
		return NULL;

	op_autobuffer struct op_buffer name = { 0 };
	op_autoclose int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);

	if (fd < 0)
		return op_error_from_errno(errno, "cannot unpack the symbols of %s", binary->path);
	OP_TRY(unpack(binary->path, op_section_bytes(&section), fd));
	op_buffer_printf(&name, "the .gnu_debugdata of %s", binary->path);
	return op_object_adopt(op_steal_fd(&fd), op_buffer_text(&name), ret);
}
