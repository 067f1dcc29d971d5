// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/counterparts.h"

#include <inttypes.h>

#include "pp/profile/plain_names.h"

enum {
	ON_OLD = 1,
	ON_NEW = 2,
	ON_BOTH = ON_OLD | ON_NEW,
	DIFFERS = 4, /* of a plain name: one of its full names is on one side alone */
};

/* A name in a profile. */
struct use {
	const char **name;
	const char **brief; /* of a label; else NULL */
	struct op_strings *home;
	uint32_t full, plain; /* in the matcher's pools */
	uint8_t side;
	bool is_generated;
	bool is_matched; /* the other side has its plain name, or it has been paired since */
};

struct matcher {
	OP_VEC(struct use) uses;
	struct op_strings fulls, plains;
	struct op_buffer plain; /* of the name in hand */
};

static void free_matcher(struct matcher *matcher)
{
	op_vec_free(&matcher->uses);
	op_strings_free(&matcher->fulls);
	op_strings_free(&matcher->plains);
	op_buffer_free(&matcher->plain);
}

/* Takes its plain name from the matcher's buffer. */
static struct op_error *add_use(struct matcher *matcher, struct use use)
{
	use.full = op_strings_add(&matcher->fulls, *use.name, strlen(*use.name));
	use.plain = op_strings_add(&matcher->plains, op_buffer_text(&matcher->plain),
				   matcher->plain.size);
	op_buffer_resize(&matcher->plain, 0);
	OP_TRY_ALLOC(use.full != OP_NONE && use.plain != OP_NONE &&
		     op_vec_push(&matcher->uses, use));
	return op_buffer_check(&matcher->plain);
}

static struct op_error *rename_use(struct use *use, const char *name)
{
	*use->name = op_strings_intern(use->home, name);
	OP_TRY_ALLOC(*use->name);
	if (use->brief)
		*use->brief = *use->name;
	return NULL;
}

/* All that have one plain name are one thing. They take that name if the sides differ in any. */
static struct op_error *rename_unmatched(const struct matcher *matcher)
{
	op_autofree uint8_t *fulls = calloc(matcher->fulls.list.count + 1, sizeof(*fulls));
	op_autofree uint8_t *plains = calloc(matcher->plains.list.count + 1, sizeof(*plains));

	OP_TRY_ALLOC(fulls && plains);
	op_vec_each(use, &matcher->uses)
		fulls[use->full] |= use->side;
	op_vec_each(use, &matcher->uses)
		plains[use->plain] |= use->side | (fulls[use->full] == ON_BOTH ? 0 : DIFFERS);
	op_vec_each(use, &matcher->uses) {
		use->is_matched = (plains[use->plain] & ON_BOTH) == ON_BOTH;
		if (plains[use->plain] == (ON_BOTH | DIFFERS))
			OP_TRY(rename_use(use, matcher->plains.list.items[use->plain]));
	}
	return NULL;
}

static struct op_error *add_label(struct matcher *matcher, struct op_profile *profile, uint8_t side,
				  struct op_label *label)
{
	const char *range = strstr(label->brief, " (tgid:");

	op_buffer_put(&matcher->plain, label->brief,
		      range ? (size_t)(range - label->brief) : strlen(label->brief));
	return add_use(matcher, (struct use){ &label->full, &label->brief, &profile->strings,
					      .side = side });
}

static struct op_error *add_images(struct matcher *matcher, struct op_profile *profile,
				   uint8_t side)
{
	for (size_t i = 0; i < profile->data->images.count; i++) {
		const struct op_image *image = &profile->data->images.items[i];

		/* A guest's file goes by its base name already, and its full label says whose it
		 * is. */
		if (op_image_is_inside_guest(profile->data, image) && image->kind != OP_IMAGE_ANON)
			continue;
		OP_TRY(add_label(matcher, profile, side, &profile->labels[i].own));
		OP_TRY(add_label(matcher, profile, side, &profile->labels[i].row));
	}
	return NULL;
}

struct op_error *op_match_images(struct op_profile *old, struct op_profile *new)
{
	op_cleanup(free_matcher) struct matcher matcher = { 0 };

	OP_TRY(add_images(&matcher, old, ON_OLD));
	OP_TRY(add_images(&matcher, new, ON_NEW));
	return rename_unmatched(&matcher);
}

static struct op_error *add_functions(struct matcher *matcher, struct op_profile *profile,
				      uint8_t side, op_function_test *stays, const void *arg)
{
	op_vec_each(function, &profile->names->functions) {
		bool is_generated =
			profile->data->images.items[function->image].kind == OP_IMAGE_ANON;

		if (!function->name || stays(arg, function))
			continue;
		if (is_generated)
			op_put_plain_jit_name(&matcher->plain, function->name,
					      (struct op_plainness){ .position = true });
		else
			op_buffer_puts(&matcher->plain, function->name);
		OP_TRY(add_use(matcher,
			       (struct use){ &function->name, .home = &profile->strings,
					     .side = side, .is_generated = is_generated }));
	}
	return NULL;
}

