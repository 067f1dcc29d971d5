// SPDX-License-Identifier: GPL-3.0-or-later
#include <string.h>

#include "pp/symbols/demangle.h"

#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autofree char *raw = strndup(size ? (const char *)data : "", size);
	op_autobuffer struct op_buffer name = { 0 };

	FUZZ_CHECK(raw);
	op_demangle(&name, raw, OP_DEMANGLE_SMART);
	FUZZ_CHECK(name.size <= size + OP_MAX_NAME_SIZE);
	return 0;
}
