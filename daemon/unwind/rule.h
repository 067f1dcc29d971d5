// SPDX-License-Identifier: GPL-3.0-or-later
/* How to get from one place in a binary's code to the caller. */
#pragma once

#include <stddef.h>

#include "daemon/x86/registers.h"

enum op_recipe_kind {
	OP_RECIPE_NONE, /* the register keeps its value, or that is lost */
	/* The value is the base plus the offset, or is stored there. */
	OP_RECIPE_IS_OFFSET,
	OP_RECIPE_AT_OFFSET,
	/* The same for the result of the expression. */
	OP_RECIPE_IS_EXPRESSION,
	OP_RECIPE_AT_EXPRESSION,
	OP_RECIPE_IN_REGISTER, /* whose number is the offset */
};

/* How to find one value. The base for a register is the frame's address. */
struct op_recipe {
	const uint8_t *expression; /* in the binary's table; NULL for the other kinds */
	int32_t offset;
	uint16_t expression_size;
	uint8_t kind;
	uint8_t reg; /* the base of the frame's address, or the register that is restored */
};

struct op_rule {
	struct op_recipe cfa; /* the frame's address: the caller's stack pointer */
	bool is_outermost;
	bool is_signal_frame; /* its caller was interrupted, and made no call */
	bool is_plt;	      /* a stub that jumps to a function anywhere */
	bool is_go;	      /* a frame that is not empty begins with the caller's frame pointer */
	bool switches_stacks; /* so the recipes may not hold */
	uint8_t nr_saved;
	struct op_recipe saved[];
};

static inline size_t op_rule_size(size_t nr_saved)
{
	return sizeof(struct op_rule) + nr_saved * sizeof(struct op_recipe);
}

/* Room for any rule. */
union op_rule_room {
	uint8_t bytes[sizeof(struct op_rule) + OP_X86_NR_REGISTERS * sizeof(struct op_recipe)];
	struct op_rule rule;
};
