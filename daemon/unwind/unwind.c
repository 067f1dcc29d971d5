// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/unwind.h"

static bool find_cfa(const struct op_frame_state *frame, const struct op_recipe *recipe,
		     uint64_t *ret)
{
	struct op_location cfa;

	if (!recipe->ops) {
		*ret = frame->registers[recipe->reg] + recipe->offset;
		return true;
	}
	if (!op_expression_evaluate(frame, recipe->ops, recipe->nr_ops, 0, &cfa))
		return false;
	*ret = cfa.value;
	return true;
}

static bool restore(const struct op_frame_state *frame, const struct op_recipe *recipe,
		    uint64_t cfa, uint64_t *ret)
{
	struct op_location saved = { cfa + recipe->offset, true };

	if (recipe->ops && !op_expression_evaluate(frame, recipe->ops, recipe->nr_ops, cfa, &saved))
		return false;
	*ret = saved.value;
	return !saved.is_address || op_frame_state_read(frame, saved.value, ret);
}

static bool step_by_rule(const struct op_x86_abi *abi, const struct op_rule *rule,
			 struct op_frame_state *frame)
{
	uint64_t caller[OP_X86_NR_REGISTERS], cfa;

	if (!find_cfa(frame, &rule->cfa, &cfa))
		return false;
	memcpy(caller, frame->registers, sizeof(caller));
	caller[abi->sp] = cfa;
	for (const struct op_recipe *recipe = rule->saved; recipe < rule->saved + rule->nr_saved;
	     recipe++) {
		uint64_t value;

		/* In an epilogue, a rule may still point to a slot that has been popped. */
		if (restore(frame, recipe, cfa, &value))
			caller[recipe->reg] = value;
		else if (recipe->reg == abi->ip)
			return false;
	}
	memcpy(frame->registers, caller, sizeof(caller));
	return true;
}

static bool pop(const struct op_x86_abi *abi, struct op_frame_state *frame, unsigned reg)
{
	uint64_t address = frame->registers[abi->sp];

	frame->registers[abi->sp] += abi->word_size;
	return op_frame_state_read(frame, address, &frame->registers[reg]);
}

/* Generated code and Go have no tables, but keep a frame pointer. */
static bool step_by_frame_pointer(const struct op_x86_abi *abi, struct op_frame_state *frame)
{
	if (frame->registers[abi->bp] < frame->registers[abi->sp])
		return false;
	frame->registers[abi->sp] = frame->registers[abi->bp];
	return pop(abi, frame, abi->bp) && pop(abi, frame, abi->ip);
}

static bool step(const struct op_x86_abi *abi, const struct op_rule *rule,
		 struct op_frame_state *frame)
{
	if (!rule)
		return step_by_frame_pointer(abi, frame);
	return rule->is_plt ? pop(abi, frame, abi->ip) : step_by_rule(abi, rule, frame);
}

static bool find_rule(const struct op_rule_lookup *lookup, uint64_t ip, bool was_interrupted,
		      const struct op_rule **ret)
{
	if (!lookup->find(lookup->arg, ip - !was_interrupted, ret))
		return false;
	/* Not every signal trampoline has a rule for the byte before it. */
	if (!*ret && !was_interrupted && lookup->find(lookup->arg, ip, ret) && *ret &&
	    !(*ret)->is_signal_frame)
		*ret = NULL;
	return true;
}

void op_unwind(const struct op_user_state *state, const struct op_rule_lookup *lookup,
	       uint32_t limit, struct op_unwound *ret)
{
	const struct op_x86_abi *abi = op_x86_abi(state->is_64_bit);
	struct op_frame_state frame = {
		.word_size = abi->word_size,
		.stack = op_cursor_of(state->stack, state->stack_size),
		.far_address = state->far.address,
		.far = op_cursor_of(state->far.bytes, state->far.size),
	};
	bool was_interrupted = true;

	ret->depth = 0;
	ret->is_complete = false;
	if (!op_x86_registers_from_perf(state->is_64_bit, state->mask, state->regs,
					frame.registers))
		return;
	frame.stack_address = frame.registers[abi->sp];
	while (ret->depth < OP_MIN(limit, OP_MAX_STACK_DEPTH)) {
		uint64_t ip = frame.registers[abi->ip], sp = frame.registers[abi->sp];
		const struct op_rule *rule;

		if (!find_rule(lookup, ip, was_interrupted, &rule))
			return;

		/* No call comes before a handler's return address either. */
		bool is_signal_frame = rule && rule->is_signal_frame;

		ret->addresses[ret->depth] =
			ip + (ret->depth && (was_interrupted || is_signal_frame));
		ret->depth++;
		ret->is_complete = rule && rule->is_outermost;
		if (ret->is_complete || !step(abi, rule, &frame))
			return;
		/* The stack must shrink, unless a signal switched it or vfork() emptied its frame.
		 */
		if (!is_signal_frame && frame.registers[abi->sp] < sp + !was_interrupted)
			return;
		was_interrupted = is_signal_frame;
	}
}
