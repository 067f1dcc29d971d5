// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/quota.h"

/* Roughly what each takes on disk, in bytes. */
#define IMAGE_COST 64
#define FRAME_COST 8
#define STACK_COST 4

bool op_quota_begin(struct op_attributor *attributor, struct op_extent *ret)
{
	const struct op_slice *slice = attributor->output.slice;

	if (!op_inflight_land(attributor->inflight, &attributor->output))
		return false;
	*ret = (struct op_extent){ slice->strings.list.count, slice->images.count,
				   slice->frames.count, slice->stacks.count };
	return true;
}

bool op_quota_end(struct op_attributor *attributor, struct op_machine *machine,
		  struct op_extent before)
{
	struct op_slice *slice = attributor->output.slice;
	struct op_extent after;
	char text[256];

	if (!op_quota_begin(attributor, &after))
		return false;
	machine->quota_used += IMAGE_COST * (after.images - before.images) +
			       FRAME_COST * (after.frames - before.frames) +
			       STACK_COST * (after.stacks - before.stacks);
	for (size_t i = before.strings; i < after.strings; i++)
		machine->quota_used += strlen(slice->strings.list.items[i]);
	if (!op_quota_is_spent(machine))
		return true;
	snprintf(
		text, sizeof(text),
		"domain %u had more names and stacks than one guest may add to a slice, so some of "
		"its samples have no process and no callers; a longer period avoids that",
		machine->domain.id);
	return op_slice_note(slice, OP_NOTE_WARNING, text, 0);
}
