// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/perf_map.h"

static bool next_hex(struct op_span *line, uint64_t *ret)
{
	struct op_span word;

	return op_next_word(line, &word) && op_span_number(word, 16, ret);
}

bool op_perf_map_parse(struct op_span text, struct op_jit_when when, struct op_jit_history *history)
{
	for (struct op_span line; op_next_line(&text, &line);) {
		uint64_t start, size;

		line = op_span_skip_bom(line);
		if (!next_hex(&line, &start) || !next_hex(&line, &size) ||
		    size > UINT64_MAX - start)
			continue;

		const struct op_jit_code code = { .name = { start, start + size }, .when = when };
		struct op_span name = op_span_trim(line);

		if (name.size && !op_jit_history_add(history, code, name))
			return false;
	}
	return true;
}
