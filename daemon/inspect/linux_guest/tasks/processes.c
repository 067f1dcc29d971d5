// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/tasks/processes.h"

#include "daemon/inspect/linux_guest/tasks/paths.h"

#define MAX_SIZE (1 << 20) /* beyond this, all that is known is forgotten, to be read anew */
#define BINARY_SIZE 1024   /* roughly, of one that a region alone holds */

static const char *anonymous_name(const struct op_linux_view *view, struct op_mm mm,
				  const struct op_vma *vma)
{
	if (vma->start == op_linux_get(view, mm.address, OP_MM_VDSO))
		return "[vdso]";
	if (vma->start < op_linux_get(view, mm.address, OP_MM_BRK) &&
	    vma->end > op_linux_get(view, mm.address, OP_MM_START_BRK))
		return "[heap]";
	if (op_linux_get(view, mm.address, OP_MM_START_STACK) - vma->start < vma->end - vma->start)
		return "[stack]";
	return "anon";
}

static bool find_binary(const struct op_guest_processes *processes, struct op_mm mm, uint64_t file,
			struct op_region *region)
{
	if (region->kind == OP_IMAGE_ANON)
		return true;
	if (file)
		region->binary = op_guest_files_find(processes->files, file, region->path);
	else
		region->binary = op_guest_files_find_vdso(
			processes->files,
			op_linux_get(processes->view, mm.address, OP_MM_VDSO_IMAGE));
	return region->binary;
}

/* Gives NULL if the file cannot be read, or did not stay what it was while it was read. */
static bool read_region(struct op_guest_processes *processes, struct op_mm mm,
			const struct op_vma *vma, struct op_region **ret)
{
	const struct op_linux_view *view = processes->view;
	uint64_t failures = op_guest_memory_failures(view->memory);
	struct op_guest_path path;
	const struct op_raw_map map = {
		.start = vma->start,
		.end = vma->end,
		.offset = vma->offset,
		.inode = vma->file ? op_guest_file_version(view, vma->file) : 0,
		.path = vma->file ? op_guest_file_path(view, vma->file, &path)
				  : anonymous_name(view, mm, vma),
	};

	*ret = NULL;
	if (!map.path || op_guest_memory_failures(view->memory) != failures)
		return true;

	op_cleanup(op_region_releasep) struct op_region *region = op_region_new(&map, 0);

	if (!region || !find_binary(processes, mm, vma->file, region))
		return false;
	op_region_settle_kind(region);
	processes->size += BINARY_SIZE + sizeof(*region) + 2 * strlen(map.path);
	if (op_mm_is_in_use(view, mm) &&
	    (!vma->file || op_guest_file_version(view, vma->file) == map.inode))
		*ret = op_steal(region);
	return true;
}

static bool is_complete(const struct op_region *region)
{
	return region && !(region->binary && region->binary->was_put_off);
}

static bool read_program(struct op_guest_processes *processes, struct op_process *process,
			 struct op_mm mm)
{
	const struct op_linux_view *view = processes->view;
	struct op_vma vma = { .file = op_linux_get(view, mm.address, OP_MM_EXE_FILE) }, code;
	struct op_region *program = NULL;

	/* On overlayfs the executable has no pages of its own: those of the mapped file are used.
	 */
	if (op_mm_find_vma(view, mm, op_linux_get(view, mm.address, OP_MM_START_CODE), &code) &&
	    code.file)
		vma.file = code.file;
	if (vma.file && !read_region(processes, mm, &vma, &program))
		return false;
	if (program) {
		op_region_release(process->program);
		process->program = program;
	}
	return true;
}

static bool read_cgroup(struct op_guest_processes *processes, struct op_process *process,
			uint64_t task)
{
	struct op_guest_origin *origin = process->origin;
	uint64_t css_set = op_linux_get(processes->view, task, OP_TASK_CGROUPS);
	struct op_guest_path room;

	if (process->cgroup && css_set == origin->css_set)
		return true;

	const char *path = op_guest_cgroup_path(processes->view, css_set, &room);

	origin->css_set = path ? css_set : 0;
	free(process->cgroup);
	process->cgroup = op_cgroup_new(path ?: "");
	processes->size += strlen(path ?: "");
	return process->cgroup;
}

static bool name_thread(struct op_guest_processes *processes, struct op_process *process,
			const struct op_guest_task *task)
{
	struct op_thread *thread = op_process_add_thread(process, task->tid);

	if (thread && strcmp(thread->name.text, task->comm) != 0) {
		thread->name = op_task_name_of(task->comm);
		processes->size += sizeof(*thread);
	}
	return thread;
}

static bool is_same_process(const struct op_process *process, const struct op_guest_task *leader,
			    struct op_mm mm)
{
	const struct op_guest_origin *origin = process ? process->origin : NULL;

