// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns the addresses of a sample into a stack of frames. */
#include "daemon/attribute/state.h"

struct stack {
	uint32_t depth, limit;
	bool is_cut;
	uint32_t frames[OP_MAX_STACK_DEPTH]; /* innermost first */
};

/* Processes agree if they have the same part of the same binary at @address. */
static bool agree(struct op_attributor *attributor, struct op_user_place *place,
		  struct op_region *region, const struct op_runner *runner, uint64_t address)
{
	struct op_user *user = &attributor->user;

	if (!op_user_examine(user, place->region, place->runner) ||
	    !op_user_examine(user, region, runner))
		return false;
	if (!op_user_same_image(user, place->region, region) ||
	    op_region_offset(place->region, address) != op_region_offset(region, address))
		place->is_ambiguous = true;
	return true;
}

bool op_attribute_user_address(struct op_attributor *attributor, const struct op_placing *sample,
			       uint64_t address, struct op_user_place *ret)
{
	struct op_user_place place = { 0 };

	for (size_t i = 0; i < sample->nr_runners && !place.is_ambiguous; i++) {
		const struct op_runner *runner = &sample->runners[i];
		const struct op_mapping *mapping =
			runner->process ? op_space_find(runner->process->space, address) : NULL;

		if (!mapping)
			continue;
		if (mapping->region->certain_ns > sample->earliest_ns)
			place.is_ambiguous = true;
		else if (!place.region)
			place = (struct op_user_place){ mapping->region, runner, false };
		else if (!agree(attributor, &place, mapping->region, runner, address))
			return false;
	}
	if (place.is_ambiguous)
		place.region = NULL;
	*ret = place;
	return true;
}

static bool has_room(struct stack *stack)
{
	stack->is_cut |= stack->depth == stack->limit;
	return !stack->is_cut;
}

static bool push(struct stack *stack, uint32_t frame)
{
	stack->frames[stack->depth++] = frame;
	return frame != OP_NONE;
}

/* A caller is looked up in its call, which may be the last instruction of a function. */
static uint64_t address_at(const struct op_chain *chain, uint32_t i)
{
	return chain->addresses[i] - (i > 0);
}

static bool push_user_chain(struct op_attributor *attributor, const struct op_placing *sample,
			    const struct op_chain *chain, struct stack *stack)
{
	for (uint32_t i = 0; i < chain->depth && has_room(stack); i++) {
		uint64_t address = address_at(chain, i);
		struct op_user_place place;
		uint32_t frame;

		if (!op_attribute_user_address(attributor, sample, address, &place))
			return false;
		if (place.region) {
			frame = op_user_frame(&attributor->user, place.region, place.runner,
					      address);
		} else if (stack->depth) {
			/* Code without frame pointers has led the walk astray. */
			stack->is_cut = true;
			break;
		} else {
			frame = op_output_bucket(&attributor->output, OP_IMAGE_UNPLACED,
						 sample->domain->id.id,
						 place.is_ambiguous ? "[ambiguous]" : "[unknown]");
		}
		if (!push(stack, frame))
			return false;
	}
	return true;
}

static uint32_t system_frame(struct op_attributor *attributor, const struct op_placing *sample,
			     enum op_mode mode, uint64_t address)
{
	struct op_kernels *kernels = &attributor->kernels;
	const struct op_output *output = &attributor->output;

	if (mode == OP_MODE_XEN ||
	    (sample->domain->domain.local && op_kernels_is_xen_address(kernels, address)))
		return op_kernels_xen_frame(kernels, output, sample->domain, address);
	if (!sample->domain->domain.local)
		return op_guest_frame(output, sample->domain, mode, address);
	return op_kernels_local_frame(kernels, output, sample->domain, address, sample->time_ns);
}

static bool push_system_chain(struct op_attributor *attributor, const struct op_placing *sample,
			      const struct op_chain *chain, struct stack *stack)
{
	const struct op_slice *slice = attributor->output.slice;

	for (uint32_t i = 0; i < chain->depth && has_room(stack); i++) {
		uint32_t frame =
			system_frame(attributor, sample, chain->mode, address_at(chain, i));

		/* Calls within a bucket, whose one frame is at offset 0, tell nothing. */
		if (stack->depth && frame == stack->frames[stack->depth - 1] &&
		    !slice->frames.items[frame].offset)
			continue;
		if (!push(stack, frame))
			return false;
	}
	return true;
}

static bool is_user_chain(const struct op_placing *sample, const struct op_chain *chain)
{
	/* Under Xen's vPMU, a sample in the hypervisor may claim any mode. */
	return chain->mode == OP_MODE_USER && sample->domain->domain.local &&
	       (chain != sample->raw->chains || sample->mode == OP_MODE_USER);
}

/* Replaces the user chain, unless not even its first frame can be found. */
static bool push_unwound(struct op_attributor *attributor, const struct op_placing *sample,
			 const struct op_chain *given, struct stack *stack)
{
	struct op_unwound unwound;

	if (!op_user_unwind(&attributor->user, sample->runners, sample->raw->user_state,
			    stack->limit - stack->depth, &unwound))
		return false;

	const struct op_chain found = { OP_MODE_USER, unwound.depth, unwound.addresses };

	if (!push_user_chain(attributor, sample, found.depth ? &found : given, stack))
		return false;
	stack->is_cut |= !unwound.is_complete;
	return true;
}

static bool push_chains(struct op_attributor *attributor, const struct op_placing *sample,
			struct stack *stack)
{
	const struct op_raw_sample *raw = sample->raw;
	const struct op_process *process =
		sample->nr_runners == 1 ? sample->runners->process : NULL;
	struct op_chain user = { 0 };

	if (raw->flags & OP_SAMPLE_STALE)
		return push(stack,
			    op_stale_frame(&attributor->output, sample->domain, sample->mode));
	for (const struct op_chain *chain = raw->chains; chain < raw->chains + raw->nr_chains;
	     chain++)
		if (is_user_chain(sample, chain))
			user = *chain;
		else if (!push_system_chain(attributor, sample, chain, stack))
			return false;
	if (process && process->is_loading && stack->depth)
		return true;
	if (process && !process->is_kernel_thread && raw->user_state && raw->user_state->mask)
		return push_unwound(attributor, sample, &user, stack);
	return push_user_chain(attributor, sample, &user, stack);
}

bool op_attribute_stack(struct op_attributor *attributor, const struct op_placing *sample,
			struct op_sample_key *key)
{
	unsigned callers = attributor->settings->callgraph;
	struct stack stack; /* too large to clear for each sample */

	stack.depth = 0;
	stack.limit = OP_MIN(callers, OP_MAX_STACK_DEPTH - 1) + 1;
	stack.is_cut = false;
	if (!push_chains(attributor, sample, &stack))
		return false;
	if (callers && stack.is_cut)
		key->flags |= OP_SAMPLE_TRUNCATED;

	key->stack = OP_NONE;
	while (stack.depth) {
		key->stack = op_slice_stack(attributor->output.slice, key->stack,
					    stack.frames[--stack.depth]);
		if (key->stack == OP_NONE)
			return false;
	}
	return true;
}
