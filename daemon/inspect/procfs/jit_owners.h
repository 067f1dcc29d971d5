// SPDX-License-Identifier: GPL-3.0-or-later
/* Names the anonymous code of a slice from the maps that JIT compilers write. */
#pragma once

#include "daemon/machine/tasks.h"
#include "libutil/timed_call.h"

/* A zeroed table is empty. All that return bool give false when out of memory. */
struct op_jit_owners {
	struct op_map by_process;
	struct op_map by_image; /* of this slice */
	struct op_backoff backoff;
};

void op_jit_owners_free(struct op_jit_owners *owners);

/*
 * @image is anonymous code of @process. Its map is looked for at once, while its root and its user
 * can still be seen. @relative is a live process that is likely to have the same user, or 0.
 */
op_must_check bool op_jit_owners_add(struct op_jit_owners *owners, struct op_process *process,
				     uint32_t relative, uint32_t image);

/* Gives each anonymous frame the name that its map has for it now. */
op_must_check bool op_jit_owners_settle(struct op_jit_owners *owners, struct op_slice *slice);

/* Starts a slice, and lets go of the processes that no one else holds. */
void op_jit_owners_sweep(struct op_jit_owners *owners);
