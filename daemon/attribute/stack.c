// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/stack.h"

#include "daemon/attribute/kernel_frames.h"
#include "daemon/attribute/quota.h"
#include "daemon/attribute/user_frames.h"

/* A program keeps frame pointers if at least one of so many chains has two callers. */
#define CHAINS_PER_SOUND_ONE 8

/* A caller is looked up in its call, which may be the last instruction of a function. */
static uint64_t address_at(const struct op_chain *chain, uint32_t i)
{
	return chain->addresses[i] - (i > 0);
}

/*
 * Most callers are in the mapping of the frame before them, which is frame @i, with @draft. Pushes
 * those, and returns the last frame taken.
 */
static uint32_t push_neighbours(const struct op_mapping *mapping, struct op_draft_frame draft,
				const struct op_chain *chain, uint32_t i,
				struct op_stack_builder *builder)
{
	const uint64_t start = mapping->start, size = mapping->end - start;
	const uint64_t bias = op_region_offset(mapping->region, 0);

	for (; i + 1 < chain->depth && builder->depth < builder->limit; i++) {
		uint64_t address = address_at(chain, i + 1);

		if (address - start >= size)
			break;
		draft.frame.offset = address + bias;
		op_stack_builder_push(builder, draft);
	}
	return i;
}

/* Calls within a bucket, whose one frame is at offset 0, tell nothing. */
static bool stays_in_bucket(const struct op_stack_builder *builder, const struct op_frame *frame)
{
	return !frame->offset && builder->depth &&
	       !memcmp(frame, &builder->frames[builder->depth - 1], sizeof(*frame));
}

static bool push_user_chain(struct op_attributor *attributor, const struct op_placing *sample,
			    const struct op_chain *chain, struct op_stack_builder *builder)
{
	for (uint32_t i = 0; i < chain->depth && op_stack_builder_has_room(builder); i++) {
		uint64_t address = address_at(chain, i);
		struct op_user_place place;

		if (!op_user_find_place(attributor, sample, address, &place))
			return false;
		/* Code without frame pointers has led the walk astray. */
		if (!place.region && builder->depth) {
			builder->is_cut = true;
			break;
		}

		struct op_draft_frame draft =
			place.region ? op_user_frame(attributor, sample->machine, &place, address)
				     : op_user_unplaced_frame(&attributor->output, sample, &place);
		bool is_generated = place.region && place.region->kind == OP_IMAGE_ANON;

		if (!place.region && stays_in_bucket(builder, &draft.frame))
			continue;
		if (is_generated && !op_user_name_code(attributor, sample, &place, &draft.frame))
			return false;
		if (!op_stack_builder_push(builder, draft))
			return false;
		if (place.region && !is_generated && sample->nr_runners == 1 &&
		    !op_machine_is_asked(sample->machine))
			i = push_neighbours(place.mapping, draft, chain, i, builder);
	}
	return true;
}

