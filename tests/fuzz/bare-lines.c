// SPDX-License-Identifier: GPL-3.0-or-later
/* The bytes of a .debug_line. */
#include "pp/symbols/bare_lines.h"

#include "tests/fuzz/harness/fuzz.h"

static struct op_error *check_line(void *wanted, size_t at, const char *file, uint32_t line)
{
	FUZZ_CHECK(at < ((const struct op_addresses *)wanted)->list.count && file && line);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autoaddresses struct op_addresses wanted = { 0 };

	for (uint64_t base = 0; base <= 0x20000; base += 0x10000)
		for (uint64_t distance = 0; distance < 64; distance += 3)
			FUZZ_CHECK(op_vec_push(&wanted.list, base + distance));
	FUZZ_CHECK(op_addresses_settle(&wanted));
	FUZZ_CHECK(!op_failed(
		op_bare_lines_find(op_cursor_of(data, size), &wanted, check_line, &wanted)));
	return 0;
}
