// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/unit.h"

#include "daemon/attribute/stack_builder.h"

/* Frames that differ in as few bits as the epochs do: a weak mix of the two confuses them. */
static void no_stack_outlives_its_slice(void **state)
{
	op_autofree struct op_stack_cache *cache = op_stack_cache_new();
	op_autofree struct op_stack_builder *builder = calloc(1, sizeof(*builder));
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	(void)state;
	require(cache && builder);
	builder->depth = 1;
	for (uint32_t epoch = 1; epoch <= 16; epoch++) {
		op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
		struct op_output output = { .slice = slice, .epoch = epoch };

		require(slice);
		for (uint32_t place = 0; place < 256; place++) {
			builder->frames[0] = (struct op_frame){ place / 16, OP_NONE, place % 16 };
			for (uint32_t turn = 0; turn < 4; turn++) {
				key.cpu = turn % 2;

				struct op_sample_search search =
					op_sample_search_begin(builder, &key, cache);

				assert_true(
					op_sample_search_stack(&search, builder, cache, &output));

				uint32_t id = op_sample_search_end(&search, cache, &output);

				assert_int_equal(id, 2 * place + key.cpu);
				assert_int_equal(slice->samples.items[id].key.stack, place);
			}
		}
		assert_int_equal(slice->stacks.count, 256);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(no_stack_outlives_its_slice) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
