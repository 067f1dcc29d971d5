// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/user_frames.h"

#include "daemon/attribute/kernel_frames.h"
#include "daemon/machine/contents.h"

/* About the bytes on disk of an image, without its texts. */
#define IMAGE_OVERHEAD 48

/* Whether each process has an image of its own for @region. */
static bool is_private(const struct op_attributor *attributor, const struct op_region *region)
{
	return region->kind == OP_IMAGE_ANON ||
	       (region->kind == OP_IMAGE_VDSO &&
		attributor->settings->separate & OP_SEPARATE_THREAD);
}

bool op_user_same_image(const struct op_attributor *attributor, const struct op_region *a,
			const struct op_region *b)
{
	if (is_private(attributor, a) || is_private(attributor, b))
		return false;
	return a->binary == b->binary ||
	       (!strcmp(a->binary->path, b->binary->path) &&
		op_identity_matches(&a->binary->identity, &b->binary->identity));
}

/* Processes agree if they have the same part of the same binary at @address. */
static bool compare_with(const struct op_attributor *attributor, struct op_machine *machine,
			 struct op_user_place *place, const struct op_user_place *other,
			 uint64_t address)
{
	if (!op_machine_examine(machine, place->process, place->region) ||
	    !op_machine_examine(machine, other->process, other->region))
		return false;
	if (!op_user_same_image(attributor, place->region, other->region) ||
	    op_region_offset(place->region, address) != op_region_offset(other->region, address))
		place->is_ambiguous = true;
	return true;
}

bool op_user_find_place(const struct op_attributor *attributor, const struct op_placing *sample,
			uint64_t address, struct op_user_place *ret)
{
	struct op_user_place place = { 0 };

	for (size_t i = 0; i < sample->nr_runners && !place.is_ambiguous; i++) {
		struct op_process *process = sample->runners[i].process;
		const struct op_mapping *mapping = NULL;

		if (process && !op_machine_mapping(sample->machine, process, address,
						   sample->time_ns, &mapping))
			return false;
		if (!mapping)
			continue;

		const struct op_user_place found = { mapping->region, mapping, process, false };

		if (found.region->certain_ns > sample->earliest_ns)
			place.is_ambiguous = true;
		else if (!place.region)
			place = found;
		else if (!compare_with(attributor, sample->machine, &place, &found, address))
			return false;
	}
	if (place.is_ambiguous)
		place.region = NULL;
	*ret = place;
	return true;
}

static uint32_t add_bucket(const struct op_output *output, uint32_t domain, struct op_share *share)
{
	const struct op_excess_text why = op_share_excess(share, OP_FLOW_PATHS);
	char path[48] = "[programs of an unknown user]";

	if (share->user != OP_UNKNOWN_USER)
		snprintf(path, sizeof(path), "[programs of user %u]", share->user);
	op_share_exceed(share, OP_FLOW_PATHS);
	return op_slice_image(output->slice, &(struct op_image){ .kind = OP_IMAGE_UNPLACED,
								 .domain = domain,
								 .path = path,
								 .why_unnamed = why.text });
}

/* An image that the slice has already costs nothing. Only a real image gets into @memo. */
static uint32_t add_within_share(const struct op_output *output, struct op_share *share,
				 const struct op_image *image, struct op_memo *memo)
{
	const struct op_addition path = { OP_FLOW_PATHS, image->path, IMAGE_OVERHEAD };
	struct op_slice *slice = output->slice;
	size_t known = slice->images.count;

	if (share && !op_share_affords(share, slice, path) &&
	    op_slice_find_image(slice, image) == OP_NONE) {
		*memo = (struct op_memo){ 0 };
		return op_memoize(&share->bucket, output, add_bucket(output, image->domain, share));
	}

	uint32_t id = op_slice_image(slice, image);

	if (share && slice->images.count > known)
		op_share_pay(share, slice, path);
	return op_memo_set(memo, output, id);
}

uint32_t op_user_add_image(const struct op_attributor *attributor, struct op_machine *machine,
			   struct op_process *process, struct op_region *region)
{
	bool is_asked = op_machine_is_asked(machine);

