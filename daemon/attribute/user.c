// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/user.h"

/* A short-lived process in a container is gone by now, but its parents may still be there. */
static void list_ancestors(const struct op_tasks *tasks, const struct op_process *process,
			   uint32_t ret[OP_MAX_RELATIVES])
{
	size_t count = 0;

	/* Reused pids can make a loop of parents. */
	for (int steps = 0; steps < 32 && count < OP_MAX_RELATIVES; steps++) {
		process = op_tasks_find(tasks, process->parent);
		if (!process)
			return;
		if (!process->ended_ns)
			ret[count++] = op_process_thread(process);
	}
}

bool op_user_examine(struct op_user *user, struct op_region *region, const struct op_runner *runner)
{
	if (region->binary || region->kind == OP_IMAGE_ANON)
		return true;

	struct op_mapped_file file = {
		.path = region->path,
		.device = region->device,
		.inode = region->inode,
		.start = region->start,
		.end = region->end,
		.mapped_ns = region->mapped_ns,
		.tid = op_process_thread(runner->process),
	};

	list_ancestors(user->tasks, runner->process, file.relatives);
	region->binary = region->kind == OP_IMAGE_VDSO ? op_capture_vdso(user->capture, &file)
						       : op_capture_file(user->capture, &file);
	if (!region->binary)
		return false;

	/* Some JITs map their code twice, to write and to run it, and need a file for that. */
	if (!region->binary->is_code) {
		op_binary_release(op_steal(region->binary));
		region->kind = OP_IMAGE_ANON;
		region->offset = 0;
	}
	return true;
}

static bool is_private(const struct op_user *user, const struct op_region *region)
{
	return region->kind == OP_IMAGE_ANON ||
	       (region->kind == OP_IMAGE_VDSO && user->separate_threads);
}

static bool seek_names(struct op_user *user, struct op_process *process, uint32_t image)
{
	uint32_t ancestors[OP_MAX_RELATIVES] = { 0 };

	list_ancestors(user->tasks, process, ancestors);
	return op_anon_add(&user->anon, process, ancestors[0], image);
}

uint32_t op_user_add_image(struct op_user *user, struct op_region *region,
			   const struct op_runner *runner)
{
	if (region->binary && region->binary->was_put_off)
		op_binary_release(op_steal(region->binary));
	if (!op_user_examine(user, region, runner))
		return OP_NONE;

	const struct op_binary *binary = region->binary;
	struct op_image image = {
		.kind = region->kind,
		.domain = user->domain,
		.path = *region->path == '[' ? region->path : "anon",
	};

	if (binary) {
		image.path = binary->path;
		image.flags = binary->flags;
		image.identity = binary->identity;
		image.why_unnamed = binary->why_unnamed;
	}
	if (is_private(user, region)) {
		image.tgid = runner->process->pid;
		image.start = region->start;
		image.end = region->end;
	}
	region->image_tgid = image.tgid;

	uint32_t id = op_slice_image(user->output->slice, &image);

	if (id != OP_NONE && region->kind == OP_IMAGE_ANON &&
	    !seek_names(user, runner->process, id))
		return OP_NONE;
	return op_memo_set(&region->image, user->output, id);
}

struct unwinding {
	struct op_user *user;
	const struct op_runner *runner;
	bool out_of_memory;
};

static bool find_rule(void *arg, uint64_t address, const struct op_rule **ret)
{
	struct unwinding *unwinding = arg;
	const struct op_mapping *mapping =
		op_space_find(unwinding->runner->process->space, address);

	if (!mapping)
		return false;

	struct op_region *region = mapping->region;

	unwinding->out_of_memory = !op_user_examine(unwinding->user, region, unwinding->runner);

	struct op_cfi *cfi =
		region->binary ? op_capture_cfi(unwinding->user->capture, region->binary) : NULL;

	*ret = cfi ? op_cfi_find(cfi, op_region_offset(region, address)) : NULL;
	return !unwinding->out_of_memory;
}

bool op_user_unwind(struct op_user *user, const struct op_runner *runner,
		    const struct op_user_state *state, uint32_t limit, struct op_unwound *ret)
{
	struct unwinding unwinding = { user, runner, false };

	op_unwind(state, &(struct op_code_finder){ find_rule, &unwinding }, limit, ret);
	return !unwinding.out_of_memory;
}

bool op_user_same_image(const struct op_user *user, const struct op_region *a,
			const struct op_region *b)
{
	if (is_private(user, a) || is_private(user, b))
		return false;
	return a->binary == b->binary ||
	       (!strcmp(a->binary->path, b->binary->path) &&
		op_identity_matches(&a->binary->identity, &b->binary->identity));
}
