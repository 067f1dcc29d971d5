// SPDX-License-Identifier: GPL-3.0-or-later
/* The processes that have run generated code, their forkers, and how long each is remembered. */
#pragma once

#include "daemon/inspect/jit/ledger.h"
#include "libutil/map.h"

struct op_jit_owner {
	struct op_jit_runtime runtime; /* first, so that a forker's owner can be found from it */
	struct op_jit_ledger ledger;
	size_t nr_children, nr_forkers;
	unsigned nr_slices_waited;
	bool is_scanned_fork; /* no record told of the fork */
};

/* Set the shares in @commons, and zero the rest. */
struct op_jit_owners {
	struct op_jit_commons commons;
	struct op_map by_process;
	struct op_map by_pid; /* the latest */
};

void op_jit_owners_free(struct op_jit_owners *owners);

/* Adds @process and its forkers if they are new. NULL when out of memory. */
struct op_jit_owner *op_jit_owners_find(struct op_jit_owners *owners, const struct op_tasks *tasks,
					struct op_process *process);

/* Whether @address, in @region, may hold code that a forker generated. */
bool op_jit_owner_inherits(const struct op_jit_owner *owner, const struct op_region *region,
			   uint64_t address);

/* Between slices: frees the owners from whom no more names can come. */
void op_jit_owners_sweep(struct op_jit_owners *owners, const struct op_tasks *tasks);
