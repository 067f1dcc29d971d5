// SPDX-License-Identifier: GPL-3.0-or-later
/* What holds for the history that any JIT map or jitdump gives. */
#pragma once

#include "daemon/inspect/jit/history.h"
#include "tests/fuzz/harness/fuzz.h"

static inline void check_address(const struct op_jit_history *history, uint64_t address,
				 struct op_jit_when during)
{
	const struct op_jit_verdict verdict = op_jit_history_find(history, address, during);
	const struct op_jit_code *code = verdict.code;

	FUZZ_CHECK(!code == (verdict.basis == OP_JIT_NOTHING || verdict.basis == OP_JIT_DOUBT));
	if (!code)
		return;
	FUZZ_CHECK(code->name.start <= address && address < code->name.end);
	FUZZ_CHECK(*code->name.text && strlen(code->name.text) <= OP_MAX_JIT_NAME);
	FUZZ_CHECK(!code->is_dated || code->when.latest_ns <= during.earliest_ns);
}

static inline void check_history(const struct op_jit_history *history)
{
	const struct op_jit_when in_the_end = { UINT64_MAX, UINT64_MAX };

	op_vec_each(code, &history->codes) {
		FUZZ_CHECK(op_jit_history_find(history, code->name.end - 1, in_the_end).basis !=
			   OP_JIT_NOTHING);
		check_address(history, code->name.start, code->when);
		check_address(history, code->name.end, in_the_end);
	}
}
