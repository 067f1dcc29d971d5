// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/frame_program.h"

#include <dwarf.h>

#define MAX_REMEMBERED 64
#define MAX_PROGRAM_SIZE (256 << 10)
#define MAX_EXPRESSION_SIZE 512

#define OPERAND_BITS 0x3f /* of the three opcodes that have their operand in them */

struct row {
	struct op_recipe cfa, registers[OP_X86_NR_REGISTERS];
};

struct run {
	const struct op_frame_entry *entry;
	struct op_cursor in; /* a mistake in the program fails it */
	uint64_t location;
	struct row row, opening;
	size_t nr_remembered;
	struct row remembered[MAX_REMEMBERED];
};

static int32_t narrow(struct run *run, uint64_t offset)
{
	if ((int32_t)offset != (int64_t)offset)
		op_cursor_fail(&run->in);
	return (int32_t)offset;
}

/* An offset that counts in the entry's unit of data. */
static int32_t take_scaled(struct run *run, bool is_signed)
{
	const uint64_t units = is_signed ? (uint64_t)op_cursor_signed_varint(&run->in)
					 : op_cursor_varint(&run->in);

	return narrow(run, units * run->entry->data_unit);
}

static struct op_recipe take_expression(struct run *run, enum op_recipe_kind kind)
{
	const uint64_t size = op_cursor_varint(&run->in);

	if (size > MAX_EXPRESSION_SIZE)
		op_cursor_fail(&run->in);
	return (struct op_recipe){ .expression = op_cursor_bytes(&run->in, size),
				   .expression_size = size,
				   .kind = kind };
}

static struct op_recipe at_offset(int32_t offset)
{
	return (struct op_recipe){ .offset = offset, .kind = OP_RECIPE_AT_OFFSET };
}

/* The recipe that the instruction @opcode gives the register @reg. */
static struct op_recipe take_recipe(struct run *run, uint8_t opcode, uint64_t reg)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return at_offset(take_scaled(run, opcode == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return at_offset(narrow(run, -(int64_t)take_scaled(run, false)));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return (struct op_recipe){ .offset =
						   take_scaled(run, opcode == DW_CFA_val_offset_sf),
					   .kind = OP_RECIPE_IS_OFFSET };
	case DW_CFA_register:
		return (struct op_recipe){ .offset = narrow(run, op_cursor_varint(&run->in)),
					   .kind = OP_RECIPE_IN_REGISTER };
	case DW_CFA_expression:
		return take_expression(run, OP_RECIPE_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return take_expression(run, OP_RECIPE_IS_EXPRESSION);
	case DW_CFA_restore_extended:
		return reg < OP_X86_NR_REGISTERS ? run->opening.registers[reg]
						 : (struct op_recipe){ 0 };
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		return (struct op_recipe){ 0 };
	default:
		op_cursor_fail(&run->in);
		return (struct op_recipe){ 0 };
	}
}

/* No stack is walked by the higher registers, such as those of vectors. */
static void set_register(struct run *run, uint8_t opcode, uint64_t reg)
{
	const struct op_recipe recipe = take_recipe(run, opcode, reg);

	if (reg < OP_X86_NR_REGISTERS)
		run->row.registers[reg] = recipe;
}

static uint8_t take_base(struct run *run)
{
	const uint64_t reg = op_cursor_varint(&run->in);

	return OP_MIN(reg, OP_X86_NR_REGISTERS);
}

static int32_t take_cfa_offset(struct run *run, bool is_scaled)
{
	return is_scaled ? take_scaled(run, true) : narrow(run, op_cursor_varint(&run->in));
}

static void set_cfa(struct run *run, uint8_t opcode)
{
	struct op_recipe *cfa = &run->row.cfa;

	if (opcode == DW_CFA_def_cfa_expression) {
		*cfa = take_expression(run, OP_RECIPE_IS_EXPRESSION);
	} else if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf) {
		*cfa = (struct op_recipe){ .kind = OP_RECIPE_IS_OFFSET, .reg = take_base(run) };
		cfa->offset = take_cfa_offset(run, opcode == DW_CFA_def_cfa_sf);
	} else if (cfa->kind != OP_RECIPE_IS_OFFSET) {
		op_cursor_fail(&run->in);
	} else if (opcode == DW_CFA_def_cfa_register) {
		cfa->reg = take_base(run);
	} else {
		cfa->offset = take_cfa_offset(run, opcode == DW_CFA_def_cfa_offset_sf);
	}
}

