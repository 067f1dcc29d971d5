// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/quota.h"

#include "libutil/clock.h"

/* Roughly what each takes on disk, in bytes. */
#define IMAGE_COST 64
#define FRAME_COST 8
#define STACK_COST 4

void op_quota_earn(struct op_machine *machine, uint64_t time_ns)
{
	uint64_t ms = (time_ns - machine->quota_earned_until_ns) / OP_NS_PER_MS;
	uint64_t earned = ms * OP_QUOTA_PER_VCPU_SECOND / 1000 * OP_MAX(machine->domain.vcpus, 1);

	machine->quota_used -= OP_MIN(machine->quota_used, earned);
	machine->quota_earned_until_ns = time_ns;
}

bool op_quota_warn(struct op_slice *slice, const struct op_machine *machine)
{
	char text[256];

	snprintf(text, sizeof(text),
		 "domain %u had more names and stacks than one guest may add to a profile, so some "
		 "of its samples have no process and no callers; a longer period avoids that",
		 machine->domain.id);
	return op_slice_note(slice, OP_NOTE_WARNING, text, 0);
}

bool op_quota_begin(struct op_attributor *attributor, struct op_extent *ret)
{
	const struct op_slice *slice = attributor->output.slice;

	if (!op_inflight_land(attributor->inflight, &attributor->output))
		return false;
	*ret = (struct op_extent){ slice->strings.list.count, slice->images.count,
				   slice->frames.count, slice->stacks.count, slice->text_size };
	return true;
}

bool op_quota_end(struct op_attributor *attributor, struct op_machine *machine,
		  struct op_extent before)
{
	const struct op_strings *strings = &attributor->output.slice->strings;
	struct op_extent after;

	if (!op_quota_begin(attributor, &after))
		return false;
	machine->text_size += after.text_size - before.text_size;
	machine->quota_used += IMAGE_COST * (after.images - before.images) +
			       FRAME_COST * (after.frames - before.frames) +
			       STACK_COST * (after.stacks - before.stacks) +
			       op_strings_length_from(strings, before.strings);
	return true;
}
