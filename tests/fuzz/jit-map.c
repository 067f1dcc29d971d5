// SPDX-License-Identifier: GPL-3.0-or-later
/* A JIT compiler's /tmp/perf-PID.map. */
#include "daemon/inspect/capture/jit_names.h"
#include "tests/fuzz/harness/fuzz.h"

#define NR_ADDRESSES 64
#define SPACING 0x10

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_jit_names_free) struct op_jit_names names = { 0 };
	size_t named = 0;

	for (uint64_t i = NR_ADDRESSES; i--;)
		FUZZ_CHECK(op_jit_names_want(&names, i * SPACING));
	op_jit_names_take(&names, (struct op_span){ (const char *)data, size });
	for (uint64_t address = 0; address < NR_ADDRESSES * SPACING; address += SPACING) {
		const struct op_jit_entry *entry = op_jit_names_find(&names, address);

		if (!entry)
			continue;
		FUZZ_CHECK(entry->start <= address && address < entry->end);
		FUZZ_CHECK(strlen(entry->name) <= OP_MAX_JIT_NAME && !strchr(entry->name, '\n'));
		named++;
	}
	FUZZ_CHECK(named == names.named);
	return 0;
}
