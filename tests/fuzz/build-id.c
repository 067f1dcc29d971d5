// SPDX-License-Identifier: GPL-3.0-or-later
/* Any user's file, whose build-id and fingerprint are read piece by piece, and a run of notes. */
#include <sys/mman.h>

#include "libop/image/identity.h"
#include "libutil/file.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autoclose int fd = memfd_create("input", MFD_CLOEXEC);
	struct op_build_id in_memory = { 0 };
	struct op_identity of_file;

	FUZZ_CHECK(fd >= 0 && op_file_write(fd, data, size));
	FUZZ_CHECK(!op_identity_of_file(fd, "input", &of_file));
	FUZZ_CHECK(op_identity_matches(&of_file, &of_file));
	op_build_id_from_elf(data, size, &in_memory);
	FUZZ_CHECK(op_build_id_equal(&of_file.build_id, &in_memory));
	op_build_id_from_notes(data, size, &in_memory);
	FUZZ_CHECK(in_memory.size <= OP_BUILD_ID_MAX);
	return 0;
}
