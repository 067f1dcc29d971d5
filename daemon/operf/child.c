// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/operf/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128,
};

__attribute__((noreturn)) static void become(const char *const *argv, int channel)
{
	char go;

	if (recv(channel, &go, 1, 0) != 1)
		_exit(STATUS_CANNOT_RUN);
	execvp(argv[0], (char *const *)argv);

	int errnum = errno;

	send(channel, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(errnum == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct op_error *operf_child_fork(const char *const *argv, struct operf_child *ret)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return op_error_from_errno(errno, "cannot start %s", argv[0]);

	op_autoclose int ours = ends[0];
	op_autoclose int theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return op_error_from_errno(errno, "cannot start %s", argv[0]);
	if (!pid) {
		close(ours);
		become(argv, theirs);
	}
	*ret = (struct operf_child){ .pid = pid, .channel = op_steal_fd(&ours) };
	return NULL;
}

struct op_error *operf_child_release(struct operf_child *child, const char *name)
{
	op_autoclose int channel = op_steal_fd(&child->channel);
	int errnum = 0;

	/* A successful exec closes the other end. So does a death, which is reaped as any other. */
	if (send(channel, "", 1, MSG_NOSIGNAL) != 1 ||
	    recv(channel, &errnum, sizeof(errnum), MSG_WAITALL) != sizeof(errnum))
		return NULL;
	operf_child_reap(child, true);
	return op_error_advise(op_error_from_errno(errnum, "cannot run %s", name),
			       errnum == ENOENT ? "check its name and PATH"
						: "check that it is an executable file");
}

bool operf_child_reap(struct operf_child *child, bool wait)
{
	int status = 0;

	if (child->pid && waitpid(child->pid, &status, wait ? 0 : WNOHANG)) {
		child->pid = 0;
		child->status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status)
						    : WEXITSTATUS(status);
	}
	return !child->pid;
}

void operf_child_end(const struct operf_child *child)
{
	if (child->pid)
		kill(child->pid, SIGTERM);
}

void operf_child_dismiss(struct operf_child *child)
{
	if (child->channel < 0)
		return;
	op_closep(&child->channel);
	operf_child_reap(child, true);
}
