// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/stacks/frames.h"

#include "libop/image/tables.h"

#define STACK_SIZE 16384
#define FRAME_SIZE 16 /* the caller's frame pointer, then the return address */
/* Without frame pointers, %rbp often points at something that looks like one frame. */
#define MIN_FRAMES 2

static bool lies_in_stack(uint64_t bp, uint64_t lowest, uint64_t sp)
{
	return bp % 8 == 0 && bp >= lowest && bp - sp <= STACK_SIZE - FRAME_SIZE;
}

size_t op_guest_walk_frames(const struct op_guest_space *space, uint64_t sp, uint64_t bp,
			    uint64_t *callers, size_t max_callers)
{
	uint8_t copy[STACK_SIZE];
	size_t depth = 0;

	if (!lies_in_stack(bp, sp, sp))
		return 0;

	struct op_cursor stack = op_cursor_of(copy, op_guest_read(space, sp, copy, sizeof(copy)));

	/* The chain ends at 0, at an odd pointer that marks an interrupt, or on another stack. */
	for (uint64_t lowest = sp; lowest >= sp && lies_in_stack(bp, lowest, sp); depth++) {
		struct op_cursor frame = op_cursor_at(stack, bp - sp);
		uint64_t next = op_cursor_u64(&frame);
		uint64_t caller = op_cursor_u64(&frame);

		if (caller < OP_LINUX_MAP_START)
			break;
		if (depth < max_callers)
			callers[depth] = caller;
		lowest = bp + FRAME_SIZE;
		bp = next;
	}
	return depth < MIN_FRAMES ? 0 : OP_MIN(depth, max_callers);
}
