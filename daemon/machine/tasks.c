// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/tasks.h"

#include "libutil/clock.h"

#define GRACE_NS (2 * OP_NS_PER_S)
#define MAX_ENDED 2048

struct op_process *op_process_share(struct op_process *process)
{
	process->references++;
	return process;
}

void op_process_release(struct op_process *process)
{
	while (process && !--process->references) {
		struct op_process *successor = process->successor;

		op_process_release(process->forker);
		op_space_release(process->space);
		op_space_release(process->covered);
		op_region_release(process->program);
		op_vec_free(&process->threads);
		free(process->cgroup);
		free(process->origin);
		free(process);
		process = successor;
	}
}

struct op_thread *op_process_add_thread(struct op_process *process, uint32_t tid)
{
	process->ended_ns = 0;
	return op_threads_add(&process->threads, tid);
}

static bool note_covered(struct op_process *process, const struct op_region *cover)
{
	op_space_each(mapping, process->space, cover->start, cover->end) {
		const struct op_mapping part = { OP_MAX(mapping->start, cover->start),
						 OP_MIN(mapping->end, cover->end),
						 mapping->region };

		if (part.region->kind == OP_IMAGE_FILE && part.region->inode != cover->inode &&
		    !op_space_put(&process->covered, part))
			return false;
	}
	return true;
}

bool op_process_map(struct op_process *process, struct op_region *region)
{
	process->nr_file_maps += region->kind == OP_IMAGE_FILE;
	if (op_region_may_be_copy(region)) {
		if (region->kind == OP_IMAGE_ANON)
			process->anonymous_ns = region->mapped_ns;
		if (!note_covered(process, region))
			return false;
	} else if (process->covered &&
		   !op_space_put(&process->covered,
				 (struct op_mapping){ region->start, region->end, NULL })) {
		return false;
	}
	return op_space_map(&process->space, region);
}

void op_process_set_program(struct op_process *process, struct op_region *program)
{
	op_region_share(program);
	op_region_release(process->program);
	process->program = program;
	process->awaits_program = process->has_one_file = false;
}

void op_process_rename(struct op_process *process, const char *comm)
{
	process->name = op_task_name_of(comm);
	process->service.until_ns = 0;
}

void op_tasks_free(struct op_tasks *tasks)
{
	for (size_t i = tasks->reaped; i < tasks->ended.count; i++)
		op_process_release(tasks->ended.items[i]);
	op_map_each(entry, &tasks->by_pid)
		op_process_release(entry->value);
	op_vec_free(&tasks->ended);
	op_map_free(&tasks->by_pid);
	*tasks = (struct op_tasks){ 0 };
}

struct op_process *op_tasks_add(struct op_tasks *tasks, uint32_t pid)
{
	struct op_process *before = op_tasks_find(tasks, pid);
	op_autofree struct op_process *process = calloc(1, sizeof(*process));

	if (!process || !op_map_put(&tasks->by_pid, pid, process))
		return NULL;
	op_process_release(before);
	process->references = 1;
	process->pid = pid;
	return op_steal(process);
}

void op_tasks_reap(struct op_tasks *tasks, uint64_t time_ns)
{
	for (; tasks->reaped < tasks->ended.count; tasks->reaped++) {
		struct op_process *process = tasks->ended.items[tasks->reaped];

		if (process->ended_ns + GRACE_NS > time_ns &&
		    tasks->ended.count - tasks->reaped <= MAX_ENDED)
			break;
		if (process->ended_ns && op_tasks_find(tasks, process->pid) == process)
			op_process_release(op_map_remove(&tasks->by_pid, process->pid));
		op_process_release(process);
	}
	if (tasks->reaped > tasks->ended.count / 2) {
		tasks->ended.count -= tasks->reaped;
		memmove(tasks->ended.items, tasks->ended.items + tasks->reaped,
			tasks->ended.count * sizeof(*tasks->ended.items));
		tasks->reaped = 0;
	}
}

