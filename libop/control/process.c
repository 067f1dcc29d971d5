// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/control/process.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>

#include "libutil/file.h"

#define PF_EXITING 0x4
#define EXIT_TIMEOUT_MS 60000

/* Fields of /proc/PID/stat, counted from the one after the name. */
#define STATE_FIELD 0
#define FLAGS_FIELD 6

/* Empty if there is no such process. The result lies in @text. */
static struct op_span stat_field(pid_t pid, unsigned position, struct op_buffer *text)
{
	struct op_span field = op_span_of("");
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	if (op_failed(op_file_read(AT_FDCWD, path, 4096, text)))
		return field;

	struct op_span rest = op_span_of(strrchr(op_buffer_text(text), ')') ?: "");

	op_span_eat(&rest, ")");
	for (unsigned i = 0; i <= position; i++)
		if (!op_next_word(&rest, &field))
			return op_span_of("");
	return field;
}

bool op_process_is_stopped(pid_t pid)
{
	op_autobuffer struct op_buffer text = { 0 };

	return op_span_is(stat_field(pid, STATE_FIELD, &text), "T");
}

bool op_process_has_ended(pid_t pid)
{
	op_autobuffer struct op_buffer text = { 0 };
	struct op_span state = stat_field(pid, STATE_FIELD, &text);

	return !state.size || op_span_is(state, "Z") || op_span_is(state, "X");
}

void op_process_await_exit(pid_t pid)
{
	op_autoclose int fd = syscall(SYS_pidfd_open, pid, 0);

	if (fd >= 0)
		TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, EXIT_TIMEOUT_MS));
}

void op_process_await_killed(const char *session_dir)
{
	op_autoclose int dir = open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	op_autobuffer struct op_buffer lock = { 0 }, text = { 0 };
	uint64_t pid, flags;

	if (dir >= 0 && !op_failed(op_file_read(dir, "lock", 32, &lock)) &&
	    op_span_number(op_span_trim(op_buffer_span(&lock)), 10, &pid) && pid <= INT32_MAX &&
	    op_span_number(stat_field(pid, FLAGS_FIELD, &text), 10, &flags) && flags & PF_EXITING)
		op_process_await_exit(pid);
}
