// SPDX-License-Identifier: GPL-3.0-or-later
/* A segment file: the search for chunks, and their unpacking. */
#include <sys/mman.h>

#include "libop/store/segment.h"
#include "libutil/file.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_segment_close) struct op_segment segment = { .fd = memfd_create("segment", 0),
								   .size = size };
	op_autobuffer struct op_buffer payload = { 0 };

	FUZZ_CHECK(op_file_write(segment.fd, data, size));
	for (uint64_t end = 0; op_segment_next(&segment); end = segment.next) {
		FUZZ_CHECK(segment.offset >= end && segment.next > end && segment.next <= size);
		if (!op_failed(op_segment_payload(&segment, &payload)))
			FUZZ_CHECK(payload.size == segment.chunk.size);
	}
	return 0;
}
