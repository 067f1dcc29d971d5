// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/profile.h"

void op_profile_free(struct op_profile *profile)
{
	if (!profile)
		return;
	op_names_free(profile->names);
	op_slice_free(profile->data);
	op_vec_free(&profile->timeline);
	op_vec_free(&profile->recorded);
	op_vec_free(&profile->clock_checks);
	op_vec_free(&profile->traced);
	op_vec_free(&profile->folders);
	op_vec_free(&profile->passed_over);
	op_strings_free(&profile->strings);
	free(profile->labels);
	free(profile->coverage);
	free(profile->representative);
	free(profile);
}

/* The first function that @index has which is the same as @function, or OP_NONE. */
static uint32_t find_same(const struct op_profile *profile, const struct op_names *names,
			  const struct op_index *index, uint64_t hash,
			  const struct op_function *function)
{
	const struct op_image_labels *labels = &profile->labels[function->image];

	op_index_each(id, index, hash) {
		const struct op_function *known = &names->functions.items[id];
		const struct op_image_labels *its = &profile->labels[known->image];

		if (its->row.full == labels->row.full && its->own.full == labels->own.full &&
		    known->inlined == function->inlined && !known->name == !function->name &&
		    known->address == function->address &&
		    !strcmp(op_function_label(known), op_function_label(function)))
			return id;
	}
	return OP_NONE;
}

static struct op_error *choose_representatives(const struct op_profile *profile,
					       const struct op_names *names, uint32_t **ret)
{
	op_autofree uint32_t *chosen = calloc(names->functions.count + 1, sizeof(*chosen));
	op_cleanup(op_index_free) struct op_index index = { 0 };

	OP_TRY_ALLOC(chosen);
	for (size_t i = 0; i < names->functions.count; i++) {
		const struct op_function *function = &names->functions.items[i];
		uint64_t hash = op_hash_string((uintptr_t)profile->labels[function->image].own.full,
					       op_function_label(function));

		chosen[i] = find_same(profile, names, &index, hash, function);
		if (chosen[i] == OP_NONE) {
			chosen[i] = i;
			OP_TRY_ALLOC(op_index_add(&index, hash, i));
		}
	}
	*ret = op_steal(chosen);
	return NULL;
}

struct op_error *op_profile_name(struct op_profile *profile, const struct op_naming *naming,
				 const struct op_notifier *notifier)
{
	op_cleanup(op_names_freep) struct op_names *names = NULL;
	struct op_naming whole = *naming;
	uint32_t *representative = NULL;

	if (profile->archive)
		whole.archive = profile->archive;
	if (profile->folders.count)
		whole.profile_folders = profile->folders.items;
	OP_TRY(op_names_build(profile->data, &whole, notifier, &names));
	OP_TRY(choose_representatives(profile, names, &representative));
	op_names_free(profile->names);
	free(profile->representative);
	profile->names = op_steal(names);
	profile->representative = representative;
	return NULL;
}

struct op_label op_profile_application(const struct op_profile *profile,
				       const struct op_sample *sample)
{
	const char *thread = op_slice_text(profile->data, sample->key.comm);

	if (sample->key.application != OP_NONE)
		return profile->labels[sample->key.application].own;
	if (*thread)
		return (struct op_label){ thread, thread };

	uint32_t frame = op_traced_own_frame(profile->data, sample);

	return frame == OP_NONE ? (struct op_label){ OP_NO_ADDRESS, OP_NO_ADDRESS }
				: profile->labels[profile->data->frames.items[frame].image].row;
}

/* Whoever asks for the functions called "sort*" does not mean all that is unnamed in sort. */
static bool matches_placeholder(const struct op_words *globs, const char *placeholder)
{
	op_vec_each(glob, globs)
		if ((strchr(*glob, '+') || strstr(*glob, "0x")) &&
		    op_words_match(&(struct op_words){ .items = glob, .count = 1 }, placeholder))
			return true;
	return false;
}

bool op_function_answers_to(const struct op_function *function, const struct op_words *globs)
{
	op_folded_each(folded, function)
		if (op_words_match(globs, folded->name) || op_words_match(globs, folded->raw_name))
			return true;
	return op_words_match(globs, function->name ?: OP_NO_SYMBOLS) ||
	       (function->raw_name && op_words_match(globs, function->raw_name)) ||
	       (function->placeholder && matches_placeholder(globs, function->placeholder));
}

bool op_profile_has_stacks(const struct op_profile *profile)
{
	op_vec_each(stack, &profile->data->stacks)
		if (stack->caller != OP_NONE)
			return true;
	return false;
}

static bool has_several_domains(const struct op_slice *data)
{
	op_vec_each(sample, &data->samples)
		if (strcmp(data->domains.items[sample->key.domain].name,
			   data->domains.items[data->samples.items[0].key.domain].name) != 0)
			return true;
	return false;
}

bool op_profiles_part_guests(const struct op_profile *profile, const struct op_profile *baseline)
{
	return has_several_domains(profile->data) ||
	       (baseline && has_several_domains(baseline->data));
}
