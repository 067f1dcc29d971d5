// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/step.h"

static bool find_cfa(const struct op_frame_state *frame, const struct op_recipe *recipe,
		     uint64_t *ret)
{
	struct op_location cfa;

	if (!recipe->expression) {
		*ret = frame->registers[recipe->reg] + recipe->offset;
		return true;
	}
	if (!op_expression_evaluate(frame, recipe, NULL, &cfa))
		return false;
	*ret = cfa.value;
	return true;
}

static bool restore(const struct op_frame_state *frame, const struct op_recipe *recipe,
		    uint64_t cfa, uint64_t *ret)
{
	struct op_location saved = { cfa + recipe->offset, recipe->kind == OP_RECIPE_AT_OFFSET };

	if (recipe->kind == OP_RECIPE_IN_REGISTER) {
		if ((uint32_t)recipe->offset >= OP_X86_NR_REGISTERS)
			return false;
		saved.value = frame->registers[recipe->offset];
	} else if (recipe->expression && !op_expression_evaluate(frame, recipe, &cfa, &saved)) {
		return false;
	}
	*ret = saved.value;
	return !saved.is_address || op_frame_state_read(frame, saved.value, ret);
}

static bool is_record_below(const struct op_x86_abi *abi, const struct op_frame_state *frame,
			    uint64_t cfa)
{
	return frame->registers[abi->bp] + 2 * (uint64_t)abi->word_size == cfa;
}

bool op_step_owns_record(const struct op_x86_abi *abi, const struct op_rule *rule,
			 const struct op_frame_state *frame)
{
	uint64_t cfa = 0;

	if (find_cfa(frame, &rule->cfa, &cfa) && is_record_below(abi, frame, cfa))
		return true;
	/* A function that aligns its stack makes the record further down. */
	for (const struct op_recipe *recipe = rule->saved; recipe < rule->saved + rule->nr_saved;
	     recipe++) {
		struct op_location saved;

		if (recipe->reg == abi->bp && recipe->expression &&
		    op_expression_evaluate(frame, recipe, &cfa, &saved))
			return saved.is_address && saved.value == frame->registers[abi->bp];
	}
	return false;
}

bool op_step_by_rule(const struct op_x86_abi *abi, const struct op_rule *rule,
		     struct op_frame_state *frame)
{
	uint64_t caller[OP_X86_NR_REGISTERS], cfa;

	if (!find_cfa(frame, &rule->cfa, &cfa))
		return false;
	memcpy(caller, frame->registers, sizeof(caller));
	caller[abi->sp] = cfa;
	if (rule->is_go && is_record_below(abi, frame, cfa) &&
	    !op_frame_state_read(frame, frame->registers[abi->bp], &caller[abi->bp]))
		return false;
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

bool op_step_by_frame_pointer(const struct op_x86_abi *abi, struct op_frame_state *frame)
{
	if (frame->registers[abi->bp] < frame->registers[abi->sp])
		return false;
	frame->registers[abi->sp] = frame->registers[abi->bp];
	return pop(abi, frame, abi->bp) && pop(abi, frame, abi->ip);
}
