// SPDX-License-Identifier: GPL-3.0-or-later
/* The payload of a chunk of late names. */
#include "libop/store/late_names.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_late_names_free) struct op_late_names names = { 0 }, again = { 0 };
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	op_autobuffer struct op_buffer payload = { 0 };
	struct op_chunk about;

	if (op_failed(op_late_names_decode(data, size, 1, &names)))
		return 0;
	FUZZ_CHECK(!op_late_names_encode(&names, 0, &payload, &about));
	FUZZ_CHECK(!op_late_names_decode(payload.data, payload.size, 1, &again));
	FUZZ_CHECK(slice && again.list.count == names.list.count);

	struct op_image image = { .kind = OP_IMAGE_ANON, .tgid = 1, .start = 0x10, .end = 0x80 };

	image.domain = op_slice_domain(slice, &(struct op_domain){ .local = true });
	FUZZ_CHECK(op_slice_image(slice, &image) == 0);
	for (uint64_t offset = 0; offset < image.end - image.start; offset++)
		FUZZ_CHECK(op_slice_frame(slice, 0, offset) != OP_NONE);
	FUZZ_CHECK(op_late_names_apply(&again, 0, slice));
	op_vec_each(frame, &slice->frames)
		FUZZ_CHECK(frame->symbol == OP_NONE ||
			   slice->symbols.items[frame->symbol].start <= frame->offset);
	return 0;
}
