// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/export/walk.h"

#include <inttypes.h>

static bool follow_stack(const struct op_profile *profile, struct op_trace *trace)
{
	const struct op_stack *stacks = profile->data->stacks.items;
	const struct op_place *places = profile->names->places.items;

	trace->steps.count = 0;
	for (uint32_t at = trace->sample->key.stack; at != OP_NONE; at = stacks[at].caller) {
		uint32_t frame = stacks[at].frame;

		for (uint32_t place = frame; place != OP_NONE; place = places[place].outer) {
			struct op_step step = {
				.frame = frame,
				.function = profile->representative[places[place].function],
				.is_outermost = places[place].outer == OP_NONE,
			};

			if (!op_vec_push(&trace->steps, step))
				return false;
		}
	}
	return true;
}

static void trace_free(struct op_trace *trace)
{
	op_vec_free(&trace->steps);
}

struct op_error *op_walk(const struct op_profile *profile, op_trace_visitor *visit, void *arg)
{
	op_cleanup(trace_free) struct op_trace trace = { 0 };

	op_vec_each(sample, &profile->data->samples) {
		if (!op_sample_is_counted(sample))
			continue;
		trace.sample = sample;
		OP_TRY_ALLOC(follow_stack(profile, &trace));
		OP_TRY(visit(arg, &trace));
	}
	return NULL;
}

struct op_walked_events op_walk_events(const struct op_profile *profile)
{
	struct op_walked_events events = { 0 };
	bool met[UINT8_MAX + 1] = { false };

	op_vec_each(sample, &profile->data->samples)
		met[sample->key.event] |= op_sample_is_counted(sample);
	for (unsigned event = 0; event <= UINT8_MAX; event++) {
		if (!met[event])
			continue;
		events.column[event] = events.count;
		events.event[events.count++] = event;
	}
	return events;
}

enum op_mode op_image_mode(const struct op_image *image)
{
	switch (image->kind) {
	case OP_IMAGE_FILE:
	case OP_IMAGE_VDSO:
	case OP_IMAGE_ANON:
	case OP_IMAGE_GUEST_USER:
		return OP_MODE_USER;
	case OP_IMAGE_KERNEL:
	case OP_IMAGE_MODULE:
	case OP_IMAGE_GUEST_MODULES:
		return OP_MODE_KERNEL;
	case OP_IMAGE_XEN:
		return OP_MODE_XEN;
	case OP_IMAGE_UNPLACED:
		break;
	}
	if (!strcmp(image->path, OP_KVM_GUEST_KERNEL))
		return OP_MODE_KERNEL;
	return !strcmp(image->path, OP_KVM_GUEST_USER) ? OP_MODE_USER : OP_MODE_UNKNOWN;
}

void op_put_function_title(struct op_buffer *out, const struct op_profile *profile,
			   uint32_t function)
{
	const struct op_function *found = &profile->names->functions.items[function];
	const char *image = profile->labels[found->image].own.brief;

	if (found->name)
		op_buffer_puts(out, found->name);
	else
		op_buffer_printf(out, *image == '[' ? "%s" : "[%s]", image);
}

void op_put_event_title(struct op_buffer *out, const struct op_slice *slice,
			const struct op_walked_events *events, unsigned column)
{
	const struct op_event *event = &slice->events.items[events->event[column]];
	unsigned namesakes = 0;

	for (unsigned i = 0; i < events->count; i++)
		namesakes += !strcmp(slice->events.items[events->event[i]].name, event->name);
	op_buffer_puts(out, event->name);
	if (namesakes > 1)
		op_buffer_printf(out, ":%" PRIu64 ":%#" PRIx64 ":%d:%d", event->count, event->mask,
				 event->kernel, event->user);
}
