// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/jit_owners.h"

#include "daemon/inspect/capture/jit.h"
#include "daemon/inspect/procfs/proc.h"

/* Each holds up to two descriptors. Later ones hold none, and so need their map to stay in /tmp. */
#define MAX_HOLDERS 128

struct owner {
	struct op_process *process;
	struct op_jit jit;
	OP_VEC(uint32_t) frames; /* while settling */
};

static void free_owner(struct owner *owner)
{
	op_process_release(owner->process);
	op_jit_close(&owner->jit);
	op_vec_free(&owner->frames);
	free(owner);
}

void op_jit_owners_free(struct op_jit_owners *owners)
{
	op_map_each(entry, &owners->by_process)
		free_owner(entry->value);
	op_map_free(&owners->by_process);
	op_map_free(&owners->by_image);
}

void op_jit_owners_sweep(struct op_jit_owners *owners)
{
	op_map_free(&owners->by_image);
	for (size_t i = owners->by_process.entries.count; i--;) {
		struct owner *owner = owners->by_process.entries.items[i].value;

		if (owner->process->references == 1)
			free_owner(op_map_remove(&owners->by_process, (uintptr_t)owner->process));
	}
}

static struct op_jit_process identify(const struct op_process *process, uint32_t relative)
{
	struct op_jit_process who = {
		.pid = process->pid,
		.inner_pid = process->pid,
		.users = { geteuid(), geteuid() },
		.forked_ns = process->forked_ns,
	};
	struct op_proc_status status;

	if (!process->ended_ns && op_proc_read_status(op_process_thread(process), &status)) {
		who.tid = op_process_thread(process);
		who.inner_pid = status.inner_pid;
	} else if (!op_proc_read_status(relative, &status)) {
		return who;
	}
	who.users[0] = status.real_user;
	who.users[1] = status.effective_user;
	return who;
}

bool op_jit_owners_add(struct op_jit_owners *owners, struct op_process *process, uint32_t relative,
		       uint32_t image)
{
	struct owner *owner = op_map_get(&owners->by_process, (uintptr_t)process);

	if (!owner) {
		owner = calloc(1, sizeof(*owner));
		if (!owner || !op_map_put(&owners->by_process, (uintptr_t)process, owner)) {
			free(owner);
			return false;
		}
		owner->process = op_process_share(process);
		owner->jit = op_jit_of(identify(process, relative));
		if (owners->by_process.entries.count <= MAX_HOLDERS)
			op_jit_hold(&owner->jit, &owners->backoff);
	}
	return op_map_put(&owners->by_image, image, owner);
}

static uint64_t address_of(const struct op_slice *slice, uint32_t id)
{
	const struct op_frame *frame = &slice->frames.items[id];

	return slice->images.items[frame->image].start + frame->offset;
}

static bool name_frame(struct op_slice *slice, uint32_t id, const struct op_jit_entry *entry)
{
	struct op_frame *frame = &slice->frames.items[id];
	uint64_t base = slice->images.items[frame->image].start;
	uint64_t start = OP_MAX(entry->start, base);

	frame->symbol = op_slice_symbol(slice, start - base, entry->end - start, entry->name);
	return frame->symbol != OP_NONE;
}

static bool name_frames(struct op_jit_owners *owners, struct owner *owner, struct op_slice *slice)
{
	op_cleanup(op_jit_names_free) struct op_jit_names names = { 0 };

	op_vec_each(id, &owner->frames)
		if (!op_jit_names_want(&names, address_of(slice, *id)))
			return false;
	op_jit_read(&owner->jit, &owners->backoff, &names);
	op_vec_each(id, &owner->frames) {
		const struct op_jit_entry *entry =
			op_jit_names_find(&names, address_of(slice, *id));

		if (entry && !name_frame(slice, *id, entry))
			return false;
	}
	return true;
}

bool op_jit_owners_settle(struct op_jit_owners *owners, struct op_slice *slice)
{
	op_map_each(entry, &owners->by_process)
		((struct owner *)entry->value)->frames.count = 0;
	for (uint32_t id = 0; owners->by_image.entries.count && id < slice->frames.count; id++) {
		struct owner *owner = op_map_get(&owners->by_image, slice->frames.items[id].image);

		if (owner && !op_vec_push(&owner->frames, id))
			return false;
	}
	op_map_each(entry, &owners->by_process) {
		struct owner *owner = entry->value;

		if (owner->frames.count && !name_frames(owners, owner, slice))
			return false;
	}
	return true;
}
