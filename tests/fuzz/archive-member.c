// SPDX-License-Identifier: GPL-3.0-or-later
/* Any user's archive. The input's first 512 bytes end its first page, so seeds can be small. */
#include <sys/mman.h>

#include "daemon/inspect/capture/member.h"
#include "libutil/file.h"
#include "tests/fuzz/harness/fuzz.h"

#define START (OP_PAGE_SIZE - 512)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autoclose int fd = memfd_create("input", MFD_CLOEXEC);

	FUZZ_CHECK(fd >= 0 && lseek(fd, START, SEEK_SET) > 0 && op_file_write(fd, data, size));
	for (uint64_t offset = 0; offset < START + size; offset += OP_PAGE_SIZE) {
		struct op_member member =
			op_member_read(fd, (struct op_member_search){ offset, 1 << 16, 1 << 16 });
		op_autoclose int copy = member.found.handle;

		if (!member.start) {
			FUZZ_CHECK(copy < 0);
			continue;
		}
		FUZZ_CHECK(op_outline_has_code_at(&member.found.outline, offset - member.start));
		FUZZ_CHECK(member.start + member.found.identity.size <= START + size);
		FUZZ_CHECK(*member.name != '/' && !strstr(member.name, "/../"));
	}
	return 0;
}
