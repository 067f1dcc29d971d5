// SPDX-License-Identifier: GPL-3.0-or-later
/* A spec that parses is written back in a form that means the same, and is safe to look up. */
#include "libop/events/encode.h"
#include "libutil/file.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const cpus[] = { "i386/p4", "i386/skylake", "x86-64/family15h" };
	op_autobuffer struct op_buffer first = { 0 }, second = { 0 };
	struct op_span text = { (const char *)data, size };
	struct op_event_spec spec, again;
	struct op_counter_code code;
	struct op_event event;

	op_error_free(op_event_spec_parse(text, false, &spec));
	if (op_failed(op_event_spec_parse(text, true, &spec)))
		return 0;
	op_event_spec_complete(&spec, 2500, 1000);
	op_event_spec_format(&first, &spec);
	FUZZ_CHECK(!op_failed(op_event_spec_parse(op_buffer_span(&first), true, &again)));
	op_event_spec_format(&second, &again);
	FUZZ_CHECK(!strcmp(first.data, second.data));
	FUZZ_CHECK(op_event_spec_as_timer(&spec, 2500).count >= 100000);

	for (size_t i = 0; i < OP_ARRAY_SIZE(cpus); i++)
		if (!op_failed(op_event_for_xenoprof(&spec, cpus[i], NULL, &event, &code)))
			FUZZ_CHECK(code.select <= 0xff && code.mask <= (i ? 0xff : 0xffff) &&
				   code.counters);
	return 0;
}
