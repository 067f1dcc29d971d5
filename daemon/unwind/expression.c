// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/expression.h"

#include <dwarf.h>

#define MAX_OPERANDS 16

struct evaluation {
	const struct op_frame_state *frame;
	struct op_cursor in;
	uint64_t operands[MAX_OPERANDS];
	size_t depth;
	bool is_address;
	bool failed;
};

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth == MAX_OPERANDS)
		state->failed = true;
	else
		state->operands[state->depth++] =
			state->frame->word_size == sizeof(uint64_t) ? value : (uint32_t)value;
}

static uint64_t pop(struct evaluation *state)
{
	state->failed |= !state->depth;
	return state->depth ? state->operands[--state->depth] : 0;
}

static void push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	if (number < OP_X86_NR_REGISTERS)
		push(state, state->frame->registers[number] + offset);
	else
		state->failed = true;
}

static void push_operand(struct evaluation *state, uint64_t from_top)
{
	if (from_top < state->depth)
		push(state, state->operands[state->depth - 1 - from_top]);
	else
		state->failed = true;
}

static void combine(struct evaluation *state, uint8_t atom)
{
	uint64_t right = pop(state), left = pop(state);

	switch (atom) {
	case DW_OP_plus:
		push(state, left + right);
		break;
	case DW_OP_minus:
		push(state, left - right);
		break;
	case DW_OP_mul:
		push(state, left * right);
		break;
	case DW_OP_and:
		push(state, left & right);
		break;
	case DW_OP_or:
		push(state, left | right);
		break;
	case DW_OP_shl:
		push(state, right < 64 ? left << right : 0);
		break;
	case DW_OP_shr:
		push(state, right < 64 ? left >> right : 0);
		break;
	case DW_OP_ge:
		push(state, (int64_t)left >= (int64_t)right);
		break;
	default:
		state->failed = true;
	}
}

static uint64_t take_constant(struct op_cursor *in, uint8_t atom)
{
	switch (atom) {
	case DW_OP_const1u:
		return op_cursor_u8(in);
	case DW_OP_const1s:
		return (int8_t)op_cursor_u8(in);
	case DW_OP_const2u:
		return op_cursor_u16(in);
	case DW_OP_const2s:
		return (int16_t)op_cursor_u16(in);
	case DW_OP_const4u:
		return op_cursor_u32(in);
	case DW_OP_const4s:
		return (int32_t)op_cursor_u32(in);
	case DW_OP_constu:
		return op_cursor_varint(in);
	case DW_OP_consts:
		return op_cursor_signed_varint(in);
	default:
		return op_cursor_u64(in);
	}
}

static void execute(struct evaluation *state, uint8_t atom, uint64_t cfa)
{
	struct op_cursor *in = &state->in;
	uint64_t word;

	switch (atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(state, atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(state, take_constant(in, atom));
		break;
	case DW_OP_call_frame_cfa:
		push(state, cfa);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(state, atom - DW_OP_breg0, op_cursor_signed_varint(in));
		break;
	case DW_OP_bregx:
		word = op_cursor_varint(in);
		push_register(state, word, op_cursor_signed_varint(in));
		break;
	case DW_OP_regx:
		push_register(state, op_cursor_varint(in), 0);
		state->is_address = false;
		break;
	case DW_OP_stack_value:
		state->is_address = false;
		break;
	case DW_OP_plus_uconst:
		push(state, pop(state) + op_cursor_varint(in));
		break;
	case DW_OP_deref:
		state->failed |= !op_frame_state_read(state->frame, pop(state), &word);
		push(state, word);
		break;
	case DW_OP_dup:
		push_operand(state, 0);
		break;
	case DW_OP_over:
		push_operand(state, 1);
		break;
	case DW_OP_drop:
		pop(state);
		break;
	default:
		combine(state, atom);
	}
}

bool op_expression_evaluate(const struct op_frame_state *frame, const struct op_recipe *recipe,
			    const uint64_t *cfa, struct op_location *ret)
{
	struct evaluation state = { .frame = frame,
				    .in = op_cursor_of(recipe->expression, recipe->expression_size),
				    .is_address = recipe->kind == OP_RECIPE_AT_EXPRESSION };

	if (cfa)
		push(&state, *cfa);
	while (state.in.left && !state.failed)
		execute(&state, op_cursor_u8(&state.in), cfa ? *cfa : 0);
	*ret = (struct op_location){ pop(&state), state.is_address };
	return !state.failed && !state.in.failed;
}
