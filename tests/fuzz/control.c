// SPDX-License-Identifier: GPL-3.0-or-later
/* Both directions of the control protocol. */
#include "libop/control/protocol.h"
#include "tests/fuzz/harness/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor bytes = op_cursor_of(data, size);
	op_autoreply struct op_reply reply = { 0 };
	struct op_control_request request;
	bool cut;

	if (!op_failed(op_control_request_parse(bytes, &request))) {
		FUZZ_CHECK(op_control_request_is_complete(bytes));
		FUZZ_CHECK(request.verb < OP_NR_VERBS && strlen(request.argument) < size);
	}
	op_error_free(op_reply_parse(bytes, NULL, &reply, &cut));
	FUZZ_CHECK(reply.data.size <= size);
	return 0;
}
