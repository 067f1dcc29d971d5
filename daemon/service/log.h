// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The daemon's log, samples/oprofiled.log. A full log replaces oprofiled.log.old. A thread of its
 * own writes it, so that the caller never waits for the disk.
 */
#pragma once

#include "libop/store/session.h"
#include "libutil/buffer.h"
#include "libutil/notifier.h"
#include "libutil/worker.h"

#define OP_MAX_LOG_SIZE (1 << 20)

/* Zeroed, it keeps lines in memory: a start that fails leaves no log behind. */
struct op_log {
	struct op_worker *worker;
	struct op_buffer kept;
	size_t waiting_bytes; /* that the worker has */
	uint64_t nr_lines;
};

/* Writes what has been kept, and all from now on. Borrows @session. */
op_must_check struct op_error *op_log_begin(struct op_log *log, const struct op_session *session);

/* Adds an escaped line with the time. What cannot be written is dropped: the disk may be full. */
void op_log_line(struct op_log *log, enum op_level level, const char *message);

/* After the beginning: -1 if all is written, else a descriptor that is readable on progress. */
int op_log_progress_fd(struct op_log *log);

/* Waits for the last lines. */
void op_log_end(struct op_log *log);
