// SPDX-License-Identifier: GPL-3.0-or-later
/* The command that operf runs. It is forked early and held, so that events can be put on it. */
#pragma once

#include <sys/types.h>

#include "libutil/error.h"

struct operf_child {
	pid_t pid;   /* 0 if there is none, or none any more */
	int channel; /* while it is held: a byte lets it go, and a failed exec answers */
	int status;  /* once it has ended, as a shell would give it */
};

/* Call it before opening or changing anything that the command should not inherit. */
op_must_check struct op_error *operf_child_fork(const char *const *argv, struct operf_child *ret);

/* Returns when it has become the command @name. If it cannot, it has ended. */
op_must_check struct op_error *operf_child_release(struct operf_child *child, const char *name);

/* Whether it has ended. With @wait, it has. */
bool operf_child_reap(struct operf_child *child, bool wait);

/* Asks a running child to end, and does not wait for it. */
void operf_child_end(const struct operf_child *child);
/* Ends a child that is still held. One that was released is left to run. */
void operf_child_dismiss(struct operf_child *child);
