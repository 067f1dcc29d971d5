// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/users.h"

#include "daemon/inspect/procfs/proc.h"

/* Reused pids can make a loop of parents. */
#define MAX_ANCESTORS 32

/* One that is gone most likely had the user of its parent. Recurses for up to @ancestors. */
static struct op_share *find(struct op_shares *shares, const struct op_tasks *tasks,
			     struct op_process *process, unsigned ancestors)
{
	struct op_proc_status status;

	if (process->share)
		return process->share;
	if (!process->ended_ns && op_proc_read_status(op_process_thread(process), &status))
		return process->share = op_shares_find(shares, status.real_user);

	struct op_process *parent = process->forker ?: op_tasks_find(tasks, process->parent);

	return process->share = parent && ancestors ? find(shares, tasks, parent, ancestors - 1)
						    : op_shares_find(shares, OP_UNKNOWN_USER);
}

struct op_share *op_users_share_of(struct op_shares *shares, const struct op_tasks *tasks,
				   struct op_process *process)
{
	return find(shares, tasks, process, MAX_ANCESTORS);
}