/* The unmatched functions that would have one still plainer name, by their plain names. */
struct pair {
	uint32_t old, new; /* OP_NONE for none */
	bool is_ambiguous;
};

static void join(struct pair *pair, const struct use *use)
{
	uint32_t *member = use->side == ON_OLD ? &pair->old : &pair->new;

	pair->is_ambiguous |= use->is_matched || (*member != OP_NONE && *member != use->plain);
	*member = use->plain;
}

/* Renames the functions that are alone, on each side, in having a name when it is made that plain.
 */
static struct op_error *pair_up(struct matcher *matcher, struct op_plainness keep)
{
	op_cleanup(op_strings_free) struct op_strings names = { 0 };
	op_autofree uint32_t *name_of = calloc(matcher->uses.count + 1, sizeof(*name_of));
	op_autofree struct pair *pairs = calloc(matcher->uses.count + 1, sizeof(*pairs));
	struct op_buffer *text = &matcher->plain;

	OP_TRY_ALLOC(name_of && pairs);
	for (size_t i = 0; i < matcher->uses.count; i++) {
		const struct use *use = &matcher->uses.items[i];

		pairs[i] = (struct pair){ OP_NONE, OP_NONE, false };
		op_buffer_resize(text, 0);
		/* One that is matched only keeps others from taking its name. */
		if (use->is_matched)
			op_buffer_puts(text, *use->name);
		else if (use->is_generated)
			op_put_plain_jit_name(text, *use->name, keep);
		else
			op_put_plain_compiled_name(text, *use->name);
		name_of[i] = op_strings_add(&names, op_buffer_text(text), text->size);
		OP_TRY_ALLOC(name_of[i] != OP_NONE && !text->failed);
		join(&pairs[name_of[i]], use);
	}
	for (size_t i = 0; i < matcher->uses.count; i++) {
		const struct pair *pair = &pairs[name_of[i]];

		if (pair->is_ambiguous || pair->old == OP_NONE || pair->new == OP_NONE)
			continue;
		matcher->uses.items[i].is_matched = true;
		OP_TRY(rename_use(&matcher->uses.items[i], names.list.items[name_of[i]]));
	}
	return NULL;
}

struct op_error *op_match_functions(struct op_profile *old, struct op_profile *new,
				    op_function_test *stays, const void *arg)
{
	/* Many scripts are called index.js, and many functions in one script alike. */
	static const struct op_plainness attempts[] = { { 1, false }, { 2, false }, { 3, false },
							{ 0, false }, { 1, true },  { 2, true } };
	op_cleanup(free_matcher) struct matcher matcher = { 0 };

	OP_TRY(add_functions(&matcher, old, ON_OLD, stays, arg));
	OP_TRY(add_functions(&matcher, new, ON_NEW, stays, arg));
	OP_TRY(rename_unmatched(&matcher));
	for (size_t i = 0; i < OP_ARRAY_SIZE(attempts); i++)
		OP_TRY(pair_up(&matcher, attempts[i]));
	return NULL;
}

/* The file's name and build, as one text. */
static void put_build(struct op_buffer *out, const struct op_image *image)
{
	const struct op_identity *id = &image->identity;

	op_buffer_resize(out, 0);
	op_buffer_printf(out, "%s/%s/%" PRIu64 "/%" PRIu64, op_placeholder_stem(image),
			 op_build_id_text(&id->build_id).hex, id->size,
			 id->build_id.size ? 0 : id->mtime_ns);
}

/* Sets *@ret_image to the stem of a placeholder that was dropped, if any was. */
static struct op_error *drop_placeholders(struct op_profile *profile,
					  const struct op_profile *other, const char **ret_image)
{
	op_cleanup(op_strings_free) struct op_strings builds = { 0 };
	op_autobuffer struct op_buffer build = { 0 };

	for (size_t i = 0; i < other->data->images.count; i++) {
		if (!other->names->origins[i].file.path)
			continue;
		put_build(&build, &other->data->images.items[i]);
		OP_TRY_ALLOC(op_strings_intern(&builds, op_buffer_text(&build)));
	}

	const size_t nr_of_other = builds.list.count;

	op_vec_each(function, &profile->names->functions) {
		const struct op_image *image = &profile->data->images.items[function->image];

		if (!function->placeholder)
			continue;
		put_build(&build, image);

		uint32_t id = op_strings_add(&builds, op_buffer_text(&build), build.size);

		OP_TRY_ALLOC(id != OP_NONE);
		if (id >= nr_of_other) {
			function->placeholder = NULL;
			*ret_image = op_placeholder_stem(image);
		}
	}
	return op_buffer_check(&build);
}

struct op_error *op_match_placeholders(struct op_profile *old, struct op_profile *new,
				       const struct op_notifier *notifier)
{
	const char *image = NULL;

	OP_TRY(drop_placeholders(old, new, &image));
	OP_TRY(drop_placeholders(new, old, &image));
	if (image)
		op_notify(notifier, OP_NOTICE,
			  "unnamed code is compared by function only where both sides ran the same "
			  "build, so that of %s is compared as a whole",
			  image);
	return NULL;
}
