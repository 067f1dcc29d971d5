// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/breakdown.h"

#include <inttypes.h>
#include <math.h>

#include "pp/profile/unsampled.h"

/* The keys whose numbers mean something only within one boot of one domain. */
#define TASK_IDS (OP_BY(PID) | OP_BY(TID))

/* The keys whose equal names, in different guests, are different things. */
#define MACHINE_NAMES (OP_BY(PROCESS) | OP_BY(THREAD) | OP_BY(CGROUP) | OP_BY(IMAGE))

/* A value is a number, a position in the breakdown's strings, OP_NONE if unknown, or this. */
#define UNSAMPLED_VALUE (OP_NONE - 1)

/* What the samples of a row have in common. It has no padding, so that it hashes as bytes. */
struct identity {
	uint32_t boot;	/* in the builder's @boots; OP_NONE unless the row has a task's id */
	uint32_t guest; /* its title, if the row has one of its MACHINE_NAMES; else OP_NONE */
	uint32_t values[OP_NR_KEYS]; /* by column */
};

struct group {
	struct identity identity;
	struct op_sum sum, old_sum, inclusive, old_inclusive;
	const struct op_sample *last; /* counted; recursion must not count it again */
};

/* A sample, seen from one place on its stack. */
struct view {
	const struct op_profile *profile;
	const struct op_sample *sample;
	uint32_t boot;
	uint32_t image;
	const struct op_function *function; /* NULL if the profile is not named */
};

struct builder {
	struct op_breakdown *breakdown;
	const struct op_breakdown_query *query;
	OP_VEC(struct group) groups;
	struct op_index index;
	struct op_slice *boots;	     /* only its domains, which number the boots of both sides */
	OP_VEC(uint32_t) boot_names; /* by boot: its domain's title, in the breakdown's strings */
	bool parts_guests;
	struct op_buffer text;
};

static void free_builder(struct builder *builder)
{
	op_vec_free(&builder->groups);
	op_index_free(&builder->index);
	op_slice_free(builder->boots);
	op_vec_free(&builder->boot_names);
	op_buffer_free(&builder->text);
}

static bool is_number(enum op_by key)
{
	return op_key_bit(key) & OP_BY_NUMBERS;
}

static bool is_known(uint32_t value)
{
	return value < UNSAMPLED_VALUE;
}

static const char *string_at(const struct builder *builder, uint32_t id)
{
	return builder->breakdown->strings.list.items[id];
}

/* Sets @boots, by domain of @data, to the number of that boot. */
static struct op_error *number_boots(struct builder *builder, const struct op_slice *data,
				     uint32_t *boots)
{
	struct op_buffer *title = &builder->text;

	for (size_t i = 0; i < data->domains.count; i++) {
		boots[i] = op_slice_domain(builder->boots, &data->domains.items[i]);
		OP_TRY_ALLOC(boots[i] != OP_NONE);
		if (boots[i] < builder->boot_names.count)
			continue;
		op_buffer_resize(title, 0);
		op_put_domain_title(title, data, i);
		OP_TRY(op_buffer_check(title));

		uint32_t name = op_strings_add(&builder->breakdown->strings, op_buffer_text(title),
					       title->size);

		OP_TRY_ALLOC(name != OP_NONE && op_vec_push(&builder->boot_names, name));
	}
	return NULL;
}

/* NULL if it is not known. */
static const char *text_of(const struct builder *builder, const struct view *view, enum op_by key)
{
	bool long_names = builder->query->long_names;

	if (key == OP_BY_IMAGE) {
		struct op_label label = view->profile->labels[view->image].own;

		return long_names ? label.full : label.brief;
	}
	if (key == OP_BY_FUNCTION)
		return op_function_label(view->function);

	const char *text = op_key_text(view->profile->data, &view->sample->key, key);

	return text && key == OP_BY_PROCESS && !long_names ? op_process_name(text) : text;
}

static struct op_error *find_value(struct builder *builder, const struct view *view, enum op_by key,
				   uint32_t *ret)
{
	const struct op_sample *sample = view->sample;

	if (key == OP_BY_DOMAIN) {
		/* An old tree has its guests' samples in the one domain of its host. */
		*ret = sample->key.source == OP_SOURCE_OPROFILE
			       ? OP_NONE
			       : builder->boot_names.items[view->boot];
	} else if (key != OP_BY_IMAGE && op_sample_is_unsampled(view->profile->data, sample)) {
		*ret = UNSAMPLED_VALUE;
	} else if (is_number(key)) {
		*ret = op_key_number(&sample->key, key);
	} else {
		const char *text = text_of(builder, view, key);

		*ret = text ? op_strings_add(&builder->breakdown->strings, text, strlen(text))
			    : OP_NONE;
		OP_TRY_ALLOC(!text || *ret != OP_NONE);
	}
	return NULL;
}

