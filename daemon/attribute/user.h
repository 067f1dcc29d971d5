// SPDX-License-Identifier: GPL-3.0-or-later
/* Images and frames in the user space of this machine. OP_NONE means "out of memory". */
#pragma once

#include "daemon/attribute/anon.h"
#include "daemon/attribute/switches.h"
#include "daemon/unwind/unwind.h"

struct op_user {
	struct op_capture *capture;
	struct op_anon anon;
	const struct op_tasks *tasks;
	const struct op_output *output;
	bool separate_threads;
	uint32_t domain; /* the position of our own in the slice */
};

/* Finds out, once, which binary is behind @region. False when out of memory. */
op_must_check bool op_user_examine(struct op_user *user, struct op_region *region,
				   const struct op_runner *runner);

uint32_t op_user_add_image(struct op_user *user, struct op_region *region,
			   const struct op_runner *runner);

/* The image of @region, which @runner has mapped. */
static inline uint32_t op_user_image(struct op_user *user, struct op_region *region,
				     const struct op_runner *runner)
{
	if (op_memo_holds(region->image, user->output) &&
	    (!region->image_tgid || region->image_tgid == runner->process->pid))
		return region->image.id;
	return op_user_add_image(user, region, runner);
}

static inline uint64_t op_region_offset(const struct op_region *region, uint64_t address)
{
	return address - region->start + region->offset;
}

static inline struct op_step op_user_step(struct op_user *user, struct op_region *region,
					  const struct op_runner *runner, uint64_t address)
{
	uint32_t image = op_user_image(user, region, runner);

	if (region->binary)
		region->binary->sampled = true;
	return op_step_at(image, op_region_offset(region, address), NULL);
}

/* Unwinds the stack of @runner, up to @limit frames. False when out of memory. */
op_must_check bool op_user_unwind(struct op_user *user, const struct op_runner *runner,
				  const struct op_user_state *state, uint32_t limit,
				  struct op_unwound *ret);

/* Whether two examined regions, of two processes, are of one image. */
bool op_user_same_image(const struct op_user *user, const struct op_region *a,
			const struct op_region *b);
