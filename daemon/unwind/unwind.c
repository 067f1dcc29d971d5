// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/unwind.h"

#include "daemon/unwind/frameless.h"

/* So many callers in a preferred chain are looked up. Each costs time in every sample. */
#define CHECKED_CALLERS 2

struct walk {
	const struct op_unwind_request *request;
	const struct op_rule_lookup *lookup;
	const struct op_x86_abi *abi;
	struct op_frame_state frame;
	bool was_interrupted; /* so its address follows no call */
	/* The first record that has not been passed, and which entry of the chain came from it. */
	uint64_t record;
	uint32_t link;
	uint32_t first_trusted_link; /* from which on the chain takes over */
	bool is_go;		     /* a frame so far was */
	struct op_unwound *out;
};

static bool add(struct walk *walk, uint64_t address)
{
	struct op_unwound *out = walk->out;

	if (out->depth >= OP_MIN(walk->request->limit, OP_MAX_STACK_DEPTH))
		return false;
	out->addresses[out->depth++] = address;
	return true;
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

/* Whether the rest of the chain is what the frame pointer of this frame leads to. */
static bool is_on_chain(const struct walk *walk)
{
	return walk->link <= walk->request->chain.depth &&
	       walk->frame.registers[walk->abi->bp] == walk->record;
}

/* The return address in the record that the frame pointer points to, or 0. */
static uint64_t recorded_return(const struct walk *walk)
{
	const uint64_t bp = walk->frame.registers[walk->abi->bp];
	uint64_t address;

	if (is_on_chain(walk) && walk->link < walk->request->chain.depth)
		return walk->request->chain.addresses[walk->link];
	return op_frame_state_read(&walk->frame, bp + walk->abi->word_size, &address) ? address : 0;
}

static void take_chain(struct walk *walk)
{
	const struct op_chain *chain = &walk->request->chain;

	for (uint32_t i = walk->link; i < chain->depth; i++)
		if (chain->addresses[i] == OP_UNWOUND_GAP || !add(walk, chain->addresses[i]))
			return;
	walk->out->is_complete = true;
}

/* Takes the chain for as long as the tables bear it out. */
static void check_chain(struct walk *walk, bool has_gap)
{
	const struct op_chain *chain = &walk->request->chain;
	const struct op_rule *rule;

	for (uint32_t i = walk->link; i < chain->depth; i++) {
		if (!find_rule(walk->lookup, chain->addresses[i], false, &rule) ||
		    (has_gap && !add(walk, OP_UNWOUND_GAP)) || !add(walk, chain->addresses[i]))
			return;
		walk->out->is_complete = rule && rule->is_outermost;
		has_gap = rule && !op_rule_keeps_frame_pointer(walk->abi, rule);
		if (walk->out->is_complete || (has_gap && !rule->is_go))
			return;
	}
}

/*
 * Ends the walk with the rest of the chain. With @has_gap, that lacks the caller of this frame.
 * Go's chains are always checked, since they lead past the scheduler into some old goroutine.
 */
static void end_by_chain(struct walk *walk, bool has_gap)
{
	const struct op_rule *rule;

	/* Only Go leaves one stack for another. */
	if (!is_on_chain(walk) ||
	    (!walk->is_go && walk->record < walk->frame.registers[walk->abi->sp]))
		return;
	if (walk->is_go || !walk->request->prefers_chain)
		check_chain(walk, has_gap);
	else if (!has_gap || (find_rule(walk->lookup, recorded_return(walk), false, &rule) &&
			      add(walk, OP_UNWOUND_GAP)))
		take_chain(walk);
}

/* False if the walk ends here. @rule is NULL for code that is taken to make a record. */
static bool step(struct walk *walk, const struct op_rule *rule)
{
	const struct op_x86_abi *abi = walk->abi;
	const bool was_on_chain = is_on_chain(walk);
	const bool has_record = !rule || op_step_owns_record(abi, rule, &walk->frame);
	struct op_frame_state caller = walk->frame;

	walk->is_go |= rule && rule->is_go;
	if (rule && rule->switches_stacks && !has_record) {
		end_by_chain(walk, !op_rule_keeps_frame_pointer(abi, rule));
		return false;
	}
	if ((has_record && was_on_chain && walk->link >= walk->first_trusted_link) ||
	    !(rule ? op_step_by_rule(abi, rule, &caller)
		   : op_step_by_frame_pointer(abi, &caller))) {
		if (has_record || walk->request->prefers_chain)
			end_by_chain(walk, !has_record);
		return false;
	}
	walk->frame = caller;
	if (has_record && was_on_chain) {
		walk->record = caller.registers[abi->bp];
		walk->link++;
	}
	return true;
}

static bool step_without_rule(struct walk *walk)
{
	const struct op_ruleless_frame frame = { walk->abi, walk->lookup, &walk->frame,
						 walk->was_interrupted, recorded_return(walk) };

	return op_frameless_step(&frame) || step(walk, NULL);
}

/* Adds the frame in hand, and steps to its caller. False if the walk ends here. */
static bool visit(struct walk *walk)
{
	const uint64_t *registers = walk->frame.registers;
	const uint64_t ip = registers[walk->abi->ip], sp = registers[walk->abi->sp];
	const bool was_interrupted = walk->was_interrupted;
	const struct op_rule *rule;

	if (!find_rule(walk->lookup, ip, was_interrupted, &rule))
		return false;

	/* No call comes before a handler's return address either. */
	const bool is_signal_frame = rule && rule->is_signal_frame;

	if (!add(walk, ip + (walk->out->depth && (was_interrupted || is_signal_frame))))
		return false;
	walk->out->is_complete = rule && rule->is_outermost;
	if (walk->out->is_complete || !(rule ? step(walk, rule) : step_without_rule(walk)))
		return false;
	walk->was_interrupted = is_signal_frame;
	/* The stack must shrink, unless a signal switched it or vfork() emptied its frame. */
	return is_signal_frame || registers[walk->abi->sp] >= sp + !was_interrupted;
}

/* A function with a frame may be called by one without, as the vDSO's are by libc's wrappers. */
static void look_ahead(struct walk *walk)
{
	const struct op_chain *chain = &walk->request->chain;
	const struct op_rule *rule;

	walk->first_trusted_link = 1;
	for (uint32_t i = 1; i <= CHECKED_CALLERS && i + 1 < chain->depth; i++) {
		if (!find_rule(walk->lookup, chain->addresses[i], false, &rule) || !rule)
			continue;
		walk->is_go |= rule->is_go;
		if (!op_rule_keeps_frame_pointer(walk->abi, rule) &&
		    find_rule(walk->lookup, chain->addresses[i + 1], false, &rule))
			walk->first_trusted_link = i + 1;
	}
}

void op_unwind(const struct op_unwind_request *request, const struct op_rule_lookup *lookup,
	       struct op_unwound *ret)
{
	const struct op_user_state *state = request->state;
	const struct op_x86_abi *abi = op_x86_abi(state->is_64_bit);
	struct walk walk = {
		.request = request,
		.lookup = lookup,
		.abi = abi,
		.frame = { .word_size = abi->word_size,
			   .stack = op_cursor_of(state->stack, state->stack_size),
			   .far_address = state->far.address,
			   .far = op_cursor_of(state->far.bytes, state->far.size) },
		.was_interrupted = true,
		.link = 1,
		.first_trusted_link = UINT32_MAX,
		.out = ret,
	};

	ret->depth = 0;
	ret->is_complete = false;
	if (!op_x86_registers_from_perf(state->is_64_bit, state->mask, state->regs,
					walk.frame.registers))
		return;
	walk.frame.stack_address = walk.frame.registers[abi->sp];
	walk.record = walk.frame.registers[abi->bp];
	if (request->prefers_chain)
		look_ahead(&walk);
	while (visit(&walk))
		continue;
}