static struct op_error *identify(struct builder *builder, const struct view *view,
				 struct identity *ret)
{
	const uint32_t boot = view->boot;
	const struct op_keys *keys = &builder->query->keys;
	bool is_parted =
		builder->parts_guests && op_is_guest(view->profile->data, view->sample->key.domain);

	*ret = (struct identity){ .boot = OP_NONE, .guest = OP_NONE };
	for (size_t i = 0; i < keys->count; i++) {
		OP_TRY(find_value(builder, view, keys->list[i], &ret->values[i]));
		if (op_key_bit(keys->list[i]) & TASK_IDS && is_known(ret->values[i]))
			ret->boot = boot;
		if (op_key_bit(keys->list[i]) & MACHINE_NAMES && is_known(ret->values[i]) &&
		    is_parted)
			ret->guest = builder->boot_names.items[boot];
	}
	return NULL;
}

/* NULL when out of memory. */
static struct group *find_group(struct builder *builder, const struct identity *identity)
{
	uint64_t hash = op_hash_bytes(op_hash(identity->boot, identity->guest), identity->values,
				      builder->query->keys.count * sizeof(*identity->values));

	if (!op_vec_reserve(&builder->groups, builder->groups.count + 1) || !builder->groups.items)
		return NULL;
	op_index_each(id, &builder->index, hash)
		if (!memcmp(&builder->groups.items[id].identity, identity, sizeof(*identity)))
			return &builder->groups.items[id];
	if (!op_index_add(&builder->index, hash, builder->groups.count))
		return NULL;
	builder->groups.items[builder->groups.count] = (struct group){ .identity = *identity };
	return &builder->groups.items[builder->groups.count++];
}

static void add_to(struct op_sum *sum, const struct op_sample *sample)
{
	sum->count += sample->count;
	sum->weight += sample->weight;
}

/* @place is @frame, or a call that is inlined there. */
static void look_from(struct view *view, uint32_t frame, uint32_t place)
{
	const struct op_names *names = view->profile->names;

	view->image = view->profile->data->frames.items[frame].image;
	view->function =
		names ? &names->functions.items[names->places.items[place].function] : NULL;
}

static bool is_kept(const struct op_breakdown_query *query, const struct view *view)
{
	return !query->keeps || query->keeps(query->keeps_arg, view->function);
}

static struct op_error *count_place(struct builder *builder, const struct view *view, bool is_old,
				    bool is_innermost)
{
	struct identity identity;

	if (!is_kept(builder->query, view))
		return NULL;
	OP_TRY(identify(builder, view, &identity));

	struct group *group = find_group(builder, &identity);

	OP_TRY_ALLOC(group);
	if (is_innermost)
		add_to(is_old ? &group->old_sum : &group->sum, view->sample);
	if (group->last != view->sample)
		add_to(is_old ? &group->old_inclusive : &group->inclusive, view->sample);
	group->last = view->sample;
	return NULL;
}

static struct op_error *count_stack(struct builder *builder, struct view *view, bool is_old)
{
	const struct op_stack *stacks = view->profile->data->stacks.items;
	const struct op_place *places = view->profile->names->places.items;
	const uint32_t innermost = view->sample->key.stack;

	for (uint32_t at = innermost; at != OP_NONE; at = stacks[at].caller) {
		for (uint32_t place = stacks[at].frame; place != OP_NONE;
		     place = places[place].outer) {
			look_from(view, stacks[at].frame, place);
			OP_TRY(count_place(builder, view, is_old,
					   at == innermost && place == stacks[at].frame));
		}
	}
	return NULL;
}

static struct op_error *add_side(struct builder *builder, bool is_old)
{
	const struct op_breakdown_query *query = builder->query;
	const struct op_profile *profile = is_old ? query->baseline : query->profile;
	uint32_t event = is_old ? query->old_event : query->event;
	op_autofree uint32_t *boots = calloc(profile->data->domains.count + 1, sizeof(*boots));

