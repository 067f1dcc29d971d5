// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A guest chooses its own paths, names and stacks, and could push the others' samples out of a
 * profile of bounded size. So it may add only so much at once, and earns more with time. Without
 * quota its samples are still counted, but as those of an opaque machine, and without callers.
 * The same holds while it has its share of the slice's text, which is a pool: see shares.h.
 */
#pragma once

#include "daemon/attribute/state.h"

#define OP_GUEST_QUOTA (2 << 20)
#define OP_QUOTA_PER_VCPU_SECOND (32 << 10)

/* How far the tables of a slice are filled. */
struct op_extent {
	size_t strings, images, frames, stacks, text_size;
};

static inline bool op_quota_is_spent(const struct op_machine *machine)
{
	return machine->quota_used >= OP_GUEST_QUOTA || machine->lacks_room;
}

/* Before each sample of a guest. */
static inline void op_quota_check_room(struct op_machine *machine, const struct op_slice *slice)
{
	machine->lacks_room =
		!op_fair_room(OP_SLICE_TEXT_ROOM, slice->text_size, machine->text_size);
}

/* Between slices. */
void op_quota_earn(struct op_machine *machine, uint64_t time_ns);

/* Notes in the slice that @machine has samples without quota. */
op_must_check bool op_quota_warn(struct op_slice *slice, const struct op_machine *machine);

/* What enters the slice between these two is charged to @machine. */
op_must_check bool op_quota_begin(struct op_attributor *attributor, struct op_extent *ret);
op_must_check bool op_quota_end(struct op_attributor *attributor, struct op_machine *machine,
				struct op_extent before);
