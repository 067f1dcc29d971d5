// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/service/log.h"

#include "libop/control/protocol.h"
#include "libutil/clock.h"
#include "libutil/escape.h"
#include "libutil/file.h"

/* Opened for each line: lines are rare, and the file can then be moved or removed at any time. */
static int open_log(const struct op_session *session)
{
	return op_session_create_file(session, session->samples, OP_LOG_NAME,
				      O_WRONLY | O_APPEND | O_NONBLOCK);
}

static bool append(const struct op_session *session, const struct op_buffer *lines)
{
	op_autoclose int fd = open_log(session);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return false;
	if (status.st_size + lines->size > OP_MAX_LOG_SIZE) {
		if (renameat(session->samples, OP_LOG_NAME, session->samples, OP_LOG_NAME ".old"))
			return false;
		op_closep(&fd);
		fd = open_log(session);
	}
	return fd >= 0 && op_file_write(fd, lines->data, OP_MIN(lines->size, OP_MAX_LOG_SIZE));
}

static void flush(struct op_log *log)
{
	if (!log->session)
		return;
	if (log->waiting.size)
		append(log->session, &log->waiting);
	op_buffer_free(&log->waiting);
}

void op_log_begin(struct op_log *log, const struct op_session *session)
{
	log->session = session;
	flush(log);
}

void op_log_line(struct op_log *log, enum op_level level, const char *message)
{
	op_buffer_printf(&log->waiting, "%s %s", op_time_text(op_clock_ns(CLOCK_REALTIME)).text,
			 level == OP_WARNING ? "warning: " : "");
	op_escape(&log->waiting, message);
	op_buffer_puts(&log->waiting, "\n");
	flush(log);
}

void op_log_end(struct op_log *log)
{
	op_buffer_free(&log->waiting);
	log->session = NULL;
}
