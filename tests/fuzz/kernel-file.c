// SPDX-License-Identifier: GPL-3.0-or-later
/* Whatever may be given as a kernel: symbols as text, ELF, or either of them compressed. */
#include "libop/image/kernel.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	size_t count;

	if (op_failed(op_kernel_read_bytes(data, size, &kernel)))
		return 0;

	const struct op_symbol *symbols = op_symtab_list(kernel->symbols, &count);

	FUZZ_CHECK(count > 0);
	for (size_t i = 0; i < count; i++) {
		uint64_t last = symbols[i].start + symbols[i].size - 1;

		FUZZ_CHECK(symbols[i].size > 0 && last < kernel->text_size);
		FUZZ_CHECK(op_symtab_find(kernel->symbols, symbols[i].start) >= &symbols[i]);
		FUZZ_CHECK(op_symtab_find(kernel->symbols, last) >= &symbols[i]);
	}
	FUZZ_CHECK(op_kernel_compare(kernel, kernel) == OP_KERNEL_SAME);
	return 0;
}
