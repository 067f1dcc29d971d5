// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/columns.h"

#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/profile/events.h"

#define MOST_VALUES_LISTED 5

static const struct {
	const char *name, *heading, *way_out;
} axes[OP_NR_AXES] = {
	[OP_AXIS_EVENT] = { "event", NULL,
			    "specify event:, count: or unit-mask: (see also --merge=unitmask)" },
	[OP_AXIS_TGID] = { "tgid", "Processes with a thread group ID of",
			   "specify tgid: or --merge tgid" },
	[OP_AXIS_TID] = { "tid", "Processes with a thread ID of", "specify tid: or --merge tid" },
	[OP_AXIS_CPU] = { "cpu", "Samples on CPU", "specify cpu: or --merge cpu" },
};

static int compare_columns(const void *a, const void *b)
{
	const struct op_column *x = a, *y = b;

	for (int axis = 0; axis < OP_NR_AXES; axis++)
		if (x->at[axis] != y->at[axis])
			return OP_COMPARE(x->at[axis], y->at[axis]);
	return 0;
}

static struct op_column column_of(const struct op_profile *profile, const struct op_sample_key *key)
{
	/* A column has no domain, so a guest's ids would pass for those of another machine. */
	bool has_ids = !op_is_guest(profile->data, key->domain);

	return (struct op_column){ { [OP_AXIS_EVENT] = key->event,
				     [OP_AXIS_TGID] = has_ids ? key->tgid : OP_NONE,
				     [OP_AXIS_TID] = has_ids ? key->tid : OP_NONE,
				     [OP_AXIS_CPU] = key->cpu } };
}

static struct op_error *add_column(struct op_columns *columns, struct op_index *index,
				   struct op_column column)
{
	uint64_t hash = op_hash_bytes(0, &column, sizeof(column));

	op_index_each(id, index, hash)
		if (!compare_columns(&columns->list.items[id], &column))
			return NULL;
	OP_TRY_ALLOC(op_vec_push(&columns->list, column) &&
		     op_index_add(index, hash, columns->list.count - 1));
	return NULL;
}

static struct op_error *list_columns(struct op_columns *columns, const struct op_profile *profile,
				     bool with_threads)
{
	op_cleanup(op_index_free) struct op_index index = { 0 };

	columns->profile = profile;
	op_vec_each(sample, &profile->data->samples) {
		struct op_column column = column_of(profile, &sample->key);

		if (!with_threads)
			column.at[OP_AXIS_TGID] = column.at[OP_AXIS_TID] = OP_NONE;
		OP_TRY(add_column(columns, &index, column));
	}
	if (!columns->list.count)
		return op_error_new(OP_ERR_NOT_FOUND, "the profile has no samples");
	op_vec_sort(&columns->list, compare_columns);
	op_vec_each(column, &columns->list)
		for (int axis = 0; axis < OP_NR_AXES; axis++)
			columns->spans[axis] |= column->at[axis] != columns->list.items[0].at[axis];
	return NULL;
}

static bool single_threaded(const struct op_columns *columns)
{
	op_vec_each(column, &columns->list)
		if (column->at[OP_AXIS_TGID] != column->at[OP_AXIS_TID])
			return false;
	return true;
}

static struct op_error *conflict(const struct op_columns *columns, enum op_axis other)
{
	op_autobuffer struct op_buffer values = { 0 };
	size_t nr_values = 0;

	for (size_t i = 0; i < columns->list.count; i++) {
		const struct op_column *column = &columns->list.items[i];
		bool repeated = i && column->at[columns->axis] == column[-1].at[columns->axis];

		if (!repeated && nr_values++ < MOST_VALUES_LISTED) {
			op_columns_title(columns, i, &values);
			op_buffer_puts(&values, ",");
		}
	}
	if (nr_values > MOST_VALUES_LISTED)
		op_buffer_printf(&values, " and %zu more,", nr_values - MOST_VALUES_LISTED);
	return op_error_new(OP_ERR_USAGE,
			    OP_AXIS_CONFLICT "%s with values:\n%s\n"
					     "which conflicts with parameter %s.\nSuggestion: %s",
			    axes[columns->axis].name, op_buffer_text(&values), axes[other].name,
			    axes[columns->axis].way_out);
}

struct op_error *op_columns_build(struct op_columns *columns, const struct op_profile *profile)
{
	bool chosen = false;

	OP_TRY(list_columns(columns, profile, true));
	for (int axis = 0; axis < OP_NR_AXES; axis++) {
		if (!columns->spans[axis] || (axis == OP_AXIS_TGID && single_threaded(columns)))
			continue;
		if (chosen)
			return conflict(columns, axis);
		columns->axis = axis;
		chosen = true;
	}
	return NULL;
}

