// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns the addresses of a sample into a stack of frames. */
#include "daemon/attribute/state.h"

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

static inline bool find_place(struct op_attributor *attributor, const struct op_placing *sample,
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
			place = (struct op_user_place){ mapping->region, mapping, runner, false };
		else if (!agree(attributor, &place, mapping->region, runner, address))
			return false;
	}
	if (place.is_ambiguous)
		place.region = NULL;
	*ret = place;
	return true;
}

bool op_attribute_user_address(struct op_attributor *attributor, const struct op_placing *sample,
			       uint64_t address, struct op_user_place *ret)
{
	return find_place(attributor, sample, address, ret);
}

/* A caller is looked up in its call, which may be the last instruction of a function. */
static uint64_t address_at(const struct op_chain *chain, uint32_t i)
{
	return chain->addresses[i] - (i > 0);
}

static struct op_step unplaced_step(struct op_attributor *attributor,
				    const struct op_placing *sample, bool is_ambiguous)
{
	return op_step_at(op_output_bucket(&attributor->output, OP_IMAGE_UNPLACED,
					   sample->domain->id.id,
					   is_ambiguous ? "[ambiguous]" : "[unknown]"),
			  0, NULL);
}

/*
 * Most callers are in the mapping of the frame before them, which is frame @i, with @step. Pushes
 * those, and returns the last frame taken.
 */
static uint32_t push_neighbours(const struct op_mapping *mapping, struct op_step step,
				const struct op_chain *chain, uint32_t i, struct op_trail *trail)
{
	const uint64_t start = mapping->start, size = mapping->end - start;
	const uint64_t bias = op_region_offset(mapping->region, 0);

	for (; i + 1 < chain->depth && trail->depth < trail->limit; i++) {
		uint64_t address = address_at(chain, i + 1);

		if (address - start >= size)
			break;
		step.frame.offset = address + bias;
		op_trail_push(trail, step);
	}
	return i;
}

static bool push_user_chain(struct op_attributor *attributor, const struct op_placing *sample,
			    const struct op_chain *chain, struct op_trail *trail)
{
	for (uint32_t i = 0; i < chain->depth && op_trail_has_room(trail); i++) {
		uint64_t address = address_at(chain, i);
		struct op_user_place place;

		if (!find_place(attributor, sample, address, &place))
			return false;
		/* Code without frame pointers has led the walk astray. */
		if (!place.region && trail->depth) {
			trail->is_cut = true;
			break;
		}

		struct op_step step =
			place.region ? op_user_step(&attributor->user, place.region, place.runner,
						    address)
				     : unplaced_step(attributor, sample, place.is_ambiguous);

		if (!op_trail_push(trail, step))
			return false;
		if (place.region && sample->nr_runners == 1)
			i = push_neighbours(place.mapping, step, chain, i, trail);
	}
	return true;
}

static struct op_step system_step(struct op_attributor *attributor, const struct op_placing *sample,
				  enum op_mode mode, uint64_t address)
{
	struct op_kernels *kernels = &attributor->kernels;
	const struct op_output *output = &attributor->output;

	if (mode == OP_MODE_XEN ||
	    (sample->domain->domain.local && op_kernels_is_xen_address(kernels, address)))
		return op_kernels_xen_step(kernels, output, sample->domain, address);
	if (!sample->domain->domain.local)
		return op_guest_step(output, sample->domain, mode, address);
	return op_kernels_local_step(kernels, output, sample->domain, address, sample->time_ns);
}

/* Calls within a bucket, whose one frame is at offset 0, tell nothing. */
static bool stays_in_bucket(const struct op_trail *trail, const struct op_frame *frame)
{
	return !frame->offset && trail->depth &&
	       !memcmp(frame, &trail->frames[trail->depth - 1], sizeof(*frame));
}

static bool push_system_chain(struct op_attributor *attributor, const struct op_placing *sample,
			      const struct op_chain *chain, struct op_trail *trail)
{
	for (uint32_t i = 0; i < chain->depth && op_trail_has_room(trail); i++) {
		struct op_step step =
			system_step(attributor, sample, chain->mode, address_at(chain, i));

		if (!stays_in_bucket(trail, &step.frame) && !op_trail_push(trail, step))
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
			 const struct op_chain *given, struct op_trail *trail)
{
	struct op_unwound unwound;

	if (!op_user_unwind(&attributor->user, sample->runners, sample->raw->user_state,
			    trail->limit - trail->depth, &unwound))
		return false;

	const struct op_chain found = { OP_MODE_USER, unwound.depth, unwound.addresses };

	if (!push_user_chain(attributor, sample, found.depth ? &found : given, trail))
		return false;
	trail->is_cut |= !unwound.is_complete;
	return true;
}

static bool push_chains(struct op_attributor *attributor, const struct op_placing *sample,
			struct op_trail *trail)
{
	const struct op_raw_sample *raw = sample->raw;
	const struct op_process *process =
		sample->nr_runners == 1 ? sample->runners->process : NULL;
	struct op_chain user = { 0 };

	if (raw->flags & OP_SAMPLE_SHIM)
		return op_trail_push(
			trail, op_shim_step(&attributor->output, sample->domain, sample->mode));
	if (raw->flags & OP_SAMPLE_STALE)
		return op_trail_push(
			trail, op_stale_step(&attributor->output, sample->domain, sample->mode));
	for (const struct op_chain *chain = raw->chains; chain < raw->chains + raw->nr_chains;
	     chain++)
		if (is_user_chain(sample, chain))
			user = *chain;
		else if (!push_system_chain(attributor, sample, chain, trail))
			return false;
	if (process && process->is_loading && trail->depth)
		return true;
	if (process && !process->is_kernel_thread && raw->user_state && raw->user_state->mask)
		return push_unwound(attributor, sample, &user, trail);
	return push_user_chain(attributor, sample, &user, trail);
}

void op_attribute_pay_debt(struct op_attributor *attributor)
{
	struct op_debt *debt = &attributor->debt;

	if (debt->count || debt->weight)
		op_slice_count_at(attributor->output.slice, debt->sample, debt->count,
				  debt->weight);
	*debt = (struct op_debt){ 0 };
}

bool op_attribute_stack(struct op_attributor *attributor, const struct op_placing *sample,
			struct op_sample_key *key)
{
	unsigned callers = attributor->settings->callgraph;
	struct op_trail trail;

	trail.depth = 0;
	trail.limit = OP_MIN(callers, OP_MAX_STACK_DEPTH - 1) + 1;
	trail.is_cut = false;
	if (!push_chains(attributor, sample, &trail))
		return false;
	if (callers && trail.is_cut)
		key->flags |= OP_SAMPLE_TRUNCATED;

	uint32_t id = op_trail_sample(&trail, key, attributor->trails, &attributor->output);

	if (id == OP_NONE)
		return false;
	/* Its count is seldom in the CPU's cache, and can be fetched during the next sample. */
	__builtin_prefetch(&attributor->output.slice->samples.items[id].count, 1);
	op_attribute_pay_debt(attributor);
	attributor->debt = (struct op_debt){ id, sample->raw->count, sample->raw->weight };
	return true;
}
