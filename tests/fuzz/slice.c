// SPDX-License-Identifier: GPL-3.0-or-later
/* A slice's payload, past the checksums that would stop a fuzzer. */
#include "libop/store/codec.h"
#include "libop/store/cut.h"
#include "libop/store/merge.h"
#include "tests/fuzz/harness/fuzz.h"

static uint64_t total(const struct op_slice *slice)
{
	uint64_t sum = 0;

	op_vec_each(sample, &slice->samples)
		sum += sample->count;
	return sum;
}

static struct op_slice *decoded(const void *bytes, size_t size, enum op_slice_detail detail)
{
	struct op_slice *slice = NULL;

	FUZZ_CHECK(!op_failed(op_slice_decode(bytes, size, detail, &slice)));
	return slice;
}

/* The samples of @range, in a slice that is known to decode. */
static uint64_t total_in(const struct op_buffer *bytes, struct op_time_range range)
{
	op_cleanup(op_slice_freep) struct op_slice *slice =
		decoded(bytes->data, bytes->size, OP_DETAIL_SECONDS);
	const struct op_time_ranges ranges = { &range, 1 };

	FUZZ_CHECK(!op_failed(op_slice_cut(slice, ranges)));
	return total(slice);
}

static void check_written_again(const struct op_slice *slice)
{
	uint64_t middle = op_midpoint(slice->start_ns, slice->end_ns);
	op_autobuffer struct op_buffer bytes = { 0 };

	FUZZ_CHECK(!op_failed(op_slice_encode(slice, &bytes)));

	op_cleanup(op_slice_freep) struct op_slice *again =
		decoded(bytes.data, bytes.size, OP_DETAIL_SECONDS);

	FUZZ_CHECK(total(again) == total(slice));
	if (slice->start_ns < UINT64_MAX)
		FUZZ_CHECK(total_in(&bytes, (struct op_time_range){ 0, middle }) +
				   total_in(&bytes, (struct op_time_range){ middle, UINT64_MAX }) ==
			   total(slice));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_slice_freep) struct op_slice *totals = NULL;
	op_cleanup(op_slice_freep) struct op_slice *slice = NULL;
	op_cleanup(op_slice_freep) struct op_slice *merged = op_slice_new();

	if (op_failed(op_slice_decode(data, size, OP_DETAIL_TOTALS, &totals)))
		return 0;
	FUZZ_CHECK(!op_failed(op_slice_merge(merged, totals, NULL, NULL)));
	FUZZ_CHECK(total(merged) == total(totals));
	if (op_failed(op_slice_decode(data, size, OP_DETAIL_SECONDS, &slice)))
		return 0;
	FUZZ_CHECK(total(slice) == total(totals));
	check_written_again(slice);
	return 0;
}
