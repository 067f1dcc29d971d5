// SPDX-License-Identifier: GPL-3.0-or-later
/* A daemon that records for one run of optop, in a scratch folder. */
#pragma once

#include <sys/types.h>

#include "libutil/error.h"

/*
 * A keeper process ends the daemon and removes its folder once the lifeline is closed, and so also
 * when optop is killed. Begin with OP_NO_OWN_DAEMON.
 */
struct op_own_daemon {
	char *session_dir;
	pid_t keeper;
	int lifeline;
};

#define OP_NO_OWN_DAEMON ((struct op_own_daemon){ .lifeline = -1 })

/* Returns when it samples. It has the stored settings, and says on stderr why it cannot start. */
op_must_check struct op_error *op_own_daemon_start(struct op_own_daemon *own);
/* Returns when nothing is left of it. Call it also after a failed start. */
void op_own_daemon_end(struct op_own_daemon *own);