void op_tasks_end_thread(struct op_tasks *tasks, struct op_process *process,
			 struct op_thread *thread)
{
	size_t next = tasks->nr_ended_threads % OP_ARRAY_SIZE(tasks->ended_threads);

	if (*thread->name.text) {
		tasks->ended_threads[next] = (struct op_ended_thread){ process->pid, *thread };
		tasks->nr_ended_threads++;
	}
	op_threads_remove(&process->threads, thread);
}

struct op_task_name *op_tasks_thread_name(struct op_tasks *tasks, struct op_process *process,
					  uint32_t tid)
{
	const size_t capacity = OP_ARRAY_SIZE(tasks->ended_threads);

	if (tid == process->pid)
		return *process->name.text ? &process->name : NULL;

	struct op_thread *live = op_threads_find(&process->threads, tid);

	if (live && *live->name.text)
		return &live->name;
	for (size_t age = 1; age <= OP_MIN(tasks->nr_ended_threads, capacity); age++) {
		struct op_ended_thread *ended =
			&tasks->ended_threads[(tasks->nr_ended_threads - age) % capacity];

		if (ended->thread.tid == tid && ended->pid == process->pid)
			return &ended->thread.name;
	}
	return NULL;
}

bool op_tasks_end(struct op_tasks *tasks, struct op_process *process, uint64_t time_ns)
{
	if (process->ended_ns)
		return true;
	if (!op_vec_push(&tasks->ended, process))
		return false;
	op_process_share(process);
	while (process->threads.count)
		op_tasks_end_thread(tasks, process,
				    &process->threads.items[process->threads.count - 1]);
	process->ended_ns = OP_MAX(time_ns, 1);
	return true;
}

/* The process of a thread that has just shown that it lives. */
static struct op_process *find_live(struct op_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct op_process *process = op_tasks_find(tasks, pid);

	if (!process)
		process = op_tasks_add(tasks, pid);
	return process && op_process_add_thread(process, tid) ? process : NULL;
}

static bool apply_map(struct op_tasks *tasks, const struct op_raw_map *map, uint64_t time_ns)
{
	struct op_process *process = find_live(tasks, map->pid, map->tid);
	op_cleanup(op_region_releasep) struct op_region *region = op_region_new(map, time_ns);

	if (!process || !region)
		return false;

	const struct op_mapping *before = op_space_find(process->space, map->start);

	if (before && before->region->kind == OP_IMAGE_ANON && region->kind == OP_IMAGE_ANON) {
		/* A JIT that flips the protection of its pages still has one region. */
		if (map->end <= before->end && before->region->certain_ns <= time_ns)
			return true;
	} else if (before) {
		region->certain_ns = time_ns;
	}
	/* exec maps the program, then its interpreter, and last the vDSO. */
	if (process->awaits_program && region->kind == OP_IMAGE_FILE) {
		op_process_set_program(process, region);
		process->has_one_file = true;
	} else if (process->has_one_file && region->kind == OP_IMAGE_FILE) {
		process->has_one_file = region->inode == process->program->inode;
	}
	if (region->kind == OP_IMAGE_VDSO)
		process->is_loading = false;
	return op_process_map(process, region);
}

/* A new task has the name of the thread that made it. */
static bool apply_new_thread(struct op_tasks *tasks, const struct op_raw_task *task)
{
	struct op_process *process = find_live(tasks, task->pid, task->parent_tid);
	struct op_thread *thread = process ? op_process_add_thread(process, task->tid) : NULL;
	const struct op_task_name *name =
		thread ? op_tasks_thread_name(tasks, process, task->parent_tid) : NULL;

	if (name)
		thread->name = *name;
	return thread != NULL;
}

static unsigned count_forkers(const struct op_process *process)
{
	unsigned count = 0;

	while ((process = process->forker))
		count++;
	return count;
}

