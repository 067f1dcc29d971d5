// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/tasks/runner.h"

#include "libutil/hash.h"

#define PF_KTHREAD 0x200000
#define PF_RANDOMIZE 0x400000

/* All that is known of one sample. */
struct evidence {
	const struct op_linux_view *view;
	const struct op_vcpu_registers *registers;
	struct op_mm mm;	     /* of the sampled CR3 */
	struct op_guest_task before; /* what was current on that vCPU */
};

void op_runner_finder_free(struct op_runner_finder *finder)
{
	op_vec_free(&finder->current);
}

struct op_guest_task op_guest_task_at(const struct op_linux_view *view, uint64_t address)
{
	uint64_t comm = op_linux_at(view, address, OP_TASK_COMM);
	struct op_guest_task task = { .address = address };

	if (!address || op_guest_memory_read(view->memory, comm, task.comm, sizeof(task.comm) - 1) <
				sizeof(task.comm) - 1)
		return (struct op_guest_task){ 0 };

	uint64_t failures = op_guest_memory_failures(view->memory);
	uint64_t flags = op_linux_get(view, address, OP_TASK_FLAGS);

	task.start_time = op_linux_get(view, address, OP_TASK_START_TIME);
	task.switches = op_linux_get(view, address, OP_TASK_YIELDS) +
			op_linux_get(view, address, OP_TASK_PREEMPTIONS);
	task.is_kernel_thread = flags & PF_KTHREAD;
	task.is_randomized = flags & PF_RANDOMIZE;
	task.mm = task.is_kernel_thread ? 0 : op_linux_get(view, address, OP_TASK_MM);
	task.stack = op_linux_get(view, address, OP_TASK_STACK);
	task.fs_base = op_linux_get(view, address, OP_TASK_FS_BASE);
	task.pid = op_linux_get(view, address, OP_TASK_TGID);
	task.tid = op_linux_get(view, address, OP_TASK_PID);

	/* A field that could not be read is 0, and a pid of 0 would be the idle task's. */
	if (op_guest_memory_failures(view->memory) != failures || task.pid > INT32_MAX ||
	    task.tid > INT32_MAX)
		return (struct op_guest_task){ 0 };
	return task;
}

struct op_guest_task op_guest_task_on(const struct op_linux_view *view, uint32_t vcpu)
{
	return op_guest_task_at(
		view, op_linux_per_cpu(view, vcpu, OP_SYMBOL_CURRENT_TASK, OP_HOT_CURRENT_TASK));
}

static size_t slot_of_stack(const struct op_linux_view *view, uint64_t address)
{
	return op_hash(0, address / op_linux_stack_size(view)) % OP_NR_KNOWN_TASKS;
}

static size_t slot_of_fs_base(uint64_t mm, uint64_t fs_base)
{
	return op_hash(mm, fs_base) % OP_NR_KNOWN_TASKS;
}

bool op_runner_finder_prepare(struct op_runner_finder *finder, const struct op_linux_view *view,
			      const struct op_vcpu_reading *readings, size_t count)
{
	finder->current.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct op_guest_task task = op_guest_task_on(view, readings[i].vcpu);

		if (!op_vec_push(&finder->current,
				 (struct op_task_before){ readings[i].vcpu, task }))
			return false;
		finder->by_stack[slot_of_stack(view, task.stack)] = task.address;
		finder->by_fs_base[slot_of_fs_base(task.mm, task.fs_base)] = task.address;
	}
	finder->newest_serial =
		op_guest_memory_word(view->memory, view->layout->symbols[OP_SYMBOL_LAST_MM_SERIAL]);
	return true;
}

/* Whether @task was current before the sample, and has neither ended nor run another program. */
static bool is_as_before(const struct evidence *evidence, const struct op_guest_task *task)
{
	const struct op_guest_task *before = &evidence->before;

	return task->address == before->address && task->start_time == before->start_time &&
	       task->mm == before->mm && !strcmp(task->comm, before->comm);
}

static bool has_sampled_space(const struct evidence *evidence, const struct op_guest_task *task)
{
	return task->mm && task->mm == evidence->mm.address;
}

