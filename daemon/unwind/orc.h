// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Walks an x86-64 Linux kernel's stacks by ORC, its own kind of unwind table. A rule says where a
 * frame ends, and what lies there: a return address, or the registers of interrupted code.
 */
#pragma once

#include "daemon/x86/saved_registers.h"

enum op_orc_kind {
	OP_ORC_NO_RULE, /* as in a zeroed one */
	OP_ORC_OUTERMOST,
	OP_ORC_CALLED,		/* a return address is the frame's last word */
	OP_ORC_ALL_SAVED,	/* a struct pt_regs follows the frame */
	OP_ORC_INTERRUPT_FRAME, /* only what the CPU has pushed does */
};

/* How the frame's end follows from a register and an offset. */
enum op_orc_end {
	OP_ORC_SUM,
	OP_ORC_WORD_AT_SUM,	 /* in a function that has aligned its stack */
	OP_ORC_WORD_PLUS_OFFSET, /* in one that has switched to another stack */
};

/* Where the caller's frame pointer is. */
enum op_orc_bp {
	OP_ORC_BP_UNCHANGED,
	OP_ORC_BP_FROM_END,
	OP_ORC_BP_FROM_BP,
};

struct op_orc_rule {
	uint8_t kind;	  /* enum op_orc_kind */
	uint8_t end, reg; /* enum op_orc_end, and DWARF's number of a register */
	uint8_t bp;	  /* enum op_orc_bp */
	int16_t offset, bp_offset;
};

struct op_orc_frame {
	struct op_x86_context context;
	bool was_interrupted; /* else its ip is a return address */
};

struct op_orc_kernel {
	/* From the stacks. False unless all @size bytes are there. */
	bool (*read)(void *arg, uint64_t address, void *to, size_t size);
	struct op_orc_rule (*find_rule)(void *arg, const struct op_orc_frame *frame);
	/* Whether a call ends at @address. */
	bool (*is_return_address)(void *arg, uint64_t address);
	void *arg;
	/* Where the running task's struct pt_regs lies while it is in the kernel, or 0. */
	uint64_t task_registers;
};

enum op_orc_outcome {
	OP_ORC_CUT_SHORT,
	OP_ORC_REACHED_START, /* of a thread that never leaves the kernel */
	OP_ORC_REACHED_USER,
};

struct op_orc_walk {
	enum op_orc_outcome outcome;
	uint32_t depth;
	struct op_x86_context user; /* if it was reached */
};

/*
 * Finds from 1 to @limit frames, beginning with @start. As in a chain, one less than each of
 * @addresses but the first lies in its frame's instruction.
 */
struct op_orc_walk op_orc_walk(const struct op_orc_kernel *kernel,
			       const struct op_x86_context *start, uint64_t *addresses,
			       uint32_t limit);

/* False, and 0 in @ret, if it is not there. */
bool op_orc_read_word(const struct op_orc_kernel *kernel, uint64_t address, uint64_t *ret);
