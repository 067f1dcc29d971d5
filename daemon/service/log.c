// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/service/log.h"

#include "libop/control/protocol.h"
#include "libutil/clock.h"
#include "libutil/escape.h"
#include "libutil/file.h"

/* While more than this waits for a slow disk, further lines are dropped. */
#define MAX_WAITING_BYTES (4 * (size_t)OP_MAX_LOG_SIZE)

struct entry {
	struct op_errand errand;
	struct op_buffer lines;
};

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

static void write_entry(void *session, struct op_errand *errand)
{
	append(session, &((struct entry *)errand)->lines);
}

static void free_written(struct op_log *log, bool wait)
{
	for (struct entry *entry; (entry = (struct entry *)op_worker_collect(log->worker, wait));) {
		log->waiting_bytes -= entry->lines.size;
		op_buffer_free(&entry->lines);
		free(entry);
	}
}

static void flush(struct op_log *log)
{
	if (!log->worker || !log->kept.size)
		return;
	free_written(log, false);

	struct entry *entry =
		log->waiting_bytes > MAX_WAITING_BYTES ? NULL : malloc(sizeof(*entry));

	if (!entry) {
		op_buffer_free(&log->kept);
		return;
	}
	entry->lines = log->kept;
	log->kept = (struct op_buffer){ 0 };
	log->waiting_bytes += entry->lines.size;
	op_worker_submit(log->worker, &entry->errand);
}

struct op_error *op_log_begin(struct op_log *log, const struct op_session *session)
{
	OP_TRY(op_worker_start(write_entry, (void *)session, &log->worker));
	flush(log);
	return NULL;
}

void op_log_line(struct op_log *log, enum op_level level, const char *message)
{
	op_buffer_printf(&log->kept, "%s %s", op_time_text(op_clock_ns(CLOCK_REALTIME)).text,
			 level == OP_WARNING ? "warning: " : "");
	op_escape(&log->kept, message);
	op_buffer_puts(&log->kept, "\n");
	log->nr_lines++;
	flush(log);
}

int op_log_progress_fd(struct op_log *log)
{
	free_written(log, false);
	return log->waiting_bytes ? op_worker_fd(log->worker) : -1;
}

void op_log_end(struct op_log *log)
{
	if (log->worker)
		free_written(log, true);
	op_worker_stop(log->worker);
	op_buffer_free(&log->kept);
	*log = (struct op_log){ 0 };
}
