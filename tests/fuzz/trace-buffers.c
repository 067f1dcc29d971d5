// SPDX-License-Identifier: GPL-3.0-or-later
/* The input is the memory of two trace buffers, a half each. They are read as Intel's and as AMD's.
 */
#include "daemon/source/xentrace/rings.h"
#include "tests/fuzz/harness/fuzz.h"

#define HEAD_SIZE 8

static void read_buffers(const uint8_t *data, size_t half, bool is_amd)
{
	op_autofree void *first = malloc(half), *second = malloc(half);
	const struct op_trace_buffer buffers[] = { { 0, first, half }, { 1, second, half } };
	op_cleanup(op_trace_rings_free) struct op_trace_rings rings = { 0 };
	op_cleanup(op_follower_free) struct op_follower follower = { 0 };
	uint64_t nr_exits = 0;

	FUZZ_CHECK(first && second);
	memcpy(first, data, half);
	memcpy(second, data + half, half);
	FUZZ_CHECK(op_trace_rings_init(&rings, buffers, 2, is_amd) &&
		   op_follower_init(&follower, 2, 1000, true));
	FUZZ_CHECK(op_trace_rings_drain(&rings, &follower) && op_follower_end(&follower));
	for (size_t i = 0; i < OP_ARRAY_SIZE(buffers); i++)
		FUZZ_CHECK(!memcmp(buffers[i].memory, (uint32_t *)buffers[i].memory + 1, 4));
	op_vec_each(sum, &follower.exits.list) {
		FUZZ_CHECK(*op_reason_text(sum->key.cause).words);
		op_reason_opcode(sum->key.cause);
		nr_exits += sum->count;
	}
	FUZZ_CHECK(nr_exits + follower.nr_unidentified <= rings.counts.records);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size / 2 <= HEAD_SIZE)
		return 0;
	read_buffers(data, size / 2, false);
	read_buffers(data, size / 2, true);
	return 0;
}
