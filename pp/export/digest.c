// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/export/digest.h"

#include <inttypes.h>

#include "pp/profile/unsampled.h"

struct builder {
	struct op_digest *digest;
	/* What makes an image one: the texts of its domain and its label. */
	struct op_pairs image_keys;
	/* What makes a function one: its image and whether it is inlined, and its name. */
	struct op_pairs function_keys;
	struct op_buffer text;
};

/* One side, and where the entries of its tables have gone. */
struct side {
	enum op_side side;
	const struct op_profile *profile;
	const struct op_slice *data;
	uint32_t *titles, *boots; /* by domain; its boot's number is 0 if it has no other */
	uint32_t *images, *functions, *calls, *rows;
};

static void free_builder(struct builder *builder)
{
	op_pairs_free(&builder->image_keys);
	op_pairs_free(&builder->function_keys);
	op_buffer_free(&builder->text);
}

static void free_side(struct side *side)
{
	free(side->titles);
	free(side->boots);
	free(side->images);
	free(side->functions);
	free(side->calls);
	free(side->rows);
}

static uint32_t *new_table(size_t count)
{
	return calloc(count + 1, sizeof(uint32_t));
}

/* Gives OP_NONE for NULL. */
static struct op_error *add_text(struct builder *builder, const char *text, uint32_t *ret)
{
	*ret = text ? op_strings_add(&builder->digest->texts, text, strlen(text)) : OP_NONE;
	OP_TRY_ALLOC(!text || *ret != OP_NONE);
	return NULL;
}

/* The same for what has been written to the builder's buffer, which it empties. */
static struct op_error *add_written(struct builder *builder, uint32_t *ret)
{
	OP_TRY(op_buffer_check(&builder->text));
	OP_TRY(add_text(builder, op_buffer_text(&builder->text), ret));
	op_buffer_resize(&builder->text, 0);
	return NULL;
}

static struct op_error *add_domains(struct builder *builder, struct side *side)
{
	const size_t count = side->data->domains.count;

	OP_TRY_ALLOC((side->titles = new_table(count)) && (side->boots = new_table(count)));
	for (size_t i = 0; i < count; i++) {
		op_put_domain_title(&builder->text, side->data, i);
		OP_TRY(add_written(builder, &side->titles[i]));
	}

	op_autofree uint32_t *boots = new_table(builder->digest->texts.list.count);

	OP_TRY_ALLOC(boots);
	for (size_t i = 0; i < count; i++)
		side->boots[i] = ++boots[side->titles[i]];
	for (size_t i = 0; i < count; i++)
		if (boots[side->titles[i]] == 1)
			side->boots[i] = 0;
	return NULL;
}

static struct op_error *add_image(struct builder *builder, struct side *side, size_t position)
{
	struct op_digest *digest = builder->digest;
	const struct op_image *image = &side->data->images.items[position];
	const struct op_image_origin *origin = &side->profile->names->origins[position];
	struct op_digest_image added = {
		.label = side->profile->labels[position].own,
		.domain = image->domain == OP_NONE ? OP_NONE : side->titles[image->domain],
		.mode = op_image_mode(image),
	};
	/* Two builds that are compared often lie in different folders. */
	const char *place = digest->sides[OP_OLD_SIDE] ? added.label.brief : added.label.full;
	uint32_t label;

	OP_TRY(add_text(builder, place, &label));

	uint32_t id = op_pairs_add(&builder->image_keys,
				   digest->parts_guests ? added.domain : OP_NONE, label);

	OP_TRY_ALLOC(id != OP_NONE &&
		     (id < digest->images.count || op_vec_push(&digest->images, added)));

	struct op_digest_image *known = &digest->images.items[id];

	if (known->domain != added.domain)
		known->domain = OP_NONE;
	if (!known->origins[side->side] || origin->cause)
		known->origins[side->side] = origin;
	side->images[position] = id;
	return NULL;
}

static struct op_error *add_functions(struct builder *builder, struct side *side)
{
	struct op_digest *digest = builder->digest;
	const struct op_names *names = side->profile->names;

	OP_TRY_ALLOC((side->images = new_table(side->data->images.count)) &&
		     (side->functions = new_table(names->functions.count)));
	for (size_t i = 0; i < side->data->images.count; i++)
		OP_TRY(add_image(builder, side, i));
	op_vec_each(function, &names->functions) {
		struct op_digest_function added = { .line = function->line,
						    .image = side->images[function->image],
						    .inlined = function->inlined,
						    .unnamed = !function->name };

		OP_TRY(add_text(builder, function->name ?: function->placeholder, &added.name));
		OP_TRY(add_text(builder, function->file, &added.file));

		uint32_t id = op_pairs_add(&builder->function_keys,
					   4 * added.image + 2 * added.unnamed + added.inlined,
					   added.name);

		OP_TRY_ALLOC(id != OP_NONE && (id < digest->functions.count ||
					       op_vec_push(&digest->functions, added)));
		side->functions[function - names->functions.items] = id;
	}
	return NULL;
}

