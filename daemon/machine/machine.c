// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/machine.h"

#define MAX_CGROUP_ANCESTORS 3

struct op_machine *op_machine_new(const struct op_domain *domain)
{
	op_autofree struct op_machine *machine = calloc(1, sizeof(*machine));

	if (!machine)
		return NULL;
	machine->domain = *domain;
	machine->domain.name = strdup(domain->name ?: "");
	return machine->domain.name ? op_steal(machine) : NULL;
}

void op_machine_free(struct op_machine *machine)
{
	if (!machine)
		return;
	op_machine_set_inspector(machine, NULL);
	op_cgroups_free(&machine->cgroups);
	op_shares_free(&machine->shares);
	op_idle_free(&machine->idle);
	op_kernel_code_free(&machine->kernel_code);
	op_backlog_free(&machine->kernel_backlog);
	op_backlog_free(&machine->exec_backlog);
	free((char *)machine->domain.name);
	free(machine);
}

static struct op_domain completed(const struct op_machine *machine, struct op_domain domain)
{
	if (!domain.name || !*domain.name)
		domain.name = machine->domain.name;
	if (!domain.boot)
		domain.boot = machine->domain.boot;
	return domain;
}

bool op_machine_is_renamed(const struct op_machine *machine, const struct op_domain *domain)
{
	const struct op_domain *before = &machine->domain, now = completed(machine, *domain);

	return machine->is_described &&
	       (strcmp(now.name, before->name) != 0 || now.boot != before->boot ||
		memcmp(now.uuid, before->uuid, sizeof(now.uuid)) != 0);
}

bool op_machine_describe(struct op_machine *machine, const struct op_domain *domain)
{
	struct op_domain now = completed(machine, *domain);

	now.name = strdup(now.name);
	if (!now.name)
		return false;
	free((char *)machine->domain.name);
	machine->domain = now;
	machine->is_described = true;
	return true;
}

void op_machine_set_kernel(struct op_machine *machine, const struct op_kernel *kernel)
{
	machine->kernel = kernel;
	machine->memos.kernel = (struct op_memo){ 0 };
	op_idle_free(&machine->idle);
}

void op_machine_set_inspector(struct op_machine *machine, struct op_inspector *inspector)
{
	op_machine_forget_tasks(machine);
	op_modules_free(&machine->modules);
	if (machine->inspector)
		machine->inspector->ops->close(machine->inspector);
	machine->inspector = inspector;
}

struct op_error *op_machine_settle(struct op_machine *machine, struct op_slice *slice)
{
	struct op_inspector *inspector = machine->inspector;
	struct op_memo position = machine->memos.domain;
	size_t nr_strings = slice->strings.list.count, text_size = slice->text_size;

	if (!inspector)
		return NULL;
	OP_TRY(inspector->ops->settle(inspector, slice, position.epoch ? position.id : OP_NONE));
	if (machine->is_guest) {
		machine->quota_used += op_strings_length_from(&slice->strings, nr_strings);
		machine->text_size += slice->text_size - text_size;
	}
	OP_TRY_ALLOC(op_shares_tell(&machine->shares, slice));
	return NULL;
}

static bool apply_switch(struct op_machine *machine, const struct op_raw_task *task,
			 uint64_t time_ns)
{
	struct op_runner runner = { .tid = task->tid };

	/* A task that has released its pid is about to vanish, and can pass for the one before. */
	if (task->pid == OP_NONE)
		return true;
	if (task->pid) {
		runner.process = op_machine_process(machine, task->pid, time_ns);
		if (!runner.process)
			return false;
	}
	return op_switches_add(&machine->switches, task->cpu, time_ns, runner);
}

static bool rescan(struct op_machine *machine, uint32_t pid, uint64_t time_ns)
{
	struct op_inspector *inspector = machine->inspector;

	if (!inspector->ops->read_kernel_code(inspector, &machine->kernel_code))
		return false;
	if (pid == OP_NONE) {
		machine->cgroups.is_listed = false;
		return inspector->ops->read_processes(inspector, &machine->tasks, time_ns);
	}

	struct op_process *process = op_tasks_find(&machine->tasks, pid);

	if (process)
		process->is_stale = true;
	return op_machine_read_process(machine, pid, time_ns) != NULL;
}

