// SPDX-License-Identifier: GPL-3.0-or-later
/* A profile specification, with a word on each line. */
#include "libutil/clock.h"
#include "pp/profile/spec.h"
#include "tests/fuzz/harness/fuzz.h"

static void check(const struct op_spec *spec)
{
	static const struct op_event event = { .name = "TIMER", .count = 1000 };
	static const struct op_domain domain = { .id = 2, .name = "web01" };

	op_vec_each(range, &spec->times) {
		FUZZ_CHECK(range->from_ns < range->to_ns);
		FUZZ_CHECK(range == spec->times.items || range[-1].to_ns < range->from_ns);
	}
	for (int tag = 0; tag < OP_NR_TAGS; tag++)
		op_vec_each(value, &spec->values[tag])
			FUZZ_CHECK(**value);
	FUZZ_CHECK(op_spec_allows_domain(spec, &domain) || spec->values[OP_TAG_DOMAIN].count);
	FUZZ_CHECK(!(op_spec_keys(spec) & OP_BY(MODE)) == !spec->values[OP_TAG_MODE].count);
	op_spec_allows_event(spec, &event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_specs_free) struct op_specs specs = { 0 };
	op_cleanup(op_arena_free) struct op_arena arena = { 0 };
	op_autovec struct op_words words = { 0 };

	for (struct op_span rest = { (const char *)data, size }, line; op_next_line(&rest, &line);)
		FUZZ_CHECK(op_words_add(&words, op_arena_strndup(&arena, line.at, line.size)));
	if (!op_failed(
		    op_specs_parse(&specs, words.items, words.count, 1900000000 * OP_NS_PER_S))) {
		check(&specs.current);
		check(&specs.baseline);
	}
	return 0;
}
