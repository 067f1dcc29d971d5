// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/stacks/stacks.h"

#include "daemon/inspect/linux_guest/stacks/frame_rules.h"
#include "daemon/inspect/linux_guest/stacks/stack_copy.h"

/* For all of a guest's vCPUs. One seldom needs more than 20 KB. */
#define MAX_COPIED_SIZE (2 << 20)

struct op_guest_stacks {
	const struct op_linux_view *view;
	struct op_frame_rules *rules;
	OP_VEC(struct op_stack_copy) copies;
	struct op_buffer bytes;

	/* What the latest sample points to. */
	uint64_t kernel_addresses[OP_MAX_STACK_DEPTH];
	uint64_t user_address;
	uint64_t user_registers[OP_X86_NR_REGISTERS];
	struct op_user_state user_state;
};

struct op_guest_stacks *op_guest_stacks_new(struct op_linux_view *view,
					    struct op_guest_modules *modules)
{
	op_autofree struct op_guest_stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return NULL;
	stacks->view = view;
	stacks->rules = op_frame_rules_new(view, modules);
	return stacks->rules ? op_steal(stacks) : NULL;
}

void op_guest_stacks_free(struct op_guest_stacks *stacks)
{
	if (!stacks)
		return;
	free(stacks->rules);
	op_vec_free(&stacks->copies);
	op_buffer_free(&stacks->bytes);
	free(stacks);
}

bool op_guest_stacks_copy(struct op_guest_stacks *stacks, const struct op_vcpu_reading *readings,
			  size_t count)
{
	stacks->copies.count = 0;
	op_buffer_resize(&stacks->bytes, 0);
	for (size_t i = 0; i < count && stacks->bytes.size < MAX_COPIED_SIZE &&
			   !op_guest_memory_is_exhausted(stacks->view->memory);
	     i++)
		if (readings[i].found &&
		    !op_vec_push(&stacks->copies,
				 op_stack_copy_take(stacks->view, &readings[i], &stacks->bytes)))
			return false;
	return !stacks->bytes.failed;
}

static const struct op_stack_copy *find_copy(const struct op_guest_stacks *stacks,
					     const struct op_vcpu_reading *reading)
{
	op_vec_each(copy, &stacks->copies)
		if (copy->vcpu == reading->vcpu && copy->ip == reading->registers.ip &&
		    copy->sp == reading->registers.sp)
			return copy;
	return NULL;
}

struct walker {
	struct op_orc_kernel kernel;
	struct op_guest_stacks *stacks;
	const struct op_stack_copy *copy;
};

static bool read_stack(void *arg, uint64_t address, void *to, size_t size)
{
	const struct walker *walker = arg;
	const struct op_buffer *bytes = &walker->stacks->bytes;
	struct op_cursor rest = op_stack_copy_at(walker->copy, bytes, OP_STACK_TASK, address);

	if (rest.left < size)
		rest = op_stack_copy_at(walker->copy, bytes, OP_STACK_SIDE, address);
	op_cursor_copy(&rest, to, size);
	return !rest.failed;
}

static struct op_orc_rule find_rule(void *arg, const struct op_orc_frame *frame)
{
	const struct walker *walker = arg;

	return op_frame_rules_find(walker->stacks->rules, &walker->kernel, frame);
}

static bool is_return_address(void *arg, uint64_t address)
{
	const struct walker *walker = arg;

	return op_frame_rules_is_return_address(walker->stacks->rules, address);
}

static void add_user_chain(struct op_guest_stacks *stacks, const struct op_stack_copy *copy,
			   const struct op_x86_context *user, struct op_raw_sample *sample)
{
	const struct op_cursor stack =
		op_stack_copy_at(copy, &stacks->bytes, OP_STACK_USER, user->registers[OP_X86_SP]);
	const uint64_t far_address = copy->pieces[OP_STACK_USER_FAR].address;
	const struct op_cursor far =
		op_stack_copy_at(copy, &stacks->bytes, OP_STACK_USER_FAR, far_address);
	uint64_t registers[OP_X86_NR_REGISTERS];

	for (unsigned reg = 0; reg < OP_X86_NR_REGISTERS; reg++)
		registers[reg] = user->known >> reg & 1 ? user->registers[reg] : 0;
	op_x86_registers_to_perf(registers, stacks->user_registers);
	stacks->user_address = registers[OP_X86_IP];
	stacks->user_state = (struct op_user_state){
		.is_64_bit = user->is_64_bit,
		.mask = OP_X86_PERF_REGISTERS,
		.regs = stacks->user_registers,
		.stack = stack.at,
		.stack_size = stack.left,
		.far = { far_address, far.at, far.left },
	};
	sample->user_state = &stacks->user_state;
	sample->chains[sample->nr_chains++] =
		(struct op_chain){ OP_MODE_USER, 1, &stacks->user_address };
}

static void add_kernel_chain(struct op_guest_stacks *stacks, const struct op_stack_copy *copy,
			     const struct op_x86_context *start, uint32_t limit,
			     struct op_raw_sample *sample)
{
	struct walker walker = {
		{ read_stack, find_rule, is_return_address, &walker, copy->task_registers },
		stacks,
		copy,
	};
	const struct op_orc_walk walk =
		op_orc_walk(&walker.kernel, start, stacks->kernel_addresses, limit);

	sample->chains[sample->nr_chains++] =
		(struct op_chain){ OP_MODE_KERNEL, walk.depth, stacks->kernel_addresses };
	if (walk.outcome == OP_ORC_REACHED_USER && copy->has_users_memory)
		add_user_chain(stacks, copy, &walk.user, sample);
	else if (walk.outcome != OP_ORC_REACHED_START)
		sample->flags |= OP_SAMPLE_TRUNCATED;
}

void op_guest_stacks_unwind(struct op_guest_stacks *stacks, const struct op_vcpu_reading *reading,
			    size_t max_callers, struct op_raw_sample *sample)
{
	const struct op_vcpu_registers *registers = &reading->registers;
	const struct op_stack_copy *copy = find_copy(stacks, reading), nothing = { 0 };
	struct op_x86_context start = { .known = OP_X86_ALL_KNOWN,
					.is_64_bit = registers->is_64_bit };

	memcpy(start.registers, registers->general, sizeof(start.registers));
	sample->nr_chains = 0;
	sample->user_state = NULL;
	if (registers->mode == OP_MODE_USER)
		add_user_chain(stacks, copy ?: &nothing, &start, sample);
	else
		add_kernel_chain(stacks, copy ?: &nothing, &start,
				 OP_MIN(max_callers, OP_MAX_STACK_DEPTH - 1) + 1, sample);
}
