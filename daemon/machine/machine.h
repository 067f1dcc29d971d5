// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * All that is known of one domain while it is recorded: its tasks, their address spaces, its kernel
 * and its modules. Records keep it up to date, and the functions here ask its inspector for the
 * rest. Their false and NULL mean "out of memory".
 */
#pragma once

#include "daemon/machine/backlog.h"
#include "daemon/machine/idle.h"
#include "daemon/machine/inspector.h"
#include "daemon/machine/shares.h"
#include "daemon/machine/switches.h"

/* Where the machine, and the images that it has just one of, stand in the slice. */
struct op_machine_memos {
	struct op_memo domain, kernel, hypervisor;
	struct op_memo programs, modules, unplaced_kernel, stale, shim, unknown_under_shim;
	struct op_memo unowned, no_address, missing_callers, kvm_guest_kernel, kvm_guest_user;
};

struct op_machine {
	struct op_domain domain;	/* owns its name; the sums are unused */
	bool is_described;		/* by a record; until then @domain is a guess */
	struct op_inspector *inspector; /* owned; may be NULL */
	const char *why_opaque;		/* borrowed, as the kernel is; may be NULL */
	/*
	 * It is another's, and may be hostile. What cannot be placed in it goes into two buckets,
	 * for its programs and its modules, and it has a quota of the profile.
	 */
	bool is_guest;

	const struct op_kernel *kernel; /* borrowed; may be NULL */
	bool awaits_kernel;		/* a kernel with names may still come */
	bool hides_kernel;		/* by --no-vmlinux */
	struct op_idle idle;
	struct op_modules modules;
	struct op_kernel_code kernel_code;
	/* In its samples, these addresses are the hypervisor's, whatever mode they claim. */
	uint64_t hypervisor_start, hypervisor_end;

	struct op_tasks tasks;
	struct op_switches switches;
	struct op_cgroups cgroups;
	struct op_shares shares; /* of its users; a guest has none */

	/* The attributor's: samples that wait for the kernel's names, and for a new program. */
	struct op_backlog kernel_backlog, exec_backlog;
	struct op_machine_memos memos;
	/* The bytes that a guest has added to slices, less those that it had earned by then. */
	uint64_t quota_used, quota_earned_until_ns;
	uint64_t text_size; /* of what a guest has added to this slice */
	bool lacks_room;    /* that is its share of the slice */
};

/* With no inspector and no kernel. It copies the name in @domain. */
struct op_machine *op_machine_new(const struct op_domain *domain);
void op_machine_free(struct op_machine *machine);
OP_DEFINE_CLEANUP(struct op_machine, op_machine_free)

/* Whether @domain would be another entry of a slice than an earlier record has made. */
bool op_machine_is_renamed(const struct op_machine *machine, const struct op_domain *domain);
/* An empty name, or a boot of 0, leaves what was known. */
op_must_check bool op_machine_describe(struct op_machine *machine, const struct op_domain *domain);
void op_machine_set_kernel(struct op_machine *machine, const struct op_kernel *kernel);
/* Takes @inspector, which may be NULL, and forgets what the one before has told. */
void op_machine_set_inspector(struct op_machine *machine, struct op_inspector *inspector);
/* Has its inspector make @slice stand alone. More records may follow, and another call. */
op_must_check struct op_error *op_machine_settle(struct op_machine *machine,
						 struct op_slice *slice);

/* Then only its kernel can be known. Its programs are one bucket, and its modules another. */
static inline bool op_machine_is_opaque(const struct op_machine *machine)
{
	return !machine->inspector;
}

/* Then no records tell of its tasks, and its inspector is asked about each sample. */
static inline bool op_machine_is_asked(const struct op_machine *machine)
{
	return machine->inspector && machine->inspector->ops->find_runner;
}

static inline bool op_machine_is_hypervisor_address(const struct op_machine *machine,
						    uint64_t address)
{
	return address >= machine->hypervisor_start && address < machine->hypervisor_end;
}

static inline bool op_kernel_has_names(const struct op_kernel *kernel)
{
	return kernel && kernel->symbols && kernel->base;
}

/* Applies a record of a map, a task, a switch, a rescan, kernel code or a cgroup. */
op_must_check bool op_machine_apply(struct op_machine *machine, const struct op_record *record);

/* Between slices: lets go of what has ended by @time_ns. */
void op_machine_sweep(struct op_machine *machine, uint64_t time_ns);
/* Drops what is known of its processes, and lets go of their files. */
void op_machine_forget_tasks(struct op_machine *machine);

/* The rest is not for an opaque machine. */

/* The process @pid, read again. One that is gone is known as ended. */
static inline struct op_process *op_machine_read_process(struct op_machine *machine, uint32_t pid,
							 uint64_t time_ns)
{
	return machine->inspector->ops->read_process(machine->inspector, &machine->tasks, pid,
						     time_ns);
}

/* The same, but it is read only if it is unknown or stale. */
static inline struct op_process *op_machine_process(struct op_machine *machine, uint32_t pid,
						    uint64_t time_ns)
{
	struct op_process *process = op_tasks_find(&machine->tasks, pid);

	return process && !process->is_stale ? process
					     : op_machine_read_process(machine, pid, time_ns);
}

/* What the thread @tid of @process is called, or NULL. Borrowed until the next record. */
static inline struct op_task_name *op_machine_thread_name(struct op_machine *machine,
							  struct op_process *process, uint32_t tid)
{
	struct op_task_name *name = op_tasks_thread_name(&machine->tasks, process, tid);

	if (name && name->is_stale) {
		name->is_stale = false;
		machine->inspector->ops->read_thread_name(machine->inspector, process->pid, tid,
							  name);
	}
	return name && *name->text ? name : NULL;
}

/* Sets the share of @process, once, unless @machine is a guest. */
op_must_check static inline bool op_machine_find_share(struct op_machine *machine,
						       struct op_process *process)
{
	struct op_inspector *inspector = machine->inspector;

	return process->share || !inspector->ops->find_share ||
	       (process->share = inspector->ops->find_share(inspector, &machine->tasks, process));
}

/* Finds out, once, which binary is behind a @region of @process. */
op_must_check bool op_machine_find_binary(struct op_machine *machine, struct op_process *process,
					  struct op_region *region);
/* The same, and then settles its kind. */
op_must_check bool op_machine_examine(struct op_machine *machine, struct op_process *process,
				      struct op_region *region);

/* The module that had @address at @time_ns, or NULL. Borrowed until the next sweep. */
op_must_check bool op_machine_module(struct op_machine *machine, uint64_t address, uint64_t time_ns,
				     struct op_module **ret);

/* The group with this @id, or else that of @process, or NULL. They may be 0 and NULL. */
op_must_check bool op_machine_cgroup(struct op_machine *machine, uint64_t id,
				     struct op_process *process, struct op_cgroup **ret);

/* The id of the guest that @process is a device model or a back end of, or OP_NONE. */
uint32_t op_machine_served_by(struct op_machine *machine, struct op_process *process,
			      uint64_t time_ns);