static bool is_way_into_scheduler(const char *name)
{
	static const char *const parts[] = {
		"schedule",	     "cond_resched", "irqentry_exit",
		"exit_to_user_mode", "sysvec_",	     "common_interrupt"
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

/* Every wait ends in the scheduler, and a preemption in an interrupt, which tells none from
 * another. */
static uint32_t count_scheduler_frames(const struct op_kernel *kernel, const struct op_chain *chain)
{
	uint32_t count = 0;

	for (; op_kernel_has_names(kernel) && count < chain->depth; count++) {
		const struct op_symbol *symbol =
			op_symtab_find(kernel->symbols, address_at(chain, count) - kernel->base);

		if (!symbol || !is_way_into_scheduler(symbol->name))
			break;
	}
	return count;
}

static bool push_system_chain(struct op_attributor *attributor, const struct op_placing *sample,
			      const struct op_chain *chain, struct op_stack_builder *builder)
{
	uint32_t first = op_is_threads_wait(sample)
				 ? count_scheduler_frames(sample->machine->kernel, chain)
				 : 0;

	for (uint32_t i = first; i < chain->depth && op_stack_builder_has_room(builder); i++) {
		struct op_draft_frame draft =
			op_system_frame(attributor, sample, chain->mode, address_at(chain, i));

		if (!stays_in_bucket(builder, &draft.frame) &&
		    !op_stack_builder_push(builder, draft))
			return false;
	}
	return true;
}

static bool is_user_chain(const struct op_placing *sample, const struct op_chain *chain)
{
	if (sample->is_opaque || (sample->machine->is_guest && !sample->nr_runners))
		return false;
	/* Under Xen's vPMU, a sample in the hypervisor may claim any mode. */
	return chain->mode == OP_MODE_USER &&
	       (chain != sample->raw->chains || sample->mode == OP_MODE_USER);
}

static bool push_with_gaps(struct op_attributor *attributor, const struct op_placing *sample,
			   struct op_unwound *unwound, struct op_stack_builder *builder)
{
	uint64_t *addresses = unwound->addresses;

	for (uint32_t start = 0, end = 1;; end++) {
		if (end < unwound->depth && addresses[end] != OP_UNWOUND_GAP)
			continue;
		if (!push_user_chain(
			    attributor, sample,
			    &(struct op_chain){ OP_MODE_USER, end - start, addresses + start },
			    builder))
			return false;
		start = end + 1;
		if (start >= unwound->depth || !op_stack_builder_has_room(builder))
			return true;
		if (!op_stack_builder_push(builder,
					   op_gap_frame(&attributor->output, sample->machine)))
			return false;
		/* It is a return address, which the first of a chain is not. */
		addresses[start]--;
		end = start;
	}
}

static bool has_caller(const struct op_process *process, const struct op_chain *chain, uint32_t i)
{
	return i < chain->depth && op_space_find(process->space, address_at(chain, i));
}

/*
 * Tables mend a chain of frame pointers that may have skipped a caller, and one that a leaf has
 * broken. In a program without frame pointers nearly every chain is broken. Mending those would
 * double the recorder's work, for stacks that still end after a few frames.
 */
static bool is_worth_mending(struct op_process *process, const struct op_chain *chain)
{
	const bool leads_on = has_caller(process, chain, 1);

	process->nr_chains++;
	process->nr_sound_chains += leads_on && has_caller(process, chain, 2);
	return leads_on || process->nr_sound_chains * CHAINS_PER_SOUND_ONE >= process->nr_chains;
}

/* Replaces the user chain, unless not even its first frame can be found. */
static bool push_unwound(struct op_attributor *attributor, const struct op_placing *sample,
			 const struct op_chain *given, struct op_stack_builder *builder)
{
	const bool is_guest = sample->machine->is_guest;
	const struct op_unwind_request request = {
		.state = sample->raw->user_state,
		.chain = is_guest ? (struct op_chain){ 0 } : *given,
		.prefers_chain = !is_guest && attributor->settings->unwind == OP_UNWIND_FP,
		.limit = builder->limit - builder->depth,
	};
	struct op_unwound unwound;

	/* A task that has let go of its memory still has registers. */
	if (request.prefers_chain && !given->depth)
		return true;
	if (request.prefers_chain && !is_worth_mending(sample->runners->process, given)) {
		if (!push_user_chain(attributor, sample, given, builder))
			return false;
		builder->is_cut = true;
		return true;
	}
	if (!op_user_unwind(sample, &request, &unwound) ||
	    !(unwound.depth ? push_with_gaps(attributor, sample, &unwound, builder)
			    : push_user_chain(attributor, sample, given, builder)))
		return false;
	builder->is_cut |= !unwound.is_complete;
	return true;
}

static bool push_chains(struct op_attributor *attributor, const struct op_placing *sample,
			struct op_stack_builder *builder)
{
	const struct op_raw_sample *raw = sample->raw;
	const struct op_process *process =
		sample->nr_runners == 1 ? sample->runners->process : NULL;
	struct op_chain user = { 0 };

	if (raw->lacks_address)
		return op_stack_builder_push(
			builder, op_addressless_frame(&attributor->output, sample->machine));
	if (raw->in_kvm_guest)
		return op_stack_builder_push(builder,
					     op_kvm_guest_frame(&attributor->output, sample));
	if (raw->flags & OP_SAMPLE_SHIM)
		return op_stack_builder_push(
			builder, op_shim_frame(&attributor->output, sample->machine, sample->mode));
	if (raw->flags & OP_SAMPLE_STALE)
		return op_stack_builder_push(builder, op_stale_frame(&attributor->output, sample));
	for (const struct op_chain *chain = raw->chains; chain < raw->chains + raw->nr_chains;
	     chain++)
		if (is_user_chain(sample, chain))
			user = *chain;
		else if (!push_system_chain(attributor, sample, chain, builder))
			return false;
	if (process && process->is_loading && builder->depth)
		return true;
	if (process && !process->is_kernel_thread && raw->user_state && raw->user_state->mask)
		return push_unwound(attributor, sample, &user, builder);
	/* The stack of a program that is not known ends in the bucket. */
	builder->is_cut |= !process && raw->registers && raw->user_state && raw->user_state->mask;
	return push_user_chain(attributor, sample, &user, builder);
}

bool op_stack_build(struct op_attributor *attributor, const struct op_placing *sample,
		    struct op_sample_key *key, struct op_stack_builder *builder)
{
	unsigned callers = attributor->settings->callgraph;

	builder->depth = 0;
	builder->limit = op_quota_is_spent(sample->machine)
				 ? 1
				 : OP_MIN(callers, OP_MAX_STACK_DEPTH - 1) + 1;
	builder->is_cut = false;
	if (!push_chains(attributor, sample, builder))
		return false;
	/* A wait may have nothing but the scheduler to show. */
	if (!builder->depth &&
	    !op_stack_builder_push(builder, op_system_frame(attributor, sample, sample->mode,
							    sample->raw->chains[0].addresses[0])))
		return false;
	/* A trace has no callers. */
	builder->is_cut |= callers && op_is_traced(sample) && !sample->raw->lacks_address;
	if (callers && builder->is_cut)
		key->flags |= OP_SAMPLE_TRUNCATED;
	return true;
}
