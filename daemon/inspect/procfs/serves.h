// SPDX-License-Identifier: GPL-3.0-or-later
/* Recognises dom0's tasks that work for one guest. Each gives the guest's id, or OP_NONE. */
#pragma once

#include "daemon/machine/tasks.h"
#include "libutil/notifier.h"
#include "libutil/text.h"

/* The users that tool stacks run device models as. OP_NONE for one that this host lacks. */
struct op_model_users {
	uint32_t shared;   /* libxl's, for any guest */
	uint32_t bases[2]; /* libxl's and XAPI's: a guest's user is the base plus its id */
};

#define OP_NO_MODEL_USERS ((struct op_model_users){ OP_NONE, { OP_NONE, OP_NONE } })

/* Waits, within a limit, for the user database, which may be remote: call it before sampling. */
struct op_model_users op_model_users_find(const struct op_notifier *notifier);

/* Anyone can choose a name or a command line, so only the kernel, root and @users are believed. */
struct op_service op_serves(const struct op_model_users *users, const struct op_process *process,
			    uint64_t time_ns);

/* By the name of a kernel thread of netback or blkback. */
uint32_t op_serves_by_thread_name(struct op_span name);
/* By a device model's arguments, each of which ends with a NUL. */
uint32_t op_serves_by_command_line(struct op_span arguments);
/* By the text of tapdisk's maps file. OP_NONE too if it has disks of several guests. */
uint32_t op_serves_by_maps(struct op_span maps);