/* The call of the function at @place, below those that it is inlined into. OP_NONE on failure. */
static uint32_t add_call(struct op_digest *digest, const struct side *side, uint32_t caller,
			 uint32_t place)
{
	const struct op_place *found = &side->profile->names->places.items[place];

	if (found->outer != OP_NONE) {
		caller = add_call(digest, side, caller, found->outer);
		if (caller == OP_NONE)
			return OP_NONE;
	}
	return op_pairs_add(&digest->calls, caller, side->functions[found->function]);
}

static struct op_error *add_calls(struct op_digest *digest, struct side *side)
{
	OP_TRY_ALLOC(side->calls = new_table(side->data->stacks.count));
	for (size_t i = 0; i < side->data->stacks.count; i++) {
		const struct op_stack *stack = &side->data->stacks.items[i];
		uint32_t caller = stack->caller == OP_NONE ? OP_NONE : side->calls[stack->caller];

		side->calls[i] = add_call(digest, side, caller, stack->frame);
		OP_TRY_ALLOC(side->calls[i] != OP_NONE);
	}
	return NULL;
}

static uint32_t marks_of(const struct op_slice *data, const struct op_sample *sample)
{
	const uint8_t flags = sample->key.flags;
	const uint32_t estimate =
		flags & OP_SAMPLE_TRUE_FRAME ? OP_CONTEXT_ESTIMATED_PROCESS : OP_CONTEXT_ESTIMATED;

	return (flags & OP_SAMPLE_TRUNCATED ? OP_CONTEXT_TRUNCATED : 0) |
	       (flags & OP_SAMPLE_ESTIMATED ? estimate : 0) |
	       (op_sample_is_unsampled(data, sample) ? OP_CONTEXT_UNSAMPLED : 0) |
	       (op_sample_is_untimed(data, sample) ? OP_CONTEXT_UNTIMED : 0);
}

static struct op_error *add_number(struct builder *builder, const struct side *side,
				   const struct op_sample_key *sample, enum op_by key,
				   uint32_t *ret)
{
	const uint32_t number = op_key_number(sample, key), boot = side->boots[sample->domain];

	*ret = OP_NONE;
	if (number == OP_NONE)
		return NULL;
	op_buffer_printf(&builder->text, "%" PRIu32, number);
	/* A task's id means something only within one boot. */
	if (boot && key != OP_BY_CPU)
		op_buffer_printf(&builder->text, " (boot %" PRIu32 ")", boot);
	return add_written(builder, ret);
}

static struct op_error *add_value(struct builder *builder, const struct side *side,
				  const struct op_sample_key *sample, enum op_by key, uint32_t *ret)
{
	if (op_key_bit(key) & OP_BY_NUMBERS)
		return add_number(builder, side, sample, key, ret);

	const char *text =
		op_key_bit(key) & OP_BY_STACK ? NULL : op_key_text(side->data, sample, key);

	return add_text(builder, text && key == OP_BY_PROCESS ? op_process_name(text) : text, ret);
}

static struct op_error *add_rows(struct builder *builder, struct side *side)
{
	struct op_digest *digest = builder->digest;

	OP_TRY_ALLOC(side->rows = new_table(side->data->samples.count));
	op_vec_each(sample, &side->data->samples) {
		const struct op_sample_key *key = &sample->key;
		uint32_t *row = &side->rows[sample - side->data->samples.items];
		struct op_context context = {
			.side = side->side,
			.event = digest->events[side->side].column[key->event],
			.marks = marks_of(side->data, sample),
			.values[OP_BY_DOMAIN] = side->titles[key->domain],
		};

		*row = OP_NONE;
		if (!op_sample_is_counted(sample))
			continue;
		for (enum op_by by = 0; by < OP_NR_KEYS; by++)
			if (by != OP_BY_DOMAIN)
				OP_TRY(add_value(builder, side, key, by, &context.values[by]));

		uint32_t id = op_digest_context(digest, &context);

		OP_TRY_ALLOC(id != OP_NONE);
		*row = op_pairs_add(&digest->rows, side->calls[key->stack], id);
		OP_TRY_ALLOC(*row != OP_NONE);
	}
	return NULL;
}

static struct op_error *add_side(struct builder *builder, enum op_side which)
{
	struct op_digest *digest = builder->digest;
	const struct op_profile *profile = digest->sides[which];
	op_cleanup(free_side) struct side side = { which, profile, .data = profile->data };

