// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/traced.h"

#include "libop/store/tally.h"
#include "libutil/buffer.h"

#define STORED_PER_LOSS 100 /* with more losses than that, a sum is no measurement */
#define NS_PER_WAIT_SAMPLE 1000
#define CAUSES "[trace]" /* the path of the image of their frames */

static uint32_t find_event(const struct op_slice *slice, const char *name)
{
	op_vec_each(event, &slice->events)
		if (!strcmp(event->name, name))
			return event - slice->events.items;
	return OP_NONE;
}

static bool has_lost_much(const struct op_slice *slice)
{
	struct op_tally sum = { 0 };

	op_vec_each(domain, &slice->domains)
		op_tally_add(&sum, &domain->tally[OP_SOURCE_XENTRACE]);
	return op_tally_lost(&sum) > sum.of[OP_STORED] / STORED_PER_LOSS;
}

void op_traced_merge(struct op_traced_sums *sum, const struct op_traced_sums *part)
{
	for (int mode = 0; mode < OP_NR_MODES; mode++)
		sum->exit_ns[mode] += part->exit_ns[mode];
	sum->wait_ns += part->wait_ns;
	sum->has_exits |= part->has_exits;
	sum->has_waits |= part->has_waits;
	sum->lacks_exits |= part->lacks_exits;
	sum->lacks_waits |= part->lacks_waits;
}

struct op_error *op_traced_add(op_traced_table *table, const struct op_slice *slice,
			       bool is_narrowed, struct op_slice *data)
{
	const uint32_t exits = find_event(slice, OP_XEN_EXITS_EVENT);
	const uint32_t waits = find_event(slice, OP_XEN_WAIT_EVENT);
	const bool is_lossy = has_lost_much(slice);
	op_autofree struct op_traced_sums *parts = calloc(slice->domains.count + 1, sizeof(*parts));

	OP_TRY_ALLOC(parts);
	for (size_t i = 0; (exits != OP_NONE || waits != OP_NONE) && i < slice->samples.count;
	     i++) {
		const struct op_sample *sample = &slice->samples.items[i];

		if (sample->key.event == exits)
			parts[sample->key.domain].exit_ns[sample->key.mode] += sample->weight;
		else if (sample->key.event == waits)
			parts[sample->key.domain].wait_ns += sample->weight;
	}
	for (size_t i = 0; i < slice->domains.count; i++) {
		const struct op_domain *domain = &slice->domains.items[i];
		const uint32_t position = op_slice_domain(data, domain);
		struct op_traced_sums *part = &parts[i];

		OP_TRY_ALLOC(position != OP_NONE);
		while (table->count <= position)
			OP_TRY_ALLOC(op_vec_push(table, (struct op_traced_sums){ 0 }));
		part->has_exits = exits != OP_NONE;
		part->has_waits = waits != OP_NONE;
		part->lacks_exits = !part->has_exits || is_lossy || domain->type == OP_DOMAIN_PV ||
				    !slice->setup.unfiltered || is_narrowed;
		part->lacks_waits = !part->has_waits || is_lossy;
		op_traced_merge(&table->items[position], part);
	}
	return NULL;
}

static bool is_wait(const struct op_event *event)
{
	return event->measure == OP_MEASURE_WAITING_TIME && event->unit == OP_UNIT_NANOSECONDS;
}

struct op_error *op_traced_sample_waits(struct op_slice *view, struct op_event **ret_events,
					struct op_sample **ret_samples)
{
	bool has_waits = false;

	op_vec_each(event, &view->events)
		has_waits |= is_wait(event);
	if (!has_waits)
		return NULL;

	op_autofree struct op_event *events = calloc(view->events.count + 1, sizeof(*events));
	op_autofree struct op_sample *samples = calloc(view->samples.count + 1, sizeof(*samples));

	OP_TRY_ALLOC(events && samples);
	for (size_t i = 0; i < view->events.count; i++) {
		events[i] = view->events.items[i];
		if (is_wait(&events[i]))
			events[i].count = NS_PER_WAIT_SAMPLE;
	}
	for (size_t i = 0; i < view->samples.count; i++) {
		samples[i] = view->samples.items[i];
		if (!is_wait(&view->events.items[samples[i].key.event]))
			continue;
		samples[i].count =
			(samples[i].weight + NS_PER_WAIT_SAMPLE / 2) / NS_PER_WAIT_SAMPLE;
		if (!samples[i].count)
			samples[i].weight = 0;
	}
	view->events.items = *ret_events = op_steal(events);
	view->samples.items = *ret_samples = op_steal(samples);
	return NULL;
}

static const struct op_image *image_of(const struct op_slice *data, uint32_t stack)
{
	return &data->images.items[data->frames.items[data->stacks.items[stack].frame].image];
}

static bool is_in(const struct op_slice *data, uint32_t stack, enum op_image_kind kind,
		  const char *path)
{
	const struct op_image *image = image_of(data, stack);

	return image->kind == kind && !strcmp(image->path, path);
}

static struct op_error *add_cause(struct op_slice *data, struct op_sample_key *key,
				  const char *name)
{
	const struct op_image image = { OP_IMAGE_XEN, .domain = OP_NONE, .path = CAUSES };
	struct op_frame frame = { op_slice_image(data, &image), op_slice_symbol(data, 0, 1, name),
				  0 };

	OP_TRY_ALLOC(frame.image != OP_NONE && frame.symbol != OP_NONE);

	uint32_t id = op_slice_named_frame(data, &frame);
	bool has_code = !is_in(data, key->stack, OP_IMAGE_UNPLACED, OP_NO_ADDRESS);

	OP_TRY_ALLOC(id != OP_NONE);
	key->stack = op_slice_stack(data, has_code ? key->stack : OP_NONE, id);
	OP_TRY_ALLOC(key->stack != OP_NONE);
	return NULL;
}

struct op_error *op_traced_add_causes(struct op_slice *data)
{
	op_autobuffer struct op_buffer name = { 0 };

	op_vec_each(sample, &data->samples) {
		const char *reason =
			op_slice_label_value(data, sample->key.labels, OP_LABEL_REASON);
		const char *behind =
			op_slice_label_value(data, sample->key.labels, OP_LABEL_BEHIND);

		if (!reason && !behind)
			continue;
		op_buffer_resize(&name, 0);
		op_buffer_printf(&name, reason ? "%s" : "behind %s", reason ?: behind);
		OP_TRY(op_buffer_check(&name));
		OP_TRY(add_cause(data, &sample->key, op_buffer_text(&name)));
	}
	return NULL;
}

uint32_t op_traced_own_frame(const struct op_slice *data, const struct op_sample *sample)
{
	uint32_t stack = sample->key.stack;

	if (sample->key.labels != OP_NONE && is_in(data, stack, OP_IMAGE_XEN, CAUSES))
		stack = data->stacks.items[stack].caller;
	return stack == OP_NONE ? OP_NONE : data->stacks.items[stack].frame;
}