	OP_TRY_ALLOC(boots);
	OP_TRY(number_boots(builder, profile->data, boots));
	op_vec_each(sample, &profile->data->samples) {
		struct view view = { profile, sample, .boot = boots[sample->key.domain] };
		uint32_t frame = op_sample_frame(profile->data, sample);

		if (sample->key.event != event || sample->key.flags & OP_SAMPLE_ARC)
			continue;
		look_from(&view, frame, frame);
		/* With callees a list of functions chooses rows, whose shares are still of all
		 * samples. */
		if (query->with_callees || is_kept(query, &view))
			add_to(is_old ? &builder->breakdown->old_total : &builder->breakdown->total,
			       sample);
		OP_TRY(query->with_callees ? count_stack(builder, &view, is_old)
					   : count_place(builder, &view, is_old, true));
	}
	return NULL;
}

/* Numbers and names rise, and what is not known comes last. */
static int compare_values(const struct builder *builder, const struct identity *a,
			  const struct identity *b)
{
	const struct op_keys *keys = &builder->query->keys;

	for (size_t i = 0; i < keys->count; i++) {
		uint32_t x = a->values[i], y = b->values[i];

		if (x == y)
			continue;
		if (is_number(keys->list[i]) || !is_known(x) || !is_known(y))
			return OP_COMPARE(x, y);
		return strcmp(string_at(builder, x), string_at(builder, y));
	}
	return 0;
}

static int compare_groups(const void *a, const void *b, void *builder)
{
	const struct identity *x = &((const struct group *)a)->identity;
	const struct identity *y = &((const struct group *)b)->identity;

	return compare_values(builder, x, y) ?: OP_COMPARE(x->boot, y->boot) ?: OP_COMPARE(x->guest, y->guest);
}

/* Whether another boot has a row with the values of @group. The groups are sorted by value. */
static bool has_twin(const struct builder *builder, const struct group *group, bool same_name)
{
	const struct group *first = builder->groups.items, *end = first + builder->groups.count;
	const uint32_t *names = builder->boot_names.items;
	const struct group *twin = group;

	while (twin > first && !compare_values(builder, &twin[-1].identity, &group->identity))
		twin--;
	for (; twin < end && !compare_values(builder, &twin->identity, &group->identity); twin++)
		if (twin != group &&
		    (!same_name || names[twin->identity.boot] == names[group->identity.boot]))
			return true;
	return false;
}

/* Which of its domain's boots in the profile @boot is, counting from 1. */
static unsigned ordinal_of(const struct builder *builder, uint32_t boot)
{
	unsigned ordinal = 0;

	for (uint32_t i = 0; i <= boot; i++)
		ordinal += builder->boot_names.items[i] == builder->boot_names.items[boot];
	return ordinal;
}

/* Appends whose task an id is, where the number alone could be taken for another. */
static void put_whose(struct builder *builder, const struct group *group)
{
	uint32_t boot = group->identity.boot;
	bool needs_domain = !(builder->query->keys.set & OP_BY(DOMAIN)) &&
			    !builder->boots->domains.items[boot].local;
	bool needs_boot = has_twin(builder, group, true);

	/* Sessions of several hosts may be read together. */
	needs_domain |= !needs_boot && has_twin(builder, group, false);
	if (!needs_domain && !needs_boot)
		return;
	op_buffer_printf(&builder->text, " (%s",
			 string_at(builder, builder->boot_names.items[boot]));
	if (needs_boot)
		op_buffer_printf(&builder->text, " boot %u", ordinal_of(builder, boot));
	op_buffer_puts(&builder->text, ")");
}

/* Whether @column is the one to say which guest's @group is, as nothing else tells it apart. */
static bool needs_guest(const struct builder *builder, const struct group *group, size_t column)
{
	const struct identity *identity = &group->identity;
	const enum op_by *keys = builder->query->keys.list;
	const struct group *first = builder->groups.items,
			   *last = first + builder->groups.count - 1;
	size_t first_name = 0;

	if (identity->guest == OP_NONE || identity->boot != OP_NONE)
		return false;
	while (!(op_key_bit(keys[first_name]) & MACHINE_NAMES &&
		 is_known(identity->values[first_name])))
		first_name++;
	return column == first_name &&
	       ((group > first && !compare_values(builder, &group[-1].identity, identity)) ||
		(group < last && !compare_values(builder, &group[1].identity, identity)));
}

