// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A guest chooses its own paths, names and stacks, and could push the others' samples out of a
 * profile of bounded size. So it may add only so much at once, and earns more with time. Without
 * quota its samples are still counted, but as those of an opaque machine, and without callers.
 */
#pragma once

#include "daemon/attribute/state.h"

#define OP_GUEST_QUOTA (2 << 20)
#define OP_QUOTA_PER_VCPU_SECOND (32 << 10)

/* How far the tables of a slice are filled. */
struct op_extent {
	size_t strings, images, frames, stacks;
};

static inline bool op_quota_is_spent(const struct op_machine *machine)
{
	return machine->quota_used >= OP_GUEST_QUOTA;
}

/* Between slices. */
void op_quota_earn(struct op_machine *machine, uint64_t time_ns);

/* Notes in the slice that @machine has samples without quota. */
op_must_check bool op_quota_warn(struct op_slice *slice, const struct op_machine *machine);

/* What enters the slice between these two is charged to @machine. */
op_must_check bool op_quota_begin(struct op_attributor *attributor, struct op_extent *ret);
op_must_check bool op_quota_end(struct op_attributor *attributor, struct op_machine *machine,
				struct op_extent before);
