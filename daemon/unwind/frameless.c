// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A word that points into code may be a return address, but also a pointer to a function, or what
 * is left of a call that has long returned. So it is believed only on evidence: where it lies, what
 * the instruction before it calls, and whether the tables lead on from it.
 */
#include "daemon/unwind/frameless.h"

#include "libutil/cleanup.h"

#define PUSH_BP 0x55
#define RETURN 0xc3
#define END_BRANCH "\xf3\x0f\x1e" /* and a byte for the mode */

#define MAX_WORDS 16 /* of a frame that is searched */
#define MAX_FUNCTION_SIZE (64 << 10)
#define TRIAL_FRAMES 8
#define STACK_SIZE (1 << 20) /* a word this near the stack pointer points into the stack */

/* How far the code in a frame is from what a call has called. The nearest call is the likeliest. */
#define ANY_DISTANCE MAX_FUNCTION_SIZE /* the call does not tell */
#define BY_TAIL_CALL                                                                \
	(ANY_DISTANCE + 1) /* it calls another function, which may have jumped here \
			    */
#define NO_CALL (ANY_DISTANCE + 2)

/* A trampoline only aligns the stack, so its return address is the second word. */
#define TRAMPOLINE_POSITION 1

struct caller {
	uint64_t distance;
	bool has_rule;
};

static struct caller examine(const struct op_ruleless_frame *frame, uint64_t return_address)
{
	const struct op_rule_lookup *lookup = frame->lookup;
	const uint64_t *registers = frame->state->registers;
	const struct op_rule *rule;
	uint8_t code[OP_X86_LONGEST_CALL];

	/* A stack may be mapped as code. */
	if (return_address - registers[frame->abi->sp] + STACK_SIZE < 2 * (uint64_t)STACK_SIZE ||
	    !lookup->find(lookup->arg, return_address - 1, &rule))
		return (struct caller){ NO_CALL, false };

	struct caller caller = { ANY_DISTANCE, rule };

	if (!lookup->read_call(lookup->arg, return_address, code))
		return caller;

	const struct op_x86_call call = op_x86_call_before(code);
	const uint64_t target = return_address + call.distance;
	const uint64_t distance = registers[frame->abi->ip] - target;

	if (!call.may_be_direct || !lookup->find(lookup->arg, target, &rule))
		caller.distance = call.may_be_indirect ? ANY_DISTANCE : NO_CALL;
	else if (rule)
		caller.distance = rule->is_plt ? ANY_DISTANCE : BY_TAIL_CALL;
	else
		caller.distance = distance < MAX_FUNCTION_SIZE ? distance : NO_CALL;
	return caller;
}

/* Whether the tables lead from @trial to nothing but code, for as long as there are any. */
static bool leads_on(const struct op_ruleless_frame *frame, struct op_frame_state trial)
{
	const struct op_x86_abi *abi = frame->abi;
	const uint64_t record_end = trial.registers[abi->bp] + 2 * (uint64_t)abi->word_size;
	const struct op_rule *rule;

	for (unsigned i = 0; i < TRIAL_FRAMES; i++) {
		if (!frame->lookup->find(frame->lookup->arg, trial.registers[abi->ip] - 1, &rule))
			return false;
		if (!rule || rule->is_outermost)
			break;

		const bool has_record = op_rule_keeps_frame_pointer(abi, rule);

		if (!op_step_by_rule(abi, rule, &trial))
			break;
		/* These frames are left over if a record has since taken the place of one. */
		if (!has_record && trial.registers[abi->sp] == record_end)
			return false;
	}
	return true;
}

/* The first byte of the instruction at @address, or of the next if that only marks a target. */
static uint8_t opcode_at(const struct op_rule_lookup *lookup, uint64_t address)
{
	uint8_t code[OP_X86_LONGEST_CALL];

	if (!lookup->read_call(lookup->arg, address + sizeof(code), code))
		return 0;
	return code[memcmp(code, END_BRANCH, strlen(END_BRANCH)) ? 0 : strlen(END_BRANCH) + 1];
}

/* Whether the frame pointer has just been pushed, and so lies on top of the return address. */
static bool is_making_record(const struct op_ruleless_frame *frame, unsigned position)
{
	const uint64_t *registers = frame->state->registers;
	uint64_t top;

	return frame->was_interrupted && position == 1 &&
	       op_frame_state_read(frame->state, registers[frame->abi->sp], &top) &&
	       top == registers[frame->abi->bp];
}

/* Whether a call that does not name this function beats the @recorded one. */
static bool beats_record(const struct op_ruleless_frame *frame, unsigned position,
			 struct caller found, struct caller recorded)
{
	const bool may_be_trampoline = position == TRAMPOLINE_POSITION;

	if (!found.has_rule || recorded.distance < ANY_DISTANCE)
		return false;
	if (recorded.distance == ANY_DISTANCE && !(may_be_trampoline && recorded.has_rule))
		return false;
	if (found.distance == ANY_DISTANCE || (frame->was_interrupted && !position))
		return true;
	/* Most old return addresses look like this. Only generated code cannot be read. */
	return may_be_trampoline &&
	       !opcode_at(frame->lookup, frame->state->registers[frame->abi->ip]);
}

/* @caller is where the word at @position from the top of the stack would return to. */
static bool is_believed(const struct op_ruleless_frame *frame, unsigned position,
			const struct op_frame_state *caller)
{
	const uint64_t ip = frame->state->registers[frame->abi->ip];
	const uint64_t return_address = caller->registers[frame->abi->ip];
	const struct caller found = examine(frame, return_address);
	const bool is_on_top = frame->was_interrupted && !position;

	if (found.distance == NO_CALL)
		return false;

	const uint8_t opcode = is_on_top ? opcode_at(frame->lookup, ip) : 0;

	if (opcode == PUSH_BP || opcode == RETURN || is_making_record(frame, position))
		return true;

	/* The call that has made this frame, if the frame has a record. */
	struct caller recorded = examine(frame, frame->recorded_return);

	/* A function that first pushes the frame pointer has one, or uses that register for data.
	 */
	if (found.distance < ANY_DISTANCE && recorded.distance != NO_CALL &&
	    opcode_at(frame->lookup, ip - found.distance) == PUSH_BP)
		return false;
	/* The word lies between that call's target and us, so the target is our caller. */
	if (recorded.distance < ANY_DISTANCE && ip - return_address < recorded.distance)
		recorded.distance = NO_CALL;
	if (is_on_top && found.distance <= ANY_DISTANCE)
		return found.distance <= recorded.distance;
	if (found.distance < ANY_DISTANCE)
		return found.distance < recorded.distance;
	return beats_record(frame, position, found, recorded) && leads_on(frame, *caller);
}

bool op_frameless_step(const struct op_ruleless_frame *frame)
{
	const struct op_x86_abi *abi = frame->abi;
	struct op_frame_state caller = *frame->state;
	uint64_t *registers = caller.registers;

	for (unsigned position = 0; frame->lookup->read_call && position < MAX_WORDS; position++) {
		if (registers[abi->sp] == registers[abi->bp] ||
		    !op_frame_state_read(&caller, registers[abi->sp], &registers[abi->ip]))
			break;
		registers[abi->sp] += abi->word_size;
		if (is_believed(frame, position, &caller)) {
			*frame->state = caller;
			return true;
		}
	}
	return false;
}
