// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/orc.h"

#include <endian.h>

/* From an exception's stack to the interrupt stack to the task's, with some to spare. */
#define MAX_STACK_SWITCHES 4

bool op_orc_read_word(const struct op_orc_kernel *kernel, uint64_t address, uint64_t *ret)
{
	uint64_t word;
	bool is_there = kernel->read(kernel->arg, address, &word, sizeof(word));

	*ret = is_there ? le64toh(word) : 0;
	return is_there;
}

static bool is_known(const struct op_x86_context *context, unsigned reg)
{
	return context->known >> reg & 1;
}

static bool find_end(const struct op_orc_kernel *kernel, const struct op_orc_rule *rule,
		     const struct op_x86_context *context, uint64_t *ret)
{
	uint64_t base = context->registers[rule->reg];

	if (!is_known(context, rule->reg))
		return false;
	if (rule->end == OP_ORC_WORD_PLUS_OFFSET && !op_orc_read_word(kernel, base, &base))
		return false;
	*ret = base + rule->offset;
	return rule->end != OP_ORC_WORD_AT_SUM || op_orc_read_word(kernel, *ret, ret);
}

static bool restore(const struct op_orc_kernel *kernel, uint64_t address, size_t size,
		    struct op_orc_frame *frame)
{
	uint8_t saved[OP_X86_SAVED_REGISTERS_SIZE];

	frame->was_interrupted = true;
	return kernel->read(kernel->arg, address, saved, size) &&
	       op_x86_restore(saved, size, &frame->context);
}

static bool return_from(const struct op_orc_kernel *kernel, uint64_t end,
			struct op_orc_frame *frame)
{
	uint64_t *registers = frame->context.registers;

	frame->was_interrupted = false;
	frame->context.known &= 1 << OP_X86_BP | 1 << OP_X86_SP | 1 << OP_X86_IP;
	registers[OP_X86_SP] = end;
	return op_orc_read_word(kernel, end - sizeof(uint64_t), &registers[OP_X86_IP]) &&
	       op_x86_is_kernel_address(registers[OP_X86_IP]) &&
	       kernel->is_return_address(kernel->arg, registers[OP_X86_IP]);
}

/* One that cannot be found matters only if a later rule needs it. */
static void restore_bp(const struct op_orc_kernel *kernel, const struct op_orc_rule *rule,
		       uint64_t end, struct op_x86_context *context)
{
	uint64_t *bp = &context->registers[OP_X86_BP];
	bool is_from_end = rule->bp == OP_ORC_BP_FROM_END;

	if ((is_from_end || is_known(context, OP_X86_BP)) &&
	    op_orc_read_word(kernel, (is_from_end ? end : *bp) + rule->bp_offset, bp))
		context->known |= 1 << OP_X86_BP;
	else
		context->known &= ~(1 << OP_X86_BP);
}

static bool step(const struct op_orc_kernel *kernel, const struct op_orc_rule *rule,
		 struct op_orc_frame *frame)
{
	uint64_t end;

	if (rule->kind == OP_ORC_NO_RULE || rule->kind == OP_ORC_OUTERMOST ||
	    !find_end(kernel, rule, &frame->context, &end))
		return false;
	if (rule->bp != OP_ORC_BP_UNCHANGED)
		restore_bp(kernel, rule, end, &frame->context);
	if (rule->kind == OP_ORC_CALLED)
		return return_from(kernel, end, frame);
	return restore(kernel, end,
		       rule->kind == OP_ORC_ALL_SAVED ? OP_X86_SAVED_REGISTERS_SIZE
						      : OP_X86_INTERRUPT_FRAME_SIZE,
		       frame);
}

/*
 * Much of the code that enters and leaves the kernel has no rule. But once the stack pointer is
 * among the task's saved registers no frame is left, and those that lie above it are valid. The
 * others are still in the CPU, or there again.
 */
static bool step_out_of_entry(const struct op_orc_kernel *kernel, struct op_orc_frame *frame)
{
	const uint64_t general_size = OP_X86_SAVED_REGISTERS_SIZE - OP_X86_INTERRUPT_FRAME_SIZE;
	uint64_t saved = kernel->task_registers, sp = frame->context.registers[OP_X86_SP];

	if (!saved || sp - saved > general_size)
		return false;
	return (sp == saved ? restore(kernel, saved, OP_X86_SAVED_REGISTERS_SIZE, frame)
			    : restore(kernel, saved + general_size, OP_X86_INTERRUPT_FRAME_SIZE,
				      frame)) &&
	       frame->context.is_user;
}

/* Entry points are marked as outermost too, but they call nothing while they are. */
static bool is_start_of_thread(const struct op_orc_kernel *kernel, const struct op_orc_rule *rule,
			       const struct op_orc_frame *frame)
{
	return !frame->was_interrupted &&
	       (rule->kind == OP_ORC_OUTERMOST ||
		kernel->task_registers - frame->context.registers[OP_X86_SP] <=
			OP_X86_FRED_PADDING);
}

struct op_orc_walk op_orc_walk(const struct op_orc_kernel *kernel,
			       const struct op_x86_context *start, uint64_t *addresses,
			       uint32_t limit)
{
	struct op_orc_frame frame = { *start, .was_interrupted = true };
	struct op_orc_walk walk = { .outcome = OP_ORC_CUT_SHORT };

	for (unsigned switches = 0; walk.depth < limit && switches <= MAX_STACK_SWITCHES;) {
		const uint64_t *registers = frame.context.registers;
		const struct op_orc_rule rule = kernel->find_rule(kernel->arg, &frame);
		struct op_orc_frame next = frame;

		addresses[walk.depth] =
			registers[OP_X86_IP] + (walk.depth && frame.was_interrupted);
		walk.depth++;
		if (!step(kernel, &rule, &next)) {
			next = frame;
			if (!step_out_of_entry(kernel, &next)) {
				if (is_start_of_thread(kernel, &rule, &frame))
					walk.outcome = OP_ORC_REACHED_START;
				break;
			}
		}
		if (next.context.is_user) {
			/* The threads that the kernel runs within a process have no ip there. */
			walk.outcome = next.context.registers[OP_X86_IP] ? OP_ORC_REACHED_USER
									 : OP_ORC_REACHED_START;
			walk.user = next.context;
			break;
		}
		switches += next.context.registers[OP_X86_SP] <= registers[OP_X86_SP];
		frame = next;
	}
	return walk;
}
