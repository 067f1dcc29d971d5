// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/fake_task.h"

#define VCPU 1

struct fake_task fake_task_new(struct fake_linux *fake)
{
	static const char empty[FAKE_STACK_SIZE];
	const uint64_t mm = fake_object(fake), table = fake_alloc(fake, 2 * OP_GUEST_PAGE_SIZE);
	struct fake_task task = { .fake = fake, .address = fake_object(fake) };

	fake_write(fake, FAKE_TASK_STACK, empty, sizeof(empty));
	fake_write(fake, FAKE_IRQ_STACK, empty, sizeof(empty));
	fake_set_per_cpu(fake, VCPU, OP_SYMBOL_CURRENT_TASK, task.address);
	fake_set(fake, task.address, OP_TASK_STACK, FAKE_TASK_STACK);
	fake_set(fake, task.address, OP_TASK_MM, mm);
	fake_set(fake, mm, OP_MM_PGD, table);
	task.root = fake_user_root(fake, table);
	fake_write_in(fake, task.root, FAKE_USER_SP, FAKE_USER_TEXT, sizeof(FAKE_USER_TEXT));
	for (unsigned reg = 0; reg < OP_X86_NR_REGISTERS; reg++)
		task.registers[reg] = 100 + reg;
	task.registers[OP_X86_IP] = FAKE_USER_IP;
	task.registers[OP_X86_SP] = FAKE_USER_SP;
	return task;
}

static bool is_in_kernel(const struct fake_task *task)
{
	return op_x86_is_kernel_address(task->registers[OP_X86_IP]);
}

struct op_vcpu_reading fake_task_reading(const struct fake_task *task)
{
	struct op_vcpu_registers registers = {
		.mode = is_in_kernel(task) ? OP_MODE_KERNEL : OP_MODE_USER,
		.ip = task->registers[OP_X86_IP],
		.sp = task->registers[OP_X86_SP],
		.bp = task->registers[OP_X86_BP],
		.is_64_bit = true,
		.page_root = task->root,
	};

	memcpy(registers.general, task->registers, sizeof(registers.general));
	return (struct op_vcpu_reading){ .vcpu = VCPU, .found = true, .registers = registers };
}

void fake_push(struct fake_task *task, uint64_t word)
{
	fake_write_word(task->fake, task->registers[OP_X86_SP] -= 8, word);
}

uint64_t fake_task_call(struct fake_task *task, uint64_t callee)
{
	const uint64_t ip = task->registers[OP_X86_IP];
	const uint64_t after = fake_call(task->fake, ip - ip % FAKE_FUNCTION_SIZE, callee);

	fake_push(task, after);
	task->registers[OP_X86_IP] = callee;
	return after;
}

static void push_frame_pointer(struct fake_task *task)
{
	fake_push(task, task->registers[OP_X86_BP]);
	task->registers[OP_X86_BP] = task->registers[OP_X86_SP];
}

uint64_t fake_task_enter(struct fake_task *task, enum fake_function function)
{
	uint64_t *sp = &task->registers[OP_X86_SP];
	const uint64_t end = *sp, after = fake_task_call(task, fake_function(function));

	if (function == FAKE_WORKER || function == FAKE_FRAMED) {
		push_frame_pointer(task);
		fake_push(task, 0);
	} else if (function == FAKE_ALIGNED) {
		*sp -= *sp % 64;
		push_frame_pointer(task);
		fake_push(task, end);
	} else if (function == FAKE_ON_IRQ_STACK) {
		*sp = FAKE_IRQ_STACK + FAKE_STACK_SIZE;
		fake_push(task, end - 8);
	}
	return after;
}

void fake_task_interrupt(struct fake_task *task, uint64_t sp, enum fake_function function)
{
	const uint64_t frame[] = { task->registers[OP_X86_IP], is_in_kernel(task) ? 0x10 : 0x33,
				   0x202, task->registers[OP_X86_SP],
				   is_in_kernel(task) ? 0x18 : 0x2b };

	task->registers[OP_X86_SP] = sp - sizeof(frame);
	task->registers[OP_X86_IP] = fake_function(function);
	fake_write(task->fake, sp - sizeof(frame), frame, sizeof(frame));
}

void fake_task_save_registers(struct fake_task *task)
{
	/* di, si, dx, cx, ax, r8 to r11, bx, bp, r12 to r15. */
	static const uint8_t order[] = { 5, 4, 1, 2, 0, 8, 9, 10, 11, 3, 6, 12, 13, 14, 15 };

	fake_push(task, UINT64_MAX);
	for (size_t i = 0; i < sizeof(order); i++) {
		fake_push(task, task->registers[order[i]]);
		task->registers[order[i]] = 0;
	}
}

void fake_task_enter_kernel(struct fake_task *task)
{
	fake_task_interrupt(task, FAKE_TASK_STACK + FAKE_STACK_SIZE, FAKE_ENTRY);
	fake_task_save_registers(task);
}
