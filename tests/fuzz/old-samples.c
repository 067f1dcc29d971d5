// SPDX-License-Identifier: GPL-3.0-or-later
/* An old sample file: its path on the first line, then its contents. */
#include "libop/legacy/import.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_legacy_import_free) struct op_legacy_import import = { 0 };
	struct op_span rest = { (const char *)data, size }, path;
	struct op_legacy_samples samples;
	struct op_legacy_name name;
	uint64_t total = 0, key;

	if (!op_next_line(&rest, &path) || memchr(path.at, '\0', path.size) ||
	    !op_legacy_parse_name(path, &name) ||
	    op_failed(op_legacy_parse_samples(rest.at, rest.size, &samples)))
		return 0;
	FUZZ_CHECK(!op_legacy_survey(&import, &name, &samples));
	FUZZ_CHECK(!op_legacy_add(&import, &name, samples));
	for (uint32_t count; op_legacy_next_entry(&samples, &key, &count);)
		total += count;
	op_vec_each(sample, &import.slice->samples)
		total -= sample->count;
	FUZZ_CHECK(total == 0);
	return 0;
}