	if (!origin || origin->start_time != leader->start_time)
		return false;
	/* Late in an exit, only its name tells that it ran no other program after it was read. */
	return mm.serial ? mm.serial == origin->mm.serial
			 : !strcmp(process->name.text, leader->comm);
}

static struct op_process *add_process(struct op_guest_processes *processes, struct op_tasks *tasks,
				      const struct op_guest_task *leader, struct op_mm mm)
{
	struct op_process *process = op_tasks_add(tasks, leader->pid);
	struct op_guest_origin *origin = process ? malloc(sizeof(*origin)) : NULL;

	if (!origin)
		return NULL;
	*origin = (struct op_guest_origin){ .start_time = leader->start_time, .mm = mm };
	process->origin = origin;
	process->is_kernel_thread = leader->is_kernel_thread;
	processes->size += sizeof(*process) + sizeof(*origin);
	return process;
}

bool op_guest_processes_find(struct op_guest_processes *processes, struct op_tasks *tasks,
			     const struct op_guest_runner *runner, struct op_process **ret)
{
	const struct op_linux_view *view = processes->view;
	const struct op_guest_task *task = &runner->task;
	const struct op_guest_task leader =
		task->tid == task->pid
			? *task
			: op_guest_task_at(view, op_linux_get(view, task->address, OP_TASK_LEADER));

	*ret = NULL;
	if (leader.pid != task->pid)
		return true;
	if (processes->size > MAX_SIZE) {
		op_tasks_free(tasks);
		processes->size = 0;
	}

	struct op_process *process = op_tasks_find(tasks, task->pid);

	if (!is_same_process(process, &leader, runner->mm))
		process = add_process(processes, tasks, &leader, runner->mm);
	if (!process)
		return false;
	((struct op_guest_origin *)process->origin)->is_randomized = task->is_randomized;
	if (strcmp(process->name.text, leader.comm) != 0)
		op_process_rename(process, leader.comm);
	if (runner->mm.address && !is_complete(process->program) &&
	    !read_program(processes, process, runner->mm))
		return false;
	if (!read_cgroup(processes, process, task->address) ||
	    (runner->is_that_thread && task->tid != task->pid &&
	     !name_thread(processes, process, task)))
		return false;
	/* Else its structure may have gone to another task while all this was read. */
	if (op_linux_get(view, task->address, OP_TASK_START_TIME) == task->start_time)
		*ret = process;
	return true;
}

static bool is_same_code(const struct op_linux_view *view, const struct op_region *region,
			 const struct op_vma *vma)
{
	if (region->inode != (vma->file ? op_guest_file_version(view, vma->file) : 0))
		return false;
	/* Anonymous memory grows and merges with its neighbours, and is still the same code. */
	return region->kind == OP_IMAGE_ANON ||
	       (region->start == vma->start && region->end == vma->end &&
		(!vma->file || region->offset == vma->offset));
}

static bool check_mapping(struct op_guest_processes *processes, struct op_process *process,
			  uint64_t address, uint64_t time_ns, const struct op_mapping **ret)
{
	const struct op_linux_view *view = processes->view;
	const struct op_mm mm = ((const struct op_guest_origin *)process->origin)->mm;
	const struct op_mapping *known = op_steal(*ret);
	op_cleanup(op_region_releasep) struct op_region *region = NULL;
	struct op_vma vma;

	if (!op_mm_find_vma(view, mm, address, &vma))
		return true;

	bool is_same = known && is_same_code(view, known->region, &vma);

	if (is_same && is_complete(known->region)) {
		*ret = op_mm_is_in_use(view, mm) ? known : NULL;
		return true;
	}
	if (vma.is_executable && !read_region(processes, mm, &vma, &region))
		return false;
	if (!region)
		return true;
	/* It is not known whether the sample was taken in this code, or in what was there before.
	 */
	if (known && !is_same)
		region->certain_ns = time_ns + 1;
	if (!op_space_map(&process->space, region))
		return false;
	*ret = op_space_find(process->space, address);
	return true;
}

bool op_guest_processes_mapping(struct op_guest_processes *processes, struct op_process *process,
				uint64_t address, uint64_t time_ns, const struct op_mapping **ret)
{
	*ret = op_space_find(process->space, address);
	/* One check serves all the frames of a stack. */
	if ((!*ret || (*ret)->region->checked_ns != time_ns) &&
	    !check_mapping(processes, process, address, time_ns, ret))
		return false;
	if (!*ret)
		return true;

	struct op_region *region = (*ret)->region;

	region->checked_ns = time_ns;
	return !region->binary || op_guest_files_want_name(processes->files, region->binary,
							   op_region_offset(region, address));
}
