// SPDX-License-Identifier: GPL-3.0-or-later
/* What each request does to the recorder. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/service/log.h"
#include "libop/control/protocol.h"

/* Any but a shutdown. Appends the reply's data to @out, and logs changes and failures. */
op_must_check struct op_error *op_control_request_carry_out(struct op_control_request request,
							    const struct op_settings *settings,
							    struct op_recorder *recorder,
							    struct op_log *log,
							    struct op_buffer *out);
