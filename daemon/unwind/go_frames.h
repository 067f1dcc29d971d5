// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Go's runtime walks its own stacks by its table of functions, so even a stripped program has that.
 * Unlike Go's .debug_frame, it also tells where stacks begin and where they are switched.
 */
#pragma once

#include "libop/image/go_module.h"
#include "libutil/vec.h"

enum op_go_role {
	OP_GO_UNKNOWN, /* it is not Go's code, or has no table */
	OP_GO_ORDINARY,
	OP_GO_ROOT,	    /* a goroutine or the scheduler begins here */
	OP_GO_STACK_SWITCH, /* it moves the stack pointer in a way that the table does not tell */
	OP_GO_INJECTED,	    /* a signal handler has made the interrupted code seem to call it */
};

/* It holds from its start to that of the next one. */
struct op_go_row {
	uint32_t start;		  /* from the base */
	uint32_t frame_size : 29; /* from the stack pointer to the return address */
	uint32_t role : 3;
};

/* A zeroed one is empty. */
struct op_go_frames {
	uint64_t base;
	OP_VEC(struct op_go_row) rows;
};

/* Keeps fewer bytes than the table in @file has. False if there is none that can be used. */
bool op_go_frames_read(const struct op_go_file *file, struct op_go_frames *frames);

struct op_go_row op_go_frames_find(const struct op_go_frames *frames, uint64_t address);
