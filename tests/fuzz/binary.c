// SPDX-License-Identifier: GPL-3.0-or-later
/* What a report reads in a binary: symbols, stubs, links and lines. */
#include <sys/mman.h>

#include "libutil/file.h"
#include "pp/symbols/damage.h"
#include "pp/symbols/folding.h"
#include "pp/symbols/positions.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autofiles struct op_files files = { 0 };
	op_cleanup(op_functions_free) struct op_functions functions = { 0 };
	op_cleanup(op_positions_free) struct op_positions positions = { 0 };
	int fd = memfd_create("binary", MFD_CLOEXEC);
	struct op_build_id id;
	struct op_match match;
	uint32_t crc;

	FUZZ_CHECK(fd >= 0 && op_file_write(fd, data, size));
	if (op_failed(op_object_adopt(fd, "binary", &files.binary)))
		return 0;
	op_error_free(op_object_damage(files.binary));
	op_object_debuglink(files.binary, &crc);
	op_object_altlink(files.binary, &id);
	for (uint64_t offset = 0; offset < size; offset += 7) {
		uint64_t address = offset;

		op_object_address_of(files.binary, offset, &address);
		FUZZ_CHECK(op_vec_push(&functions.wanted.list, address));
	}
	if (op_failed(op_functions_find(&functions, &files, true, NULL)))
		return 0;
	op_vec_each(address, &functions.wanted.list) {
		op_cleanup(op_folding_free) struct op_folding folding = { 0 };

		if (!op_functions_at(&functions, *address, &match))
			continue;
		FUZZ_CHECK(*address - match.start < match.size);
		if (*address == match.start)
			op_error_free(
				op_folding_find(&match, op_linker_can_fold(&files), &folding));
	}
	op_error_free(op_positions_find(&positions, &functions.wanted,
					&(struct op_dwarf_sources){ .debug = files.binary }, true));
	return 0;
}