static void advance(struct run *run, uint64_t units)
{
	run->location += units * run->entry->code_unit;
}

static void execute(struct run *run, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_BITS:
		advance(run, opcode & OPERAND_BITS);
		break;
	case DW_CFA_offset ... DW_CFA_offset + OPERAND_BITS:
		set_register(run, DW_CFA_offset_extended, opcode & OPERAND_BITS);
		break;
	case DW_CFA_restore ... DW_CFA_restore + OPERAND_BITS:
		set_register(run, DW_CFA_restore_extended, opcode & OPERAND_BITS);
		break;
	case DW_CFA_nop:
		break;
	case DW_CFA_set_loc:
		run->location = op_frame_entry_address(run->entry, &run->in);
		break;
	case DW_CFA_advance_loc1:
		advance(run, op_cursor_u8(&run->in));
		break;
	case DW_CFA_advance_loc2:
		advance(run, op_cursor_u16(&run->in));
		break;
	case DW_CFA_advance_loc4:
		advance(run, op_cursor_u32(&run->in));
		break;
	case DW_CFA_remember_state:
		if (run->nr_remembered < MAX_REMEMBERED)
			run->remembered[run->nr_remembered++] = run->row;
		else
			op_cursor_fail(&run->in);
		break;
	case DW_CFA_restore_state:
		if (run->nr_remembered)
			run->row = run->remembered[--run->nr_remembered];
		else
			op_cursor_fail(&run->in);
		break;
	case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		set_cfa(run, opcode);
		break;
	case DW_CFA_GNU_args_size:
		op_cursor_varint(&run->in);
		break;
	default:
		set_register(run, opcode, op_cursor_varint(&run->in));
	}
}

/* Stops when the row in hand is that of @address. */
static bool run_until(struct run *run, struct op_cursor program, uint64_t address)
{
	if (program.left > MAX_PROGRAM_SIZE)
		return false;
	run->in = program;
	run->location = run->entry->start;
	run->nr_remembered = 0;
	while (run->in.left && run->location <= address)
		execute(run, op_cursor_u8(&run->in));
	return !run->in.failed;
}

bool op_frame_program_run(const struct op_frame_entry *entry, uint64_t address,
			  struct op_rule *rule)
{
	struct run run; /* too large to clear */

	run.entry = entry;
	run.row = run.opening = (struct row){ 0 };
	if (entry->return_column >= OP_X86_NR_REGISTERS ||
	    !run_until(&run, entry->opening, UINT64_MAX))
		return false;
	run.opening = run.row;
	if (!run_until(&run, entry->program, address) || run.row.cfa.kind == OP_RECIPE_NONE ||
	    run.row.cfa.reg == OP_X86_NR_REGISTERS)
		return false;
	rule->cfa = run.row.cfa;
	rule->is_signal_frame = entry->is_signal_frame;
	rule->is_outermost = run.row.registers[entry->return_column].kind == OP_RECIPE_NONE;
	/* On x86 the return address has the last column. */
	for (uint64_t reg = 0; reg <= entry->return_column; reg++) {
		run.row.registers[reg].reg = reg;
		if (run.row.registers[reg].kind != OP_RECIPE_NONE)
			rule->saved[rule->nr_saved++] = run.row.registers[reg];
	}
	return true;
}