	if (region->binary && region->binary->was_put_off && !is_asked)
		op_binary_release(op_steal(region->binary));
	if (!op_machine_find_share(machine, process) ||
	    !op_machine_examine(machine, process, region))
		return OP_NONE;

	const struct op_binary *binary = region->binary;
	struct op_image image = {
		.kind = region->kind,
		.domain = machine->memos.domain.id,
		.path = *region->path == '[' ? region->path : "anon",
	};

	if (binary) {
		image.path = binary->path;
		image.flags = binary->flags;
		image.identity = binary->identity;
		image.why_unnamed = binary->why_unnamed;
	}
	if (is_private(attributor, region)) {
		image.tgid = process->pid;
		image.start = region->start;
		image.end = region->end;
	}
	region->image_tgid = image.tgid;
	return add_within_share(&attributor->output, process->share, &image, &region->image);
}

bool op_user_name_code(const struct op_attributor *attributor, const struct op_placing *sample,
		       const struct op_user_place *place, struct op_frame *frame)
{
	struct op_inspector *inspector = sample->machine->inspector;
	const struct op_code_site site = { &sample->machine->tasks, place->process, place->region,
					   sample->taken_ns };

	return frame->image != OP_NONE &&
	       (!inspector->ops->name_code ||
		inspector->ops->name_code(inspector, &site, attributor->output.slice, frame));
}

struct op_draft_frame op_user_unplaced_frame(const struct op_output *output,
					     const struct op_placing *sample,
					     const struct op_user_place *place)
{
	if (sample->machine->is_guest)
		return op_bucket_frame(output, sample, OP_MODE_USER);

	struct op_image bucket = {
		.kind = OP_IMAGE_UNPLACED,
		.domain = sample->machine->memos.domain.id,
		.path = place->is_ambiguous ? "[ambiguous]" : "[unknown]",
	};

	if (op_is_traced(sample)) {
		bucket.path = "[programs]";
		bucket.why_unnamed =
			"Xen's trace tells an address and no process, and dom0's are not "
			"searched for it; for its page faults, sample PAGE_FAULTS";
	}

	return op_draft_at(op_slice_image(output->slice, &bucket), 0, NULL);
}

struct unwinding {
	const struct op_placing *sample;
	bool out_of_memory;
};

static bool find_rule(void *arg, uint64_t address, const struct op_rule **ret)
{
	struct unwinding *unwinding = arg;
	const struct op_placing *sample = unwinding->sample;
	struct op_inspector *inspector = sample->machine->inspector;
	struct op_process *process = sample->runners->process;
	const struct op_mapping *mapping = NULL;

	if (op_machine_is_asked(sample->machine) && !inspector->ops->has_time(inspector))
		return false;
	unwinding->out_of_memory =
		!op_machine_mapping(sample->machine, process, address, sample->time_ns, &mapping);
	if (unwinding->out_of_memory || !mapping)
		return false;

	struct op_region *region = mapping->region;

	unwinding->out_of_memory = !op_machine_examine(sample->machine, process, region);

	struct op_cfi *cfi = region->binary
				     ? inspector->ops->find_unwind_tables(inspector, region->binary)
				     : NULL;

	*ret = cfi ? op_cfi_find(cfi, op_region_offset(region, address)) : NULL;
	return !unwinding->out_of_memory;
}

static bool read_call(void *arg, uint64_t return_address, uint8_t ret[OP_X86_LONGEST_CALL])
{
	const struct op_placing *sample = ((const struct unwinding *)arg)->sample;
	const uint64_t address = return_address - OP_X86_LONGEST_CALL;
	const struct op_mapping *mapping = op_space_find(sample->runners->process->space, address);

	return mapping && mapping->region->binary &&
	       sample->machine->inspector->ops->read_code(
		       mapping->region->binary, op_region_offset(mapping->region, address), ret);
}

bool op_user_unwind(const struct op_placing *sample, const struct op_unwind_request *request,
		    struct op_unwound *ret)
{
	struct unwinding unwinding = { sample, false };
	const struct op_rule_lookup lookup = { find_rule, &unwinding,
					       sample->machine->is_guest ? NULL : read_call };

	op_unwind(request, &lookup, ret);
	return !unwinding.out_of_memory;
}
