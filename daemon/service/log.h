// SPDX-License-Identifier: GPL-3.0-or-later
/* The daemon's log, samples/oprofiled.log. A full log replaces oprofiled.log.old. */
#pragma once

#include "libop/store/session.h"
#include "libutil/buffer.h"
#include "libutil/notifier.h"

#define OP_MAX_LOG_SIZE (1 << 20)

/* Zeroed, it keeps lines in memory: a start that fails leaves no log behind. */
struct op_log {
	const struct op_session *session;
	struct op_buffer waiting;
};

/* Writes what has been kept, and all from now on. Borrows @session. */
void op_log_begin(struct op_log *log, const struct op_session *session);

/* Adds an escaped line with the time. What cannot be written is dropped: the disk may be full. */
void op_log_line(struct op_log *log, enum op_level level, const char *message);

void op_log_end(struct op_log *log);
