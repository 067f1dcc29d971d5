// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/events.h"

bool op_events_alike(const struct op_event *a, const struct op_event *b)
{
	return !strcmp(a->name, b->name) && a->mask == b->mask && a->unit == b->unit &&
	       a->measure == b->measure;
}

/* An old sample tree does not say in which order its events were given. This is OProfile's. */
static int compare_old_events(const void *a, const void *b)
{
	const struct op_event *x = a, *y = b;
	int order = OP_COMPARE(x->mask, y->mask);

	if (!order)
		order = strcmp(x->name, y->name);
	return order ? order : OP_COMPARE(x->count, y->count);
}

/* The position of the one among @count @events whose column @event belongs in, or @count. */
static size_t find_column(const struct op_event *events, size_t count, struct op_event event,
			  bool merge_masks)
{
	size_t i = 0;

	for (; i < count; i++) {
		if (merge_masks)
			event.mask = events[i].mask;
		if (op_events_alike(&events[i], &event) && events[i].count == event.count)
			break;
	}
	return i;
}

static size_t choose_columns(const struct op_slice *data, bool merge_masks, struct op_event *events)
{
	bool sampled[UINT8_MAX + 1] = { 0 }, old = true;
	size_t count = 0;

	op_vec_each(sample, &data->samples) {
		sampled[sample->key.event] = true;
		old &= sample->key.source == OP_SOURCE_OPROFILE;
	}
	for (size_t i = 0; i < data->events.count; i++) {
		const struct op_event *event = &data->events.items[i];

		if (!sampled[i])
			continue;

		size_t column = find_column(events, count, *event, merge_masks);

		if (column == count) {
			events[count++] = *event;
		} else if (events[column].mask != event->mask) {
			events[column].mask |= event->mask;
			strcpy(events[column].mask_description, "multiple flags");
		}
	}
	if (old)
		qsort(events, count, sizeof(*events), compare_old_events);
	return count;
}

struct op_error *op_events_settle(struct op_profile *profile, bool merge_masks)
{
	struct op_slice *data = profile->data;
	op_autofree struct op_event *events = calloc(data->events.count + 1, sizeof(*events));
	uint8_t column_of[UINT8_MAX + 1] = { 0 };

	OP_TRY_ALLOC(events);

	size_t count = choose_columns(data, merge_masks, events);

	for (size_t i = 0; i < data->events.count; i++)
		column_of[i] = find_column(events, count, data->events.items[i], merge_masks);
	op_vec_each(sample, &data->samples)
		sample->key.event = column_of[sample->key.event];
	op_vec_each(moment, &profile->timeline)
		moment->event = column_of[moment->event];
	free(data->events.items);
	data->events.items = op_steal(events);
	data->events.count = data->events.capacity = count;
	return NULL;
}