/*
 * This serves on an interrupt's stack too, and without an FS base. Linux counts a switch just
 * before it makes it, so one can slip through, and a register that fits another task is believed
 * first.
 */
static bool ran_throughout(const struct evidence *evidence, const struct op_guest_task *task)
{
	if (!task->address || !is_as_before(evidence, task) ||
	    task->switches != evidence->before.switches)
		return false;
	if (task->mm || evidence->registers->mode == OP_MODE_USER)
		return has_sampled_space(evidence, task);
	/* A task without an address space borrows one, or runs on the kernel's own tables. */
	return !evidence->mm.address || op_linux_get(evidence->view, task->address,
						     OP_TASK_ACTIVE_MM) == evidence->mm.address;
}

static bool fits_registers(const struct evidence *evidence, const struct op_guest_task *task)
{
	const struct op_vcpu_registers *registers = evidence->registers;

	if (registers->mode == OP_MODE_USER)
		return has_sampled_space(evidence, task) && task->fs_base &&
		       task->fs_base == registers->fs_base;
	if (!task->stack || registers->sp - task->stack >= op_linux_stack_size(evidence->view))
		return false;
	/* In a switch of tasks CR3 changes before the stack does. */
	return task->is_kernel_thread || has_sampled_space(evidence, task) ||
	       is_as_before(evidence, task);
}

static struct evidence gather(const struct op_runner_finder *finder,
			      const struct op_linux_view *view, uint32_t vcpu,
			      const struct op_vcpu_registers *registers)
{
	struct evidence evidence = { view, registers,
				     .mm = op_mm_of_root(view, registers->page_root) };

	if (evidence.mm.serial > finder->newest_serial)
		evidence.mm = (struct op_mm){ 0 };
	op_vec_each(entry, &finder->current)
		if (entry->vcpu == vcpu)
			evidence.before = entry->task;
	return evidence;
}

static bool find_thread(const struct op_runner_finder *finder, const struct evidence *evidence,
			uint32_t vcpu, struct op_guest_task *ret)
{
	const struct op_linux_view *view = evidence->view;
	const struct op_vcpu_registers *registers = evidence->registers;

	const struct op_guest_task current = op_guest_task_on(view, vcpu);
	const bool is_steady = ran_throughout(evidence, &current);

	*ret = current;
	if (is_steady && fits_registers(evidence, &current))
		return true;

	/* The current one is last: a child of vfork() fits the registers of its parent. */
	const uint64_t candidates[] = {
		evidence->before.address,
		op_linux_get(view, evidence->mm.address, OP_MM_OWNER),
		registers->mode == OP_MODE_USER
			? finder->by_fs_base[slot_of_fs_base(evidence->mm.address,
							     registers->fs_base)]
			: finder->by_stack[slot_of_stack(view, registers->sp)],
		current.address,
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(candidates); i++) {
		*ret = op_guest_task_at(view, candidates[i]);
		if (fits_registers(evidence, ret))
			return true;
	}
	*ret = current;
	return is_steady;
}

bool op_runner_find(const struct op_runner_finder *finder, const struct op_linux_view *view,
		    uint32_t vcpu, const struct op_vcpu_registers *registers,
		    struct op_guest_runner *ret)
{
	const struct evidence evidence = gather(finder, view, vcpu, registers);

	ret->is_that_thread = find_thread(finder, &evidence, vcpu, &ret->task);
	if (ret->is_that_thread) {
		ret->mm = has_sampled_space(&evidence, &ret->task) ? evidence.mm
								   : op_mm_at(view, ret->task.mm);
		return ret->mm.serial <= finder->newest_serial;
	}
	/* In the kernel CR3 alone proves nothing, since a kernel thread may have borrowed it. */
	if (registers->mode != OP_MODE_USER)
		return false;
	ret->mm = evidence.mm;
	ret->task = op_guest_task_at(view, op_linux_get(view, ret->mm.address, OP_MM_OWNER));
	return has_sampled_space(&evidence, &ret->task);
}
