// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/tasks/suspects.h"

#define MAX_VCPUS 256
#define MAX_SUSPECTS 4 /* enough to notice if they disagree, though they should not */

/*
 * A guest chooses how many processes and addresses it has, so each batch has only so many steps.
 * One is a look at the mappings that are known of a process.
 */
#define STEPS_PER_BATCH 65536
#define STEPS_TO_READ_GUEST 32

void op_suspect_finder_free(struct op_suspect_finder *finder)
{
	op_vec_free(&finder->vcpus);
}

static void look_at(const struct op_linux_view *view, uint32_t number, struct op_watched_vcpu *vcpu)
{
	const struct op_guest_task task = op_guest_task_on(view, number);
	const uint64_t mm_serial = op_mm_at(view, task.mm).serial;

	if (!task.address || task.address != vcpu->task.address ||
	    task.start_time != vcpu->task.start_time || task.switches != vcpu->task.switches ||
	    mm_serial != vcpu->mm_serial)
		vcpu->steady_since_ns = op_clock_ns(CLOCK_MONOTONIC);
	vcpu->task = task;
	vcpu->mm_serial = mm_serial;
	if (task.mm)
		vcpu->last_user = task;
}

/* The process of @task, or NULL if that has ended. */
static bool find_process(struct op_guest_processes *processes, struct op_tasks *tasks,
			 const struct op_guest_task *task, struct op_process **ret)
{
	struct op_guest_runner runner = { op_guest_task_at(processes->view, task->address),
					  .is_that_thread = true };

	*ret = NULL;
	if (!runner.task.pid || runner.task.start_time != task->start_time ||
	    runner.task.mm != task->mm)
		return true;
	runner.mm = op_mm_at(processes->view, runner.task.mm);
	return op_guest_processes_find(processes, tasks, &runner, ret);
}

/* Of a process that has ended, only what was found before can be known. */
static bool has_instruction(const struct op_linux_view *view, struct op_guest_origin *origin,
			    uint64_t address, uint16_t opcode)
{
	uint16_t found = 0;

	for (size_t i = 0; i < OP_NR_PROVEN_EXITS; i++)
		if (origin->proven_exits[i] == address)
			return true;
	op_guest_memory_read_under(view->memory, op_linux_get(view, origin->mm.address, OP_MM_PGD),
				   address, &found, sizeof(found));
	if (le16toh(found) != opcode || !op_mm_is_in_use(view, origin->mm))
		return false;
	origin->proven_exits[origin->nr_proven_exits++ % OP_NR_PROVEN_EXITS] = address;
	return true;
}

/* A program that is not built to move lies below 4 GB, and so does all of a 32-bit one. */
static bool is_at_random(const struct op_guest_origin *origin, const struct op_region *region)
{
	return origin->is_randomized && region->kind != OP_IMAGE_ANON && region->start > UINT32_MAX;
}

static bool add_suspects(struct op_suspect_finder *finder, const struct op_linux_view *view,
			 const struct op_tasks *tasks, const struct op_raw_sample *sample,
			 uint64_t time_ns, op_runners *ret)
{
	const uint64_t address = sample->chains[0].addresses[0];

	op_map_each(entry, &tasks->by_pid) {
		struct op_process *process = entry->value;
		struct op_guest_origin *origin = process->origin;
		const struct op_mapping *mapping = op_space_find(process->space, address);

		if (ret->count == MAX_SUSPECTS || finder->steps_left <= 0)
			break;
		finder->steps_left -= mapping ? STEPS_TO_READ_GUEST : 1;
		if (!mapping ||
		    !(is_at_random(origin, mapping->region) ||
		      (sample->opcode && has_instruction(view, origin, address, sample->opcode))))
			continue;
		/* The last exits of a process are drained after its end, so what was known stands.
		 */
		if (!op_mm_is_in_use(view, origin->mm))
			mapping->region->checked_ns = time_ns;
		if (!op_vec_push(ret, (struct op_runner){ process, OP_NONE, true }))
			return false;
	}
	return true;
}

bool op_suspects_find(struct op_suspect_finder *finder, struct op_guest_processes *processes,
		      struct op_tasks *tasks, const struct op_raw_sample *sample, uint64_t time_ns,
		      op_runners *ret)
{
	const bool is_user = sample->chains[0].mode == OP_MODE_USER;
	const struct op_mapping *mapping;
	struct op_process *process;

	if (sample->cpu >= MAX_VCPUS)
		return true;
	while (finder->vcpus.count <= sample->cpu)
		if (!op_vec_push(&finder->vcpus, (struct op_watched_vcpu){ 0 }))
			return false;

	struct op_watched_vcpu *vcpu = &finder->vcpus.items[sample->cpu];

	if (vcpu->batch != sample->since_ns || !vcpu->steady_since_ns)
		look_at(processes->view, sample->cpu, vcpu);
	if (finder->batch != sample->since_ns)
		finder->steps_left = STEPS_PER_BATCH;
	finder->batch = vcpu->batch = sample->since_ns;
	if (finder->steps_left <= 0)
		return true;
	finder->steps_left -= STEPS_TO_READ_GUEST;

	if (vcpu->steady_since_ns <= sample->since_ns && (vcpu->task.mm || !is_user)) {
		if (!find_process(processes, tasks, &vcpu->task, &process))
			return false;
		if (process)
			return op_vec_push(ret,
					   (struct op_runner){ process, vcpu->task.tid, false });
	}
	if (!is_user)
		return true;
	/* The timer may not have caught it there yet. */
	return find_process(processes, tasks, &vcpu->last_user, &process) &&
	       (!process ||
		op_guest_processes_mapping(processes, process, sample->chains[0].addresses[0],
					   time_ns, &mapping)) &&
	       add_suspects(finder, processes->view, tasks, sample, time_ns, ret);
}