struct op_error *op_columns_build_classes(struct op_columns *columns,
					  const struct op_profile *profile)
{
	return list_columns(columns, profile, false);
}

void op_columns_free(struct op_columns *columns)
{
	op_vec_free(&columns->list);
}

static size_t count_alike(const struct op_slice *data, const struct op_event *event)
{
	size_t count = 0;

	op_vec_each(other, &data->events)
		count += op_events_alike(other, event);
	return count;
}

/* The rates may differ, where that leaves no doubt which event is meant. */
uint32_t op_event_counterpart(const struct op_slice *data, const struct op_slice *other_side,
			      uint32_t id)
{
	const struct op_event *event = &other_side->events.items[id];
	bool any_rate = count_alike(data, event) == 1 && count_alike(other_side, event) == 1;

	op_vec_each(other, &data->events)
		if (op_events_alike(other, event) && (any_rate || other->count == event->count))
			return other - data->events.items;
	return OP_NONE;
}

uint32_t op_columns_find(const struct op_columns *columns, const struct op_profile *profile,
			 const struct op_sample *sample)
{
	struct op_column wanted = column_of(profile, &sample->key);
	const struct op_column *first = columns->list.items;

	if (profile != columns->profile)
		wanted.at[OP_AXIS_EVENT] = op_event_counterpart(columns->profile->data,
								profile->data, sample->key.event);
	for (int axis = OP_AXIS_EVENT + 1; axis < OP_NR_AXES; axis++)
		if (!columns->spans[axis])
			wanted.at[axis] = first->at[axis];

	const struct op_column *found =
		bsearch(&wanted, first, columns->list.count, sizeof(*first), compare_columns);

	return found ? (uint32_t)(found - first) : OP_NONE;
}

static void put_value(struct op_buffer *out, uint32_t value)
{
	if (value == OP_NONE)
		op_buffer_puts(out, "all");
	else
		op_buffer_printf(out, "%" PRIu32, value);
}

void op_columns_title(const struct op_columns *columns, size_t column, struct op_buffer *out)
{
	uint32_t value = columns->list.items[column].at[columns->axis];

	if (columns->axis == OP_AXIS_EVENT) {
		const struct op_event *event = &columns->profile->data->events.items[value];

		op_escape(out, event->name);
		op_buffer_printf(out, ":%" PRIu64, event->count);
	} else {
		op_buffer_printf(out, "%s:", axes[columns->axis].name);
		put_value(out, value);
	}
}

bool op_profile_is_timer_mode(const struct op_profile *profile)
{
	const struct op_slice *data = profile->data;

	return data->events.count == 1 && !strcmp(data->events.items[0].name, OP_TIMER_EVENT);
}

static void put_counted(struct op_buffer *out, const char *lead, const struct op_event *event)
{
	op_buffer_printf(out, "%sCounted ", lead);
	op_escape(out, event->name);
	op_buffer_puts(out, " events (");
	op_escape(out, event->description);
	op_buffer_printf(out, ") with a unit mask of 0x%02" PRIx64 " (", event->mask);
	if (*event->mask_description)
		op_escape(out, event->mask_description);
	else
		op_buffer_puts(out, event->mask ? "multiple flags" : "No unit mask");
	op_buffer_printf(out, ") count %" PRIu64 "\n", event->count);
}

void op_columns_header(const struct op_columns *columns, const char *lead, struct op_buffer *out)
{
	const struct op_slice *data = columns->profile->data;
	bool timer = op_profile_is_timer_mode(columns->profile);

	op_buffer_printf(out, "%sCPU: ", lead);
	op_escape(out, timer ? "CPU with timer interrupt" : data->setup.cpu_name);
	if (data->setup.cpu_khz)
		op_buffer_printf(out, ", speed %g MHz (estimated)",
				 (double)data->setup.cpu_khz / 1000);
	op_buffer_puts(out, "\n");

	if (timer)
		op_buffer_printf(out, "%sProfiling through timer interrupt\n", lead);
	for (size_t i = 0; !timer && i < data->events.count; i++)
		put_counted(out, lead, &data->events.items[i]);

	for (size_t i = 0; columns->axis != OP_AXIS_EVENT && i < columns->list.count; i++) {
		op_buffer_printf(out, "%s%s ", lead, axes[columns->axis].heading);
		put_value(out, columns->list.items[i].at[columns->axis]);
		op_buffer_puts(out, "\n");
	}
}