	digest->events[which] = op_walk_events(profile);
	digest->step = OP_MAX(digest->step, profile->step);
	OP_TRY(add_domains(builder, &side));
	OP_TRY(add_functions(builder, &side));
	OP_TRY(add_calls(digest, &side));
	OP_TRY(add_rows(builder, &side));
	op_vec_each(tick, &side.data->ticks) {
		struct op_tick moved = *tick;

		moved.sample = side.rows[tick->sample];
		OP_TRY_ALLOC(moved.sample == OP_NONE || op_vec_push(&digest->ticks, moved));
	}
	return NULL;
}

struct op_error *op_digest_build(struct op_digest *digest, const struct op_export *export)
{
	op_cleanup(free_builder) struct builder builder = { .digest = digest };
	const struct op_digest_function folded = { OP_FOLDED, .file = OP_NONE, .image = OP_NONE };

	digest->sides[OP_NEW_SIDE] = export->profile;
	digest->sides[OP_OLD_SIDE] = export->baseline;
	digest->parts_guests = op_profiles_part_guests(export->profile, export->baseline);
	digest->step = 1;
	OP_TRY_ALLOC(op_strings_intern(&digest->texts, OP_FOLDED_TEXT) &&
		     op_pairs_add(&builder.function_keys, OP_NONE, OP_NONE) == OP_FOLDED &&
		     op_vec_push(&digest->functions, folded));
	for (enum op_side side = 0; side < OP_NR_SIDES && digest->sides[side]; side++)
		OP_TRY(add_side(&builder, side));
	digest->ticks.count =
		op_ticks_round(digest->ticks.items, digest->ticks.count, digest->step);
	return NULL;
}

void op_digest_free(struct op_digest *digest)
{
	op_strings_free(&digest->texts);
	op_vec_free(&digest->images);
	op_vec_free(&digest->functions);
	op_vec_free(&digest->contexts);
	op_index_free(&digest->context_index);
	op_pairs_free(&digest->calls);
	op_pairs_free(&digest->rows);
	op_vec_free(&digest->ticks);
}

uint32_t op_digest_context(struct op_digest *digest, const struct op_context *context)
{
	uint64_t hash = op_hash_bytes(0, context, sizeof(*context));
	size_t next = digest->contexts.count;

	if (!op_vec_reserve(&digest->contexts, next + 1) || !digest->contexts.items)
		return OP_NONE;
	op_index_each(id, &digest->context_index, hash)
		if (!memcmp(&digest->contexts.items[id], context, sizeof(*context)))
			return id;
	if (!op_index_add(&digest->context_index, hash, next))
		return OP_NONE;
	digest->contexts.items[digest->contexts.count++] = *context;
	return next;
}

static void use(uint32_t *numbers, uint32_t position)
{
	if (position != OP_NONE)
		numbers[position] = 1;
}

static void use_function(const struct op_digest *digest, struct op_digest_numbers *numbers,
			 uint32_t position)
{
	const struct op_digest_function *function = &digest->functions.items[position];

	use(numbers->functions, position);
	use(numbers->images, function->image);
	use(numbers->texts, function->name);
	use(numbers->texts, function->file);
}

static size_t count_off(uint32_t *numbers, size_t count)
{
	uint32_t used = 0;

	for (size_t i = 0; i < count; i++)
		if (numbers[i])
			numbers[i] = ++used;
	return used;
}

struct op_error *op_digest_number(const struct op_digest *digest, const struct op_pairs *rows,
				  struct op_digest_numbers *numbers)
{
	const struct op_pair *calls = digest->calls.list.items;

	OP_TRY_ALLOC((numbers->calls = new_table(digest->calls.list.count)) &&
		     (numbers->functions = new_table(digest->functions.count)) &&
		     (numbers->images = new_table(digest->images.count)) &&
		     (numbers->contexts = new_table(digest->contexts.count)) &&
		     (numbers->texts = new_table(digest->texts.list.count)));
	use_function(digest, numbers, OP_FOLDED);
	op_vec_each(row, &rows->list) {
		for (uint32_t at = row->first; at != OP_NONE && !numbers->calls[at];
		     at = calls[at].first) {
			use(numbers->calls, at);
			use_function(digest, numbers, calls[at].second);
		}
		use(numbers->contexts, row->second);
		for (enum op_by key = 0; key < OP_NR_KEYS; key++)
			use(numbers->texts, digest->contexts.items[row->second].values[key]);
	}
	numbers->nr_calls = count_off(numbers->calls, digest->calls.list.count);
	numbers->nr_functions = count_off(numbers->functions, digest->functions.count);
	count_off(numbers->images, digest->images.count);
	numbers->nr_contexts = count_off(numbers->contexts, digest->contexts.count);
	count_off(numbers->texts, digest->texts.list.count);
	return NULL;
}

void op_digest_numbers_free(struct op_digest_numbers *numbers)
{
	free(numbers->calls);
	free(numbers->functions);
	free(numbers->images);
	free(numbers->contexts);
	free(numbers->texts);
}
