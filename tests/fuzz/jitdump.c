// SPDX-License-Identifier: GPL-3.0-or-later
/* A JIT compiler's jit-PID.dump. It must say the same whether it is read at once or as it grows. */
#include "daemon/inspect/jit/jitdump.h"

#include "tests/fuzz/harness/jit.h"

static void parse(struct op_span file, size_t step, struct op_jit_history *history)
{
	const struct op_jitdump_clock clock = { 10, 1000000, { 20, 1000 } };
	struct op_jitdump dump = { 0 };

	for (size_t written = 0; written < file.size;) {
		written = OP_MIN(written + step, file.size);
		if (dump.offset >= written)
			continue;

		const struct op_span rest = { file.at + dump.offset, written - dump.offset };

		FUZZ_CHECK(op_jitdump_parse(&dump, rest, &clock, history));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_jit_history_free) struct op_jit_history whole = { 0 }, grown = { 0 };
	const struct op_span file = { (const char *)data, size };

	parse(file, size, &whole);
	parse(file, 7, &grown);
	FUZZ_CHECK(whole.codes.count == grown.codes.count && whole.size == grown.size);
	check_history(&whole);
	return 0;
}
