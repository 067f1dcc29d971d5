// SPDX-License-Identifier: GPL-3.0-or-later
/* The BTF of a guest's kernel. */
#include "daemon/inspect/linux_guest/memory/btf.h"
#include "daemon/inspect/linux_guest/memory/view.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_linux_layout layout;

	if (op_failed(op_linux_layout_from_btf(data, size, &layout)))
		return 0;
	for (unsigned field = 0; field < OP_NR_LINUX_FIELDS; field++) {
		struct op_field_place place = layout.fields[field];
		uint64_t value = op_linux_get_from(&layout, op_cursor_of(data, size), field);

		FUZZ_CHECK(place.offset <= 1 << 20 && place.size <= 1 << 20);
		FUZZ_CHECK(place.size || !value);
	}
	return 0;
}
