// SPDX-License-Identifier: GPL-3.0-or-later
/* A JIT compiler's /tmp/perf-PID.map. */
#include "daemon/inspect/jit/perf_map.h"
#include "tests/fuzz/harness/jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_jit_history_free) struct op_jit_history history = { 0 };

	FUZZ_CHECK(op_perf_map_parse((struct op_span){ (const char *)data, size },
				     (struct op_jit_when){ 1, 2 }, &history));
	op_vec_each(code, &history.codes)
		FUZZ_CHECK(!strchr(code->name.text, '\n'));
	check_history(&history);
	FUZZ_CHECK(op_jit_history_trim(&history, history.size / 2));
	check_history(&history);
	return 0;
}
