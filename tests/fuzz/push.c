// SPDX-License-Identifier: GPL-3.0-or-later
/* domprof-push's settings can add no line to curl's, and no words turn a refusal into a success. */
#include "pp/push/server.h"
#include "tests/fuzz/harness/fuzz.h"

static void read_settings(struct op_span text)
{
	op_cleanup(op_push_settings_free) struct op_push_settings settings = { 0 };

	if (op_failed(op_push_settings_parse(text, "settings", &settings)))
		return;

	const char *const values[] = { settings.url,	  settings.tenant, settings.user,
				       settings.password, settings.token,  settings.ca_file };

	FUZZ_CHECK(!strncmp(settings.url, "http", 4));
	for (size_t i = 0; i < OP_ARRAY_SIZE(values); i++)
		FUZZ_CHECK(!values[i] || !strpbrk(values[i], "\r\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct op_span text = { (const char *)data, size };
	op_autofree char *body = op_span_dup(text);

	read_settings(text);
	if (body) {
		FUZZ_CHECK(op_reply_judge(422, body, 1).verdict != OP_ACCEPTED);
		FUZZ_CHECK(op_reply_judge(0, body, 1).verdict == OP_UNAVAILABLE);
	}
	return 0;
}
