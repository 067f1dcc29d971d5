// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/code_cache.h"

#include "daemon/inspect/capture/handle.h"
#include "libutil/file.h"
#include "libutil/index.h"

#define NR_PIECES 1024

struct piece {
	uint64_t offset; /* 0 in an unused one, since a file begins with no code */
	uint8_t bytes[OP_X86_LONGEST_CALL];
	bool was_read;
};

struct op_code_cache {
	struct piece pieces[NR_PIECES];
};

bool op_code_cache_read(struct op_code_cache **cache, int handle, uint64_t offset,
			uint8_t ret[OP_X86_LONGEST_CALL])
{
	*cache = *cache ?: calloc(1, sizeof(**cache));
	if (!*cache)
		return false;

	struct piece *piece = &(*cache)->pieces[op_hash(0, offset) % NR_PIECES];

	if (piece->offset != offset) {
		op_autoclose int fd = op_handle_open(handle);

		piece->offset = offset;
		piece->was_read = fd >= 0 && op_file_pread(fd, piece->bytes, sizeof(piece->bytes),
							   offset) == sizeof(piece->bytes);
	}
	memcpy(ret, piece->bytes, sizeof(piece->bytes));
	return piece->was_read;
}