bool op_machine_apply(struct op_machine *machine, const struct op_record *record)
{
	switch (record->type) {
	case OP_RECORD_SWITCH:
		return apply_switch(machine, &record->task, record->time_ns);
	case OP_RECORD_RESCAN:
		return rescan(machine, record->task.pid, record->time_ns);
	case OP_RECORD_KERNEL_CODE:
		return op_kernel_code_apply(&machine->kernel_code, &record->code);
	case OP_RECORD_CGROUP:
		return op_cgroups_add(&machine->cgroups, record->cgroup.id, record->cgroup.path);
	default:
		return op_tasks_apply(&machine->tasks, record);
	}
}

static void sweep_inspector(struct op_machine *machine)
{
	if (machine->inspector)
		machine->inspector->ops->sweep(machine->inspector);
}

void op_machine_sweep(struct op_machine *machine, uint64_t time_ns)
{
	/* Without records nothing tells that a process has ended. The live ones are read again. */
	if (op_machine_is_asked(machine))
		op_tasks_free(&machine->tasks);
	machine->memos.domain = (struct op_memo){ 0 };
	machine->text_size = 0;
	op_shares_earn(&machine->shares, time_ns);
	op_tasks_reap(&machine->tasks, time_ns);
	op_cgroups_trim(&machine->cgroups);
	op_modules_sweep(&machine->modules);
	sweep_inspector(machine);
}

void op_machine_forget_tasks(struct op_machine *machine)
{
	op_switches_free(&machine->switches);
	op_tasks_free(&machine->tasks);
	sweep_inspector(machine);
}

static bool find_binary(struct op_machine *machine, struct op_process *process,
			struct op_region *region)
{
	struct op_inspector *inspector = machine->inspector;

	if (!region || region->binary || region->kind == OP_IMAGE_ANON)
		return true;
	if (!op_machine_find_share(machine, process))
		return false;
	region->binary = inspector->ops->find_binary(inspector, &machine->tasks, process, region);
	return region->binary;
}

bool op_machine_find_binary(struct op_machine *machine, struct op_process *process,
			    struct op_region *region)
{
	/* The program's ABI tells which vDSO it is. */
	if (region->kind == OP_IMAGE_VDSO && !region->binary &&
	    !find_binary(machine, process, process->program))
		return false;
	return find_binary(machine, process, region);
}

bool op_machine_examine(struct op_machine *machine, struct op_process *process,
			struct op_region *region)
{
	if (!op_machine_find_binary(machine, process, region))
		return false;
	op_region_settle_kind(region);
	return true;
}

bool op_machine_module(struct op_machine *machine, uint64_t address, uint64_t time_ns,
		       struct op_module **ret)
{
	struct op_inspector *inspector = machine->inspector;

	if (op_modules_are_outdated(&machine->modules, address, time_ns) &&
	    !inspector->ops->read_modules(inspector, address, &machine->modules))
		return false;
	*ret = op_modules_find(&machine->modules, address, time_ns);
	return true;
}

/* A process that is gone was most likely in the group of its parent. */
static struct op_cgroup *read_cgroup(struct op_machine *machine, const struct op_process *process)
{
	struct op_inspector *inspector = machine->inspector;

	for (int steps = 0; process && steps <= MAX_CGROUP_ANCESTORS; steps++) {
		if (process->cgroup)
			return op_cgroup_new(process->cgroup->path);

		op_autofree char *path = inspector->ops->read_cgroup_of(inspector, process);

		if (!path || *path)
			return path ? op_cgroup_new(path) : NULL;
		process = op_tasks_find(&machine->tasks, process->parent);
	}
	return op_cgroup_new("");
}

bool op_machine_cgroup(struct op_machine *machine, uint64_t id, struct op_process *process,
		       struct op_cgroup **ret)
{
	struct op_cgroups *cgroups = &machine->cgroups;

	*ret = id ? op_cgroups_find(cgroups, id) : NULL;
	if (id && !*ret && !cgroups->is_listed) {
		cgroups->is_listed = true;
		if (!machine->inspector->ops->read_cgroups(machine->inspector, cgroups))
			return false;
		*ret = op_cgroups_find(cgroups, id);
	}
	if (*ret || !process)
		return true;
	if (!process->cgroup)
		process->cgroup = read_cgroup(machine, process);
	if (process->cgroup && *process->cgroup->path)
		*ret = process->cgroup;
	return process->cgroup != NULL;
}

uint32_t op_machine_served_by(struct op_machine *machine, struct op_process *process,
			      uint64_t time_ns)
{
	struct op_inspector *inspector = machine->inspector;

	if (!inspector->ops->read_service)
		return OP_NONE;
	if (time_ns >= process->service.until_ns)
		process->service = inspector->ops->read_service(inspector, process, time_ns);
	return process->service.guest;
}
