// SPDX-License-Identifier: GPL-3.0-or-later
/* Whatever parses is written back in a form that parses, and that is then stable. */
#include "libop/settings/daemonrc.h"
#include "libop/settings/describe.h"
#include "libutil/file.h"
#include "tests/fuzz/harness/fuzz.h"

static bool rewrite(struct op_span text, struct op_buffer *out)
{
	op_cleanup(op_settings_free) struct op_settings settings = { 0 };
	op_autobuffer struct op_buffer status = { 0 };

	op_settings_init(&settings);
	if (op_failed(op_daemonrc_parse(text, "daemonrc", NULL, NULL, &settings)))
		return false;
	op_error_free(op_settings_check(&settings));
	op_settings_describe(&settings, &status);
	op_daemonrc_format(&settings, out);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autobuffer struct op_buffer first = { 0 }, second = { 0 };

	if (!rewrite((struct op_span){ (const char *)data, size }, &first))
		return 0;
	FUZZ_CHECK(rewrite(op_buffer_span(&first), &second));
	FUZZ_CHECK(!strcmp(op_buffer_text(&first), op_buffer_text(&second)));
	return 0;
}
