// SPDX-License-Identifier: GPL-3.0-or-later
/* The registers and the copied stack of a task, as they were in one of its frames. */
#pragma once

#include <elfutils/libdw.h>

#include "libutil/cursor.h"

/* x86-64's sixteen and its return address, as DWARF numbers them. i386 has fewer. */
#define OP_NR_REGISTERS 17

struct op_machine {
	uint64_t registers[OP_NR_REGISTERS];
	unsigned word_size;
	uint64_t stack_address;
	struct op_cursor stack;
};

/* The word at @address. False if that lies outside the copy. */
static inline bool op_machine_read(const struct op_machine *machine, uint64_t address,
				   uint64_t *ret)
{
	struct op_cursor at = op_cursor_at(machine->stack, address - machine->stack_address);

	*ret = machine->word_size == sizeof(uint64_t) ? op_cursor_u64(&at) : op_cursor_u32(&at);
	return !at.failed;
}

/* What a DWARF expression yields. */
struct op_location {
	uint64_t value;
	bool is_address; /* of the result, if a register's rule is asked for */
};

/* False if @ops are malformed, or need something that we do not have. */
bool op_machine_evaluate(const struct op_machine *machine, const Dwarf_Op *ops, size_t count,
			 uint64_t cfa, struct op_location *ret);
