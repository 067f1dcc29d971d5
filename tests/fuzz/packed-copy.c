// SPDX-License-Identifier: GPL-3.0-or-later
/* A captured binary, from a profile that anyone may have written. */
#include <sys/mman.h>

#include "libop/store/packed_copy.h"
#include "libutil/file.h"
#include "tests/fuzz/harness/fuzz.h"

#define LIMIT (1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autoclose int from = memfd_create("packed", MFD_CLOEXEC);
	op_autoclose int to = memfd_create("unpacked", MFD_CLOEXEC);

	FUZZ_CHECK(from >= 0 && to >= 0 && op_file_write(from, data, size));
	if (op_is_packed_copy(from))
		op_error_free(op_packed_copy_read(from, "copy", LIMIT, to));
	FUZZ_CHECK(lseek(to, 0, SEEK_END) <= LIMIT);
	return 0;
}
