// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/stacks/stack_copy.h"

#define MAX_KERNEL_STACK_SIZE (32 << 10)
#define SIDE_STACK_SIZE (16 << 10)
#define USER_STACK_SIZE (16 << 10)
#define FAR_STACK_SIZE (4 << 10)
#define MAX_USER_FRAME_SIZE (8 << 20)

struct copier {
	const struct op_linux_view *view;
	const struct op_vcpu_registers *registers;
	struct op_buffer *bytes;
	struct op_stack_copy copy;
};

struct op_cursor op_stack_copy_at(const struct op_stack_copy *copy, const struct op_buffer *bytes,
				  enum op_stack_kind kind, uint64_t address)
{
	const struct op_stack_piece *piece = &copy->pieces[kind];

	return op_cursor_at(op_cursor_of(op_buffer_text(bytes) + piece->offset, piece->size),
			    address - piece->address);
}

/* Stops at the first page that is absent, such as the guard above a kernel stack. */
static void take(struct copier *copier, enum op_stack_kind kind, uint64_t address, size_t size)
{
	struct op_guest_memory *memory = copier->view->memory;
	const size_t offset = copier->bytes->size;
	void *to = op_buffer_reserve(copier->bytes, size);

	if (!to)
		return;
	size = kind >= OP_STACK_USER ? op_guest_memory_read_in(memory, copier->registers->page_root,
							       address, to, size)
				     : op_guest_memory_read(memory, address, to, size);
	op_buffer_resize(copier->bytes, offset + size);
	copier->copy.pieces[kind] = (struct op_stack_piece){ address, offset, size };
}

static void take_user_stack(struct copier *copier, uint64_t sp, uint64_t bp)
{
	copier->copy.has_users_memory = true;
	if (op_x86_is_kernel_address(sp))
		return;
	take(copier, OP_STACK_USER, sp, USER_STACK_SIZE);
	if (bp - sp < MAX_USER_FRAME_SIZE &&
	    bp - sp + 2 * sizeof(uint64_t) > copier->copy.pieces[OP_STACK_USER].size)
		take(copier, OP_STACK_USER_FAR, bp, FAR_STACK_SIZE);
}

/* While saved registers are being popped, the rules still point to all of them. */
static uint64_t lowest_needed(uint64_t sp)
{
	return sp - OP_X86_SAVED_REGISTERS_SIZE;
}

/* The interrupt stack's last word tells how much of the task's stack is in use. */
static uint64_t take_side_stack(struct copier *copier, uint64_t sp)
{
	const struct op_stack_piece *piece = &copier->copy.pieces[OP_STACK_SIDE];

	take(copier, OP_STACK_SIDE, lowest_needed(sp), SIDE_STACK_SIZE);

	struct op_cursor last = op_stack_copy_at(&copier->copy, copier->bytes, OP_STACK_SIDE,
						 piece->address + piece->size - sizeof(uint64_t));

	return op_cursor_u64(&last);
}

static bool holds_user_registers(const struct copier *copier, uint64_t address,
				 struct op_x86_context *ret)
{
	struct op_cursor rest =
		op_stack_copy_at(&copier->copy, copier->bytes, OP_STACK_TASK, address);
	const void *saved = op_cursor_bytes(&rest, OP_X86_SAVED_REGISTERS_SIZE);

	return saved && op_x86_restore(saved, OP_X86_SAVED_REGISTERS_SIZE, ret) && ret->is_user;
}

/* A switch of tasks changes the page tables first. With isolation, a process has a pair of them. */
static bool has_page_tables_of(const struct copier *copier, uint64_t task)
{
	const struct op_linux_view *view = copier->view;
	const uint64_t table = op_linux_get(view, op_linux_get(view, task, OP_TASK_MM), OP_MM_PGD);
	const uint64_t loaded = op_page_root_frame(copier->registers->page_root);
	uint64_t frame;

	return table && op_guest_memory_frame_of(view->memory, table, &frame) &&
	       (loaded == frame ||
		(!copier->registers->page_root.is_kernels && loaded == (frame | 1)));
}

static void take_kernel_stacks(struct copier *copier, uint32_t cpu)
{
	const struct op_linux_view *view = copier->view;
	const uint64_t task =
		op_linux_per_cpu(view, cpu, OP_SYMBOL_CURRENT_TASK, OP_HOT_CURRENT_TASK);
	const uint64_t bottom = op_linux_get(view, task, OP_TASK_STACK);
	const uint64_t size = op_linux_stack_size(view), top = bottom + size;
	uint64_t sp = copier->registers->sp;
	struct op_x86_context user = { 0 };

	/* A system call's first and last instructions have the user's stack pointer. */
	if (!op_x86_is_kernel_address(sp))
		return;
	if (sp - bottom > size)
		sp = take_side_stack(copier, sp);
	if (!bottom || size > MAX_KERNEL_STACK_SIZE)
		return;

	const uint64_t from = lowest_needed(sp) - bottom < size ? lowest_needed(sp) : bottom;
	const uint64_t saved = top - OP_X86_SAVED_REGISTERS_SIZE;

	take(copier, OP_STACK_TASK, from, top - from);
	if (holds_user_registers(copier, saved, &user))
		copier->copy.task_registers = saved;
	else if (holds_user_registers(copier, saved - OP_X86_FRED_PADDING, &user))
		copier->copy.task_registers = saved - OP_X86_FRED_PADDING;
	/* In an exec, the saved registers may be those of the program before. */
	if (copier->copy.task_registers && has_page_tables_of(copier, task) &&
	    !op_linux_get(view, task, OP_TASK_IN_EXEC))
		take_user_stack(copier, user.registers[OP_X86_SP], user.registers[OP_X86_BP]);
	if (!copier->copy.task_registers)
		copier->copy.task_registers = saved;
}

struct op_stack_copy op_stack_copy_take(const struct op_linux_view *view,
					const struct op_vcpu_reading *reading,
					struct op_buffer *bytes)
{
	const struct op_vcpu_registers *registers = &reading->registers;
	struct copier copier = {
		view,
		registers,
		bytes,
		{ .vcpu = reading->vcpu, .ip = registers->ip, .sp = registers->sp }
	};

	if (registers->mode == OP_MODE_USER)
		take_user_stack(&copier, registers->sp, registers->bp);
	else
		take_kernel_stacks(&copier, reading->vcpu);
	return copier.copy;
}