static bool apply_fork(struct op_tasks *tasks, const struct op_raw_task *task, uint64_t time_ns)
{
	if (task->pid == task->parent_pid)
		return apply_new_thread(tasks, task);

	struct op_process *parent = op_tasks_find(tasks, task->parent_pid);
	struct op_process *child = op_tasks_find(tasks, task->pid);

	/* Without a parent to copy, what the inspector has said of the child is all there is. */
	if (parent || !child || child->ended_ns)
		child = op_tasks_add(tasks, task->pid);
	if (!child)
		return false;
	child->parent = task->parent_pid;
	child->forked_ns = time_ns;
	child->is_stale = !parent || parent->is_stale;
	if (parent) {
		const struct op_task_name *name =
			op_tasks_thread_name(tasks, parent, task->parent_tid);

		op_process_rename(child, name ? name->text : parent->name.text);
		child->is_stale |= name && name->is_stale;
		child->space = op_space_share(parent->space);
		child->covered = op_space_share(parent->covered);
		child->anonymous_ns = parent->anonymous_ns;
		child->looked_ns = parent->looked_ns;
		child->program = op_region_share(parent->program);
		child->is_kernel_thread = parent->is_kernel_thread;
		if (count_forkers(parent) < OP_MAX_FORKERS)
			child->forker = op_process_share(parent);
	}
	return op_process_add_thread(child, task->tid) != NULL;
}

static bool apply_exec(struct op_tasks *tasks, const struct op_raw_task *task, uint64_t time_ns)
{
	struct op_process *before = op_tasks_find(tasks, task->pid);

	if (before)
		op_process_share(before);

	struct op_process *process = op_tasks_add(tasks, task->pid);

	if (process && before) {
		process->parent = before->parent;
		process->forked_ns = before->forked_ns;
		before->ended_ns = OP_MAX(time_ns, 1);
		before->successor = op_process_share(process);
	}
	op_process_release(before);
	if (!process)
		return false;
	op_process_rename(process, task->comm);
	process->awaits_program = process->is_loading = true;
	/* Whichever thread called exec is now the only one, and has the process's id. */
	return op_process_add_thread(process, task->pid) != NULL;
}

static bool apply_comm(struct op_tasks *tasks, const struct op_raw_task *task)
{
	struct op_process *process = find_live(tasks, task->pid, task->tid);

	if (!process)
		return false;
	if (task->tid == task->pid)
		op_process_rename(process, task->comm);
	else
		op_threads_find(&process->threads, task->tid)->name = op_task_name_of(task->comm);
	return true;
}

static bool apply_exit(struct op_tasks *tasks, const struct op_raw_task *task, uint64_t time_ns)
{
	struct op_process *process = op_tasks_find(tasks, task->pid);

	if (!process)
		return true;

	struct op_thread *thread = op_threads_find(&process->threads, task->tid);

	if (thread)
		op_tasks_end_thread(tasks, process, thread);
	if (!process->threads.count && !op_tasks_end(tasks, process, time_ns))
		return false;
	op_tasks_reap(tasks, time_ns);
	return true;
}

bool op_tasks_apply(struct op_tasks *tasks, const struct op_record *record)
{
	/* Every task outside our pid namespace is called 0, like the idle task. */
	uint32_t pid = record->type == OP_RECORD_MAP ? record->map.pid : record->task.pid;

	if (pid == 0 || pid == OP_NONE)
		return true;
	switch (record->type) {
	case OP_RECORD_MAP:
		return apply_map(tasks, &record->map, record->time_ns);
	case OP_RECORD_FORK:
		return apply_fork(tasks, &record->task, record->time_ns);
	case OP_RECORD_EXEC:
		return apply_exec(tasks, &record->task, record->time_ns);
	case OP_RECORD_COMM:
		return apply_comm(tasks, &record->task);
	case OP_RECORD_EXIT:
		return apply_exit(tasks, &record->task, record->time_ns);
	default:
		return true;
	}
}
