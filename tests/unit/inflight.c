// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/unit.h"

#include "daemon/attribute/inflight.h"

static void add(struct op_inflight *inflight, const struct op_output *output,
		const struct op_frame *frames, uint32_t depth, uint32_t cpu)
{
	struct op_stack_builder *builder = op_inflight_builder(inflight);
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	key.cpu = cpu;
	for (builder->depth = 0; builder->depth < depth;)
		op_stack_builder_push(builder,
				      (struct op_draft_frame){ frames[builder->depth], NULL });
	assert_true(op_inflight_add(inflight, output, &key, (struct op_occurrence){ .count = 1 }));
}

/* Frames that differ in as few bits as the epochs do: a weak mix of the two confuses them. */
static void no_stack_outlives_its_slice(void **state)
{
	struct op_inflight *inflight = op_inflight_new();

	(void)state;
	require(inflight);
	for (uint32_t epoch = 1; epoch <= 16; epoch++) {
		op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
		struct op_output output = { .slice = slice, .epoch = epoch };

		require(slice);
		for (uint32_t place = 0; place < 256; place++)
			for (uint32_t turn = 0; turn < 4; turn++)
				add(inflight, &output,
				    &(struct op_frame){ place / 16, OP_NONE, place % 16 }, 1,
				    turn % 2);
		assert_true(op_inflight_land(inflight, &output));
		assert_int_equal(slice->stacks.count, 256);
		assert_int_equal(slice->samples.count, 512);
		for (uint32_t id = 0; id < 512; id++) {
			assert_int_equal(slice->samples.items[id].key.stack, id / 2);
			assert_int_equal(slice->samples.items[id].count, 2);
		}
	}
	op_inflight_free(inflight);
}

static void assert_stack_is(const struct op_slice *slice, uint32_t stack,
			    const struct op_frame *frames, uint32_t depth)
{
	for (uint32_t i = 0; i < depth; i++, stack = slice->stacks.items[stack].caller) {
		require(stack != OP_NONE);
		assert_memory_equal(&slice->frames.items[slice->stacks.items[stack].frame],
				    &frames[i], sizeof(*frames));
	}
	assert_int_equal(stack, OP_NONE);
}

/* Replaces some innermost frames. Code in image 1 changes its name. Returns the new depth. */
static uint32_t change_stack(uint64_t *seed, struct op_frame *end, uint32_t depth)
{
	const uint32_t kept = random_below(seed, depth + 1);
	const uint32_t added = random_below(seed, 200) ? random_below(seed, 5) : OP_MAX_STACK_DEPTH;

	depth = OP_MIN(OP_MAX(kept + added, 1), OP_MAX_STACK_DEPTH);
	for (struct op_frame *frame = end - depth; frame < end - kept; frame++) {
		const uint32_t image = random_below(seed, 2);

		*frame = (struct op_frame){ image, image ? random_below(seed, 2) : OP_NONE,
					    random_below(seed, 2) };
	}
	return depth;
}

/* Stacks that share their callers, or are those of others, in slices that follow each other. */
static void each_sample_gets_its_own_stack(void **state)
{
	struct op_inflight *inflight = op_inflight_new();
	struct op_frame frames[OP_MAX_STACK_DEPTH], *end = frames + OP_MAX_STACK_DEPTH;

	(void)state;
	require(inflight);
	for (uint32_t epoch = 1; epoch <= 4; epoch++) {
		op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
		struct op_output output = { .slice = slice, .epoch = epoch };
		uint64_t seed = epoch;

		require(slice);
		for (uint32_t cpu = 0, depth = 0; cpu < 5000; cpu++) {
			depth = change_stack(&seed, end, depth);
			add(inflight, &output, end - depth, depth, cpu);
		}
		assert_true(op_inflight_land(inflight, &output));
		assert_int_equal(slice->samples.count, 5000);
		seed = epoch;
		for (uint32_t cpu = 0, depth = 0; cpu < 5000; cpu++) {
			depth = change_stack(&seed, end, depth);
			assert_stack_is(slice, slice->samples.items[cpu].key.stack, end - depth,
					depth);
		}
		/* This one's slice is thrown away. */
		add(inflight, &output, end - 1, 1, 0);
		op_inflight_forget(inflight);
	}
	op_inflight_free(inflight);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_stack_outlives_its_slice),
		cmocka_unit_test(each_sample_gets_its_own_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
