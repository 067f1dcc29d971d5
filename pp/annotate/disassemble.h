// SPDX-License-Identifier: GPL-3.0-or-later
/* All use of libopcodes, which has no stable interface and is not thread-safe. */
#pragma once

#include "libutil/arena.h"
#include "libutil/vec.h"
#include "pp/symbols/object.h"

struct op_instruction {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
	/* It reads @text, and if it refers to an address, that @target and then @tail. */
	const char *text, *tail;
	uint64_t target;
};

/* A zeroed one is empty. */
struct op_instructions {
	OP_VEC(struct op_instruction) list;
	struct op_arena arena;
};

/* Appends the instructions of @size bytes at @address. @options are objdump's -M, or NULL. */
op_must_check struct op_error *op_disassemble(const struct op_object *object, uint64_t address,
					      uint64_t size, const char *options,
					      struct op_instructions *instructions);
void op_instructions_free(struct op_instructions *instructions);

/* What objdump calls the format of @object, if that can be disassembled; else NULL. */
const char *op_disassembly_format(const struct op_object *object);
