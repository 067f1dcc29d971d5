// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/unwind.h"

#define NR_PERF_REGISTERS 24
#define PERF_BP_SP_IP (1 << 6 | 1 << 7 | 1 << 8)
#define ABSENT UINT8_MAX

struct abi {
	unsigned word_size;
	uint8_t bp, sp, ip;
	/* perf has ax, bx, cx, dx, si, di, bp, sp, ip, the flags, six segments, and r8 to r15. */
	uint8_t of_perf[NR_PERF_REGISTERS];
};

/* clang-format off */
static const struct abi x86_64_abi = { 8, 6, 7, 16, {
	0, 3, 2, 1, 4, 5, 6, 7, 16, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT,
	8, 9, 10, 11, 12, 13, 14, 15 } };
static const struct abi i386_abi = { 4, 5, 4, 8, {
	0, 3, 1, 2, 6, 7, 5, 4, 8, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT,
	ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT } };
/* clang-format on */

static struct op_machine load(const struct abi *abi, const struct op_user_state *state)
{
	struct op_machine machine = {
		.word_size = abi->word_size,
		.stack = op_cursor_of(state->stack, state->stack_size),
	};
	const uint64_t *value = state->regs;

	for (unsigned bit = 0; bit < NR_PERF_REGISTERS; bit++) {
		if (!(state->mask >> bit & 1))
			continue;
		if (abi->of_perf[bit] != ABSENT)
			machine.registers[abi->of_perf[bit]] =
				state->is_64_bit ? *value : (uint32_t)*value;
		value++;
	}
	machine.stack_address = machine.registers[abi->sp];
	return machine;
}

static bool find_cfa(const struct op_machine *machine, const struct op_recipe *recipe,
		     uint64_t *ret)
{
	struct op_location cfa;

	if (!recipe->ops) {
		*ret = machine->registers[recipe->reg] + recipe->offset;
		return true;
	}
	if (!op_machine_evaluate(machine, recipe->ops, recipe->nr_ops, 0, &cfa))
		return false;
	*ret = cfa.value;
	return true;
}

static bool restore(const struct op_machine *machine, const struct op_recipe *recipe, uint64_t cfa,
		    uint64_t *ret)
{
	struct op_location saved = { cfa + recipe->offset, true };

	if (recipe->ops && !op_machine_evaluate(machine, recipe->ops, recipe->nr_ops, cfa, &saved))
		return false;
	*ret = saved.value;
	return !saved.is_address || op_machine_read(machine, saved.value, ret);
}

static bool step_by_rule(const struct abi *abi, const struct op_rule *rule,
			 struct op_machine *machine)
{
	uint64_t caller[OP_NR_REGISTERS], cfa;

	if (!find_cfa(machine, &rule->cfa, &cfa))
		return false;
	memcpy(caller, machine->registers, sizeof(caller));
	caller[abi->sp] = cfa;
	for (const struct op_recipe *recipe = rule->saved; recipe < rule->saved + rule->nr_saved;
	     recipe++) {
		uint64_t value;

		/* In an epilogue, a rule may still point to a slot that has been popped. */
		if (restore(machine, recipe, cfa, &value))
			caller[recipe->reg] = value;
		else if (recipe->reg == abi->ip)
			return false;
	}
	memcpy(machine->registers, caller, sizeof(caller));
	return true;
}

static bool pop(const struct abi *abi, struct op_machine *machine, unsigned reg)
{
	uint64_t address = machine->registers[abi->sp];

	machine->registers[abi->sp] += abi->word_size;
	return op_machine_read(machine, address, &machine->registers[reg]);
}

/* Generated code and Go have no tables, but keep a frame pointer. */
static bool step_by_frame_pointer(const struct abi *abi, struct op_machine *machine)
{
	if (machine->registers[abi->bp] < machine->registers[abi->sp])
		return false;
	machine->registers[abi->sp] = machine->registers[abi->bp];
	return pop(abi, machine, abi->bp) && pop(abi, machine, abi->ip);
}

static bool step(const struct abi *abi, const struct op_rule *rule, struct op_machine *machine)
{
	if (!rule)
		return step_by_frame_pointer(abi, machine);
	return rule->is_plt ? pop(abi, machine, abi->ip) : step_by_rule(abi, rule, machine);
}

static bool find_rule(const struct op_code_finder *finder, uint64_t ip, bool was_interrupted,
		      const struct op_rule **ret)
{
	if (!finder->find(finder->arg, ip - !was_interrupted, ret))
		return false;
	/* Not every signal trampoline has a rule for the byte before it. */
	if (!*ret && !was_interrupted && finder->find(finder->arg, ip, ret) && *ret &&
	    !(*ret)->is_signal_frame)
		*ret = NULL;
	return true;
}

void op_unwind(const struct op_user_state *state, const struct op_code_finder *finder,
	       uint32_t limit, struct op_unwound *ret)
{
	const struct abi *abi = state->is_64_bit ? &x86_64_abi : &i386_abi;

	ret->depth = 0;
	ret->is_complete = false;
	if ((state->mask & PERF_BP_SP_IP) != PERF_BP_SP_IP)
		return;

	struct op_machine machine = load(abi, state);
	bool was_interrupted = true;

	while (ret->depth < OP_MIN(limit, OP_MAX_STACK_DEPTH)) {
		uint64_t ip = machine.registers[abi->ip], sp = machine.registers[abi->sp];
		const struct op_rule *rule;

		if (!find_rule(finder, ip, was_interrupted, &rule))
			return;

		/* No call comes before a handler's return address either. */
		bool is_signal_frame = rule && rule->is_signal_frame;

		ret->addresses[ret->depth] =
			ip + (ret->depth && (was_interrupted || is_signal_frame));
		ret->depth++;
		ret->is_complete = rule && rule->is_outermost;
		if (ret->is_complete || !step(abi, rule, &machine))
			return;
		/* The stack must shrink, unless a signal switched it or vfork() emptied its frame.
		 */
		if (!is_signal_frame && machine.registers[abi->sp] < sp + !was_interrupted)
			return;
		was_interrupted = is_signal_frame;
	}
}
