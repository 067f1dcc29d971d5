// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/unsampled.h"

uint32_t op_timed_event(const struct op_slice *slice)
{
	/* The recorder gives the first time event to the guests, and any other to dom0 alone. */
	op_vec_each(event, &slice->events) {
		if (event->unit != OP_UNIT_NANOSECONDS || event->guide)
			continue;
		if (slice->setup.unfiltered && event->kernel && event->user && event->count)
			return event - slice->events.items;
		break;
	}
	return OP_NONE;
}

void op_unsampled_time(const struct op_slice *slice, uint32_t event, int64_t *ret_ns)
{
	/* Unsigned, since a damaged profile can make these wrap. */
	uint64_t *left_ns = (uint64_t *)ret_ns;

	for (size_t i = 0; i < slice->domains.count; i++)
		left_ns[i] = slice->domains.items[i].cpu_ns;
	op_vec_each(sample, &slice->samples)
		if (sample->key.event == event)
			left_ns[sample->key.domain] -= sample->weight;
}

struct op_sample_key op_unsampled_key(const struct op_slice *slice, uint32_t event, uint32_t domain)
{
	const struct op_domain *own = &slice->domains.items[domain];
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	key.domain = domain;
	key.event = event;
	key.source = own->local ? OP_SOURCE_PERF : OP_SOURCE_XEN_TIMER;
	key.mode = OP_MODE_UNKNOWN;
	op_vec_each(other, &slice->domains)
		if (own->serves && other->id == own->serves)
			key.serves = other - slice->domains.items;
	return key;
}

bool op_unsampled_add(struct op_slice *slice, uint32_t event, uint32_t domain, uint64_t count)
{
	const struct op_image image = { OP_IMAGE_UNPLACED, .domain = domain, .path = OP_UNSAMPLED };
	struct op_frame frame = { op_slice_image(slice, &image),
				  op_slice_symbol(slice, 0, 1, OP_UNSAMPLED), 0 };
	struct op_sample_key key = op_unsampled_key(slice, event, domain);

	if (frame.image == OP_NONE || frame.symbol == OP_NONE)
		return false;

	uint32_t id = op_slice_named_frame(slice, &frame);

	key.stack = id == OP_NONE ? OP_NONE : op_slice_stack(slice, OP_NONE, id);
	return key.stack != OP_NONE &&
	       op_slice_count(slice, &key, count, count * slice->events.items[event].count);
}
