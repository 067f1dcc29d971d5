// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds out whose share a process draws on. */
#pragma once

#include "daemon/machine/shares.h"
#include "daemon/machine/tasks.h"

/* That of its real user, as it was at the first call. NULL when out of memory. */
struct op_share *op_users_share_of(struct op_shares *shares, const struct op_tasks *tasks,
				   struct op_process *process);
