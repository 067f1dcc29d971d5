// SPDX-License-Identifier: GPL-3.0-or-later
/* Asks the daemon of a session directory to do something. */
#pragma once

#include "libop/control/protocol.h"

#define OP_WAIT_FOR_EVER (-1)

/*
 * Returns when the request has had its effect, or with OP_ERR_BUSY after @timeout_ms of silence.
 * Without a daemon the error is OP_ERR_NOT_FOUND, and op_control_is_absent() tells it from the
 * daemon's own errors. The caller zeroes @reply before and frees it after.
 */
op_must_check struct op_error *op_control_call(const char *session_dir,
					       struct op_control_request request, int timeout_ms,
					       const struct op_notifier *notifier,
					       struct op_reply *reply);

/* Whether @err, which may be NULL, says that no daemon listens or that it ended without a reply. */
bool op_control_is_absent(const struct op_error *err);
