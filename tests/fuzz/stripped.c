// SPDX-License-Identifier: GPL-3.0-or-later
/* What is left to read in a stripped binary: its unwind tables, and Go's table of functions. */
#include <sys/mman.h>

#include "libutil/file.h"
#include "pp/symbols/go_names.h"
#include "pp/symbols/unwind_ranges.h"
#include "tests/fuzz/harness/fuzz.h"

static struct op_error *check_function(void *end, const struct op_code_symbol *symbol)
{
	FUZZ_CHECK(symbol->name[0] && symbol->size && symbol->start >= *(uint64_t *)end);
	*(uint64_t *)end = symbol->start + symbol->size;
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autoobject struct op_object *binary = NULL;
	op_autoaddresses struct op_addresses wanted = { 0 };
	op_cleanup(op_positions_free) struct op_positions lines = { 0 };
	op_cleanup(op_unwind_ranges_free) struct op_unwind_ranges ranges = { 0 };
	int fd = memfd_create("stripped", MFD_CLOEXEC);
	uint64_t end = 0;

	FUZZ_CHECK(fd >= 0 && op_file_write(fd, data, size));
	if (op_failed(op_object_adopt(fd, "stripped", &binary)))
		return 0;
	FUZZ_CHECK(!op_failed(op_unwind_ranges_read(binary, &ranges)));
	op_vec_each(range, &ranges.list) {
		FUZZ_CHECK(range->start >= end &&
			   op_unwind_range_at(&ranges, range->start) == range);
		end = range->start + range->size;
	}

	for (uint64_t offset = 0, address; offset < size; offset += 7)
		if (op_object_address_of(binary, offset, &address))
			FUZZ_CHECK(op_vec_push(&wanted.list, address));
	FUZZ_CHECK(op_addresses_settle(&wanted));
	end = 0;
	op_error_free(op_go_visit_functions(binary, &wanted, check_function, &end));
	FUZZ_CHECK(!op_failed(op_positions_prepare(&lines, &wanted, NULL)));
	op_error_free(op_go_find_lines(binary, &lines));
	return 0;
}
