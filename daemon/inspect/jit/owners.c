// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/owners.h"

#include "daemon/inspect/procfs/users.h"

/* If its user has more, a child that has ended no longer waits for its forker's names. */
#define MAX_OWNERS_TO_WAIT 256
/* For so many slices, a process that has ended waits for the time to read its files. */
#define MAX_SLICES_TO_WAIT 12

static struct op_jit_owner *forker_of(const struct op_jit_owner *owner)
{
	return (struct op_jit_owner *)owner->runtime.forker;
}

static void free_owner(struct op_jit_owner *owner)
{
	op_share_give_back(owner->runtime.share, OP_POOL_JIT_OWNERS, 1);
	op_jit_runtime_deinit(&owner->runtime);
	op_jit_ledger_free(&owner->ledger);
	free(owner);
}

void op_jit_owners_free(struct op_jit_owners *owners)
{
	op_map_each(entry, &owners->by_process)
		free_owner(entry->value);
	op_map_free(&owners->by_process);
	op_map_free(&owners->by_pid);
}

/* For a process that is older than the recording: its parent, if it is still a copy of that. */
static struct op_process *find_scanned_forker(const struct op_tasks *tasks,
					      const struct op_process *process)
{
	struct op_process *parent = op_tasks_find(tasks, process->parent);

	/* Start times from /proc are inexact, so two that are close may come in either order. */
	if (!process->is_unchanged_fork || !parent ||
	    parent->forked_ns > process->forked_ns + OP_NS_PER_S)
		return NULL;
	return op_process_has_same_program(parent, process) ? parent : NULL;
}

/* The owner that knew @process before the sampling paused, or NULL. */
static struct op_jit_owner *resume_owner(struct op_jit_owners *owners, struct op_process *process)
{
	struct op_jit_owner *owner = op_map_get(&owners->by_pid, process->pid);
	uintptr_t before = owner ? (uintptr_t)owner->runtime.process : 0;

	if (!owner || !op_jit_runtime_resume(&owner->runtime, process))
		return NULL;
	/* This leaves room for the new entry, so that putting it cannot fail. */
	op_map_remove(&owners->by_process, before);
	return op_map_put(&owners->by_process, (uintptr_t)process, owner) ? owner : NULL;
}

/* One program at a time has a pid, and so the files of that name. */
static bool claim_pid(struct op_jit_owners *owners, const struct op_tasks *tasks,
		      struct op_jit_owner *owner)
{
	const struct op_process *process = owner->runtime.process;
	struct op_jit_owner *before = op_map_get(&owners->by_pid, process->pid);

	if (before && op_tasks_find(tasks, process->pid) != process) {
		owner->runtime.is_ousted = true;
		return true;
	}
	if (before)
		before->runtime.is_ousted = true;
	return op_map_put(&owners->by_pid, process->pid, owner);
}

/* Recurses for up to @forks forkers. NULL when out of memory. */
static struct op_jit_owner *find_owner(struct op_jit_owners *owners, const struct op_tasks *tasks,
				       struct op_process *process, unsigned forks)
{
	struct op_jit_owner *owner = op_map_get(&owners->by_process, (uintptr_t)process)
					     ?: resume_owner(owners, process);

	if (owner)
		return owner;

	struct op_process *forker =
		forks ? process->forker ?: find_scanned_forker(tasks, process) : NULL;
	struct op_jit_owner *elder = forker ? find_owner(owners, tasks, forker, forks - 1) : NULL;
	const struct op_process *parent = op_tasks_find(tasks, process->parent);

	if ((forker && !elder) || !op_users_share_of(owners->commons.shares, tasks, process) ||
	    !(owner = calloc(1, sizeof(*owner))))
		return NULL;
	op_share_take(process->share, OP_POOL_JIT_OWNERS, 1);
	if (!op_jit_runtime_init(&owner->runtime, &owners->commons, process,
				 parent ? op_process_thread(parent) : 0) ||
	    !op_map_put(&owners->by_process, (uintptr_t)process, owner)) {
		free_owner(owner);
		return NULL;
	}
	if (elder && elder->nr_forkers < OP_MAX_FORKERS) {
		owner->nr_forkers = elder->nr_forkers + 1;
		owner->runtime.forker = &elder->runtime;
		owner->is_scanned_fork = !process->forker;
		elder->nr_children++;
	}
	return claim_pid(owners, tasks, owner) ? owner : NULL;
}

struct op_jit_owner *op_jit_owners_find(struct op_jit_owners *owners, const struct op_tasks *tasks,
					struct op_process *process)
{
	return find_owner(owners, tasks, process, OP_MAX_FORKERS);
}

bool op_jit_owner_inherits(const struct op_jit_owner *owner, const struct op_region *region,
			   uint64_t address)
{
	if (!owner->runtime.forker)
		return false;

	const struct op_mapping *elder =
		op_space_find(owner->runtime.forker->process->space, address);

	return region->mapped_ns <= owner->runtime.process->forked_ns ||
	       (elder && (elder->region == region ||
			  (owner->is_scanned_fork && elder->region->kind == OP_IMAGE_ANON)));
}

/* A process that was forgotten because the sampling stopped may still write its map. */
static bool is_done(const struct op_jit_owner *owner)
{
	return !owner->nr_children && owner->runtime.process->references == 1 &&
	       (op_jit_runtime_has_ended(&owner->runtime) || !owner->ledger.entries.count);
}

static bool awaits_forker(const struct op_jit_owner *owner)
{
	const struct op_jit_runtime *forker = owner->runtime.forker;

	while (forker && op_jit_runtime_has_ended(forker))
		forker = forker->forker;
	op_vec_each(entry, &owner->ledger.entries)
		if (forker && !entry->name && entry->question.is_inherited)
			return true;
	return false;
}

void op_jit_owners_sweep(struct op_jit_owners *owners, const struct op_tasks *tasks)
{
	for (size_t i = owners->by_process.entries.count; i--;) {
		struct op_jit_owner *owner = owners->by_process.entries.items[i].value;
		const struct op_process *process = owner->runtime.process;

		/* A handle keeps its file system from being unmounted. */
		if (op_tasks_find(tasks, process->pid) != process)
			op_jit_runtime_let_go(&owner->runtime);
		if (!is_done(owner))
			continue;
		if (owner->runtime.is_put_off && owner->ledger.entries.count &&
		    owner->nr_slices_waited++ < MAX_SLICES_TO_WAIT)
			continue;
		if (owner->runtime.share->used[OP_POOL_JIT_OWNERS] <= MAX_OWNERS_TO_WAIT &&
		    awaits_forker(owner)) {
			owner->runtime.is_ousted = true;
			continue;
		}
		if (forker_of(owner))
			forker_of(owner)->nr_children--;
		if (op_map_get(&owners->by_pid, process->pid) == owner)
			op_map_remove(&owners->by_pid, process->pid);
		free_owner(op_map_remove(&owners->by_process, (uintptr_t)process));
	}
}
