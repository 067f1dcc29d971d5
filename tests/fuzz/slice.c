// SPDX-License-Identifier: GPL-3.0-or-later
/* A slice's payload, past the checksums that would stop a fuzzer. */
#include "libop/store/codec.h"
#include "libop/store/merge.h"
#include "tests/fuzz/harness/fuzz.h"

static uint64_t total(const struct op_slice *slice)
{
	uint64_t sum = 0;

	op_vec_each(sample, &slice->samples)
		sum += sample->count;
	return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = NULL;
	op_cleanup(op_slice_freep) struct op_slice *merged = op_slice_new();
	op_cleanup(op_slice_freep) struct op_slice *again = NULL;
	op_autobuffer struct op_buffer bytes = { 0 };

	if (op_failed(op_slice_decode(data, size, &slice)))
		return 0;
	FUZZ_CHECK(!op_failed(op_slice_merge(merged, slice, NULL, NULL)));
	FUZZ_CHECK(!op_failed(op_slice_encode(merged, &bytes)));
	FUZZ_CHECK(!op_failed(op_slice_decode(bytes.data, bytes.size, &again)));
	FUZZ_CHECK(total(again) == total(slice));
	return 0;
}
