// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/operf/watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

struct op_error *operf_watch_open(struct operf_watch *ret)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGCHLD);
	if (!is_ignored(SIGQUIT))
		sigaddset(&set, SIGQUIT);
	if (!is_ignored(SIGHUP))
		sigaddset(&set, SIGHUP);
	/* Ignored, it would throw the command's status away. */
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);

	*ret = (struct operf_watch){
		.signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK),
		.ignored_interrupt = is_ignored(SIGINT),
	};
	return ret->signals < 0 ? op_error_from_errno(errno, "cannot watch for signals") : NULL;
}

static void pass_on(const struct operf_watch *watch, const struct signalfd_siginfo *info,
		    pid_t child)
{
	/* A script's background job ignores SIGINT, which is yet how a script stops operf. */
	if (info->ssi_signo == SIGINT && watch->ignored_interrupt)
		kill(child, SIGTERM);
	/* What the keyboard sent has gone to the command too. */
	else if (info->ssi_code != SI_KERNEL || info->ssi_signo == SIGHUP)
		kill(child, (int)info->ssi_signo);
}

/* Whether the run is over. */
static bool take_signals(struct operf_watch *watch, struct operf_child *child)
{
	struct signalfd_siginfo info;

	while (read(watch->signals, &info, sizeof(info)) == sizeof(info)) {
		bool is_second = watch->ending;

		if (child->pid && operf_child_reap(child, false))
			return true;
		if (info.ssi_signo == SIGCHLD)
			continue;
		watch->ending = (int)info.ssi_signo;
		if (child->pid)
			pass_on(watch, &info, child->pid);
		if (is_second || !child->pid)
			return true;
	}
	return false;
}

bool operf_watch_pause(struct operf_watch *watch, int ms)
{
	struct pollfd wait = { .fd = watch->signals, .events = POLLIN };

	return poll(&wait, 1, ms) > 0 && take_signals(watch, &(struct operf_child){ 0 });
}

struct op_error *operf_watch_run(struct operf_watch *watch, struct op_recorder *recorder,
				 struct operf_child *child, pid_t pid)
{
	op_autoclose int process = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
	struct pollfd waits[] = {
		{ .fd = op_recorder_fd(recorder), .events = POLLIN },
		{ .fd = watch->signals, .events = POLLIN },
		{ .fd = process, .events = POLLIN },
	};

	for (;;) {
		/* Without a pidfd (before Linux 5.3) this is noticed at the recorder's next step.
		 */
		if (pid && process < 0 && kill(pid, 0) && errno == ESRCH)
			return NULL;
		if (poll(waits, OP_ARRAY_SIZE(waits), -1) < 0 && errno != EINTR)
			return op_error_from_errno(errno, "cannot wait for samples");
		if (waits[2].revents || (waits[1].revents && take_signals(watch, child)))
			return NULL;
		OP_TRY(op_recorder_step(recorder));
	}
}