static struct op_error *spell_value(struct builder *builder, const struct group *group,
				    size_t column, const char **ret)
{
	enum op_by key = builder->query->keys.list[column];
	uint32_t value = group->identity.values[column];

	if (!is_known(value)) {
		*ret = value == UNSAMPLED_VALUE ? OP_UNSAMPLED : NULL;
		return NULL;
	}
	op_buffer_resize(&builder->text, 0);
	if (is_number(key))
		op_buffer_printf(&builder->text, "%" PRIu32, value);
	else
		op_buffer_puts(&builder->text, string_at(builder, value));
	if (op_key_bit(key) & TASK_IDS)
		put_whose(builder, group);
	else if (needs_guest(builder, group, column))
		op_buffer_printf(&builder->text, " (%s)",
				 string_at(builder, group->identity.guest));
	OP_TRY(op_buffer_check(&builder->text));
	*ret = op_strings_intern(&builder->breakdown->strings, op_buffer_text(&builder->text));
	OP_TRY_ALLOC(*ret);
	return NULL;
}

/* @sum in the unit of a change. An old one is first brought to the new rate. */
static double comparable(const struct op_breakdown *breakdown, struct op_sum sum, bool is_old)
{
	if (op_event_measures_time(breakdown->event))
		return (double)sum.weight;
	return is_old ? round((double)sum.count * breakdown->old_scale) : (double)sum.count;
}

static int compare_rows(const void *a, const void *b, void *arg)
{
	const struct op_breakdown_row *x = a, *y = b;
	const struct op_breakdown *breakdown = arg;

	/* The values lie in one array, in the order of the groups. */
	return OP_COMPARE(fabs(y->change), fabs(x->change))
		       ?: OP_COMPARE(op_breakdown_amount(breakdown, y->inclusive), op_breakdown_amount(breakdown, x->inclusive))
		       ?: OP_COMPARE(op_breakdown_amount(breakdown, y->sum),
				     op_breakdown_amount(breakdown, x->sum))
		       ?: OP_COMPARE(x->values, y->values);
}

static struct op_error *make_rows(struct builder *builder)
{
	struct op_breakdown *breakdown = builder->breakdown;
	size_t nr_columns = builder->query->keys.count;
	const char **values = op_arena_alloc(
		&breakdown->arena, (builder->groups.count * nr_columns + 1) * sizeof(*values));

	OP_TRY_ALLOC(values);
	op_vec_sort_with(&builder->groups, compare_groups, builder);
	op_vec_each(group, &builder->groups) {
		struct op_breakdown_row row = {
			values,		  group->sum,		group->old_sum,
			group->inclusive, group->old_inclusive, 0
		};

		for (size_t i = 0; i < nr_columns; i++)
			OP_TRY(spell_value(builder, group, i, values++));
		if (breakdown->diff)
			row.change = comparable(breakdown, row.inclusive, false) -
				     comparable(breakdown, row.old_inclusive, true);
		OP_TRY_ALLOC(op_vec_push(&breakdown->rows, row));
	}
	op_vec_sort_with(&breakdown->rows, compare_rows, breakdown);
	return NULL;
}

struct op_error *op_breakdown_build(struct op_breakdown *breakdown,
				    const struct op_breakdown_query *query)
{
	op_cleanup(free_builder) struct builder builder = { .breakdown = breakdown,
							    .query = query,
							    .boots = op_slice_new() };

	OP_TRY_ALLOC(builder.boots && op_vec_reserve(&builder.boot_names, 1) &&
		     builder.boot_names.items);
	builder.parts_guests = op_profiles_part_guests(query->profile, query->baseline);
	breakdown->event = &query->profile->data->events.items[query->event];
	breakdown->diff = query->baseline;
	breakdown->old_scale = 1;
	if (query->baseline) {
		uint64_t old_rate = query->baseline->data->events.items[query->old_event].count;

		if (old_rate && breakdown->event->count)
			breakdown->old_scale = (double)old_rate / (double)breakdown->event->count;
		OP_TRY(add_side(&builder, true));
	}
	OP_TRY(add_side(&builder, false));
	return make_rows(&builder);
}

void op_breakdown_free(struct op_breakdown *breakdown)
{
	op_vec_free(&breakdown->rows);
	op_strings_free(&breakdown->strings);
	op_arena_free(&breakdown->arena);
}

bool op_breakdown_reaches(const struct op_breakdown *breakdown, const struct op_breakdown_row *row,
			  double percent)
{
	/* Multiplied out, so that 29 of 100 reach 29 %. */
	if (breakdown->diff)
		return fabs(row->change) * 100 >=
		       percent * fmax(comparable(breakdown, breakdown->total, false),
				      comparable(breakdown, breakdown->old_total, true));
	return (double)op_breakdown_amount(breakdown, row->inclusive) * 100 >=
	       percent * (double)op_breakdown_amount(breakdown, breakdown->total);
}
