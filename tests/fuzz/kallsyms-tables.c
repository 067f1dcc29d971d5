// SPDX-License-Identifier: GPL-3.0-or-later
/* A kernel's read-only data. */
#include "libop/image/tables.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_tables_memory memory = { op_cursor_of(data, size), UINT64_C(0xffffffff81800000) };
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;

	if (op_failed(op_tables_decode(memory, NULL, NULL, &kernel)))
		return 0;
	FUZZ_CHECK(op_tables_have_tokens(memory));
	FUZZ_CHECK(kernel->base >= OP_LINUX_MAP_START && kernel->text_size < -OP_LINUX_MAP_START);
	return 0;
}
