// SPDX-License-Identifier: GPL-3.0-or-later
/* Images and frames in a machine's processes. The machine has its position in the slice. */
#pragma once

#include "daemon/attribute/state.h"
#include "daemon/unwind/unwind.h"

/* Where a user address lies. */
struct op_user_place {
	struct op_region *region;	  /* NULL if it lies nowhere, or in doubt */
	const struct op_mapping *mapping; /* of @process */
	struct op_process *process;
	bool is_ambiguous;
};

/* Looks @address up in each process that @sample may belong to. */
op_must_check bool op_user_find_place(const struct op_attributor *attributor,
				      const struct op_placing *sample, uint64_t address,
				      struct op_user_place *ret);

/* Whether two examined regions, of two processes, are of one image. */
bool op_user_same_image(const struct op_attributor *attributor, const struct op_region *a,
			const struct op_region *b);

uint32_t op_user_add_image(const struct op_attributor *attributor, struct op_machine *machine,
			   struct op_process *process, struct op_region *region);

static inline bool op_user_has_image(const struct op_attributor *attributor,
				     const struct op_process *process,
				     const struct op_region *region)
{
	return op_memo_holds(region->image, &attributor->output) &&
	       (!region->image_tgid || region->image_tgid == process->pid);
}

/* The image of @region, which @process has mapped; or a bucket, if its user can afford no more. */
static inline uint32_t op_user_image(const struct op_attributor *attributor,
				     struct op_machine *machine, struct op_process *process,
				     struct op_region *region)
{
	if (op_user_has_image(attributor, process, region))
		return region->image.id;
	return op_user_add_image(attributor, machine, process, region);
}

/* The frame at @address, which lies in a region at @place. If it is a bucket, that is cleared. */
static inline struct op_draft_frame op_user_frame(const struct op_attributor *attributor,
						  struct op_machine *machine,
						  struct op_user_place *place, uint64_t address)
{
	struct op_region *region = place->region;

	if (!op_user_has_image(attributor, place->process, region)) {
		uint32_t image = op_user_add_image(attributor, machine, place->process, region);

		if (!op_memo_holds(region->image, &attributor->output)) {
			place->region = NULL;
			return op_draft_at(image, 0, NULL);
		}
	}
	if (region->binary)
		region->binary->sampled = true;
	return op_draft_at(region->image.id, op_region_offset(region, address), NULL);
}

/* Names such a @frame of anonymous code, which may be another function at each sample. */
op_must_check bool op_user_name_code(const struct op_attributor *attributor,
				     const struct op_placing *sample,
				     const struct op_user_place *place, struct op_frame *frame);

/* The frame for an address at a @place that has no region. */
struct op_draft_frame op_user_unplaced_frame(const struct op_output *output,
					     const struct op_placing *sample,
					     const struct op_user_place *place);

/* Unwinds the user state of @sample, which has one process. */
op_must_check bool op_user_unwind(const struct op_placing *sample,
				  const struct op_unwind_request *request, struct op_unwound *ret);
