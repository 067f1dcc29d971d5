// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/select.h"

#define BIT(tag) (UINT32_C(1) << (tag))

enum verdict {
	NOT_ASKED,
	WANTED,
	UNWANTED
};

static const enum op_tag image_tags[] = { OP_TAG_IMAGE, OP_TAG_LIB_IMAGE, OP_TAG_IMAGE_EXCLUDE,
					  OP_TAG_BARE };

/* @name from the current folder, with links resolved if it exists. To be freed; may be NULL. */
static char *full_path(const char *name)
{
	char *path = realpath(name, NULL);

	if (path || *name == '/')
		return path;

	op_autofree char *here = getcwd(NULL, 0);

	if (!strncmp(name, "./", 2))
		name += 2;
	return here && asprintf(&path, "%s/%s", here[1] ? here : "", name) >= 0 ? path : NULL;
}

/* Adds the paths under which the file @name may have been recorded. */
static struct op_error *add_paths(struct op_selector *selector, struct op_words *patterns,
				  const char *name)
{
	const char *given_root = selector->loading->root;
	op_autofree char *root = given_root ? realpath(given_root, NULL) : NULL;
	op_autofree char *path = full_path(name);

	if (!path)
		return NULL;

	struct op_span below_root = op_span_of(path);

	OP_TRY_ALLOC(op_words_add(patterns, op_arena_strdup(&selector->arena, path)));
	if (root && op_span_eat(&below_root, root) && *below_root.at == '/')
		OP_TRY_ALLOC(
			op_words_add(patterns, op_arena_strdup(&selector->arena, below_root.at)));
	return NULL;
}

struct op_error *op_selector_init(struct op_selector *selector, const struct op_spec *spec,
				  const struct op_loading *loading)
{
	selector->spec = spec;
	selector->loading = loading;
	for (size_t i = 0; i < OP_ARRAY_SIZE(image_tags); i++) {
		struct op_words *patterns = &selector->patterns[image_tags[i]];

		op_vec_each(name, &spec->values[image_tags[i]]) {
			OP_TRY_ALLOC(op_words_add(patterns, *name));
			OP_TRY(add_paths(selector, patterns, *name));
		}
	}
	return NULL;
}

static void leave_slice(struct op_selector *selector)
{
	free(op_steal(selector->image_tags));
	free(op_steal(selector->cgroups));
	free(op_steal(selector->labels));
	op_strings_free(&selector->strings);
}

void op_selector_free(struct op_selector *selector)
{
	leave_slice(selector);
	for (int tag = 0; tag < OP_NR_TAGS; tag++)
		op_vec_free(&selector->patterns[tag]);
	op_arena_free(&selector->arena);
}

static bool asks_for_places(const struct op_selector *selector)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(image_tags); i++)
		if (selector->patterns[image_tags[i]].count)
			return true;
	return selector->loading->exclude_dependent;
}

static uint32_t tags_naming(const struct op_selector *selector, struct op_label label)
{
	uint32_t tags = 0;

	for (size_t i = 0; i < OP_ARRAY_SIZE(image_tags); i++) {
		const struct op_words *patterns = &selector->patterns[image_tags[i]];

		if (op_words_match(patterns, label.full) || op_words_match(patterns, label.brief))
			tags |= BIT(image_tags[i]);
	}
	return tags;
}

struct op_error *op_selector_enter(struct op_selector *selector, const struct op_slice *slice)
{
	leave_slice(selector);
	selector->slice = slice;
	for (size_t i = 0; i < OP_MIN(slice->events.count, OP_ARRAY_SIZE(selector->events)); i++)
		selector->events[i] = op_spec_allows_event(selector->spec, &slice->events.items[i]);
	selector->cgroups = calloc(slice->strings.list.count + 1, sizeof(*selector->cgroups));
	OP_TRY_ALLOC(selector->cgroups);
	if (!asks_for_places(selector))
		return NULL;

	OP_TRY(op_labels_build(slice, selector->loading->labels, &selector->strings,
			       &selector->labels));
	selector->image_tags = calloc(slice->images.count + 1, sizeof(*selector->image_tags));
	OP_TRY_ALLOC(selector->image_tags);
	for (size_t i = 0; i < slice->images.count; i++)
		selector->image_tags[i] = tags_naming(selector, selector->labels[i]);
	return NULL;
}

static bool wants_number(const struct op_spec *spec, enum op_tag tag, uint32_t number)
{
	/* Samples that were not separated this way have no number, and match none. */
	return !spec->values[tag].count ||
	       (number != OP_NONE && op_spec_allows_number(spec, tag, number));
}

static bool wants_domain(const struct op_selector *selector, uint32_t domain)
{
	return domain != OP_NONE &&
	       op_spec_allows_domain(selector->spec, &selector->slice->domains.items[domain]);
}

static bool wants_cgroup(struct op_selector *selector, uint32_t cgroup)
{
	const struct op_words *globs = &selector->spec->values[OP_TAG_CGROUP];

	if (!globs->count || cgroup == OP_NONE)
		return !globs->count;
	if (selector->cgroups[cgroup] == NOT_ASKED) {
		const char *path = op_slice_text(selector->slice, cgroup);
		bool wanted = op_words_match(globs, path) ||
			      (*path == '/' && op_words_match(globs, path + 1));

		selector->cgroups[cgroup] = wanted ? WANTED : UNWANTED;
	}
	return selector->cgroups[cgroup] == WANTED;
}

bool op_selector_wants_context(struct op_selector *selector, const struct op_sample *sample)
{
	const struct op_spec *spec = selector->spec;
	const struct op_sample_key *key = &sample->key;

	if (key->flags & OP_SAMPLE_ARC && selector->loading->depth != OP_WITH_ARCS)
		return false;
	return selector->events[key->event] && wants_number(spec, OP_TAG_CPU, key->cpu) &&
	       wants_number(spec, OP_TAG_TGID, key->tgid) &&
	       wants_number(spec, OP_TAG_TID, key->tid) && wants_cgroup(selector, key->cgroup) &&
	       (wants_domain(selector, key->domain) ||
		(selector->loading->with_service && wants_domain(selector, key->serves)));
}

static bool passes(const struct op_selector *selector, enum op_tag tag, uint32_t named_by)
{
	return !selector->patterns[tag].count || named_by & BIT(tag);
}

bool op_selector_wants_place(const struct op_selector *selector, const struct op_sample *sample)
{
	if (!selector->image_tags)
		return true;

	/* Merging libraries changes the rows, but not what belongs to an application. */
	struct op_grouping grouping = selector->loading->grouping;

	grouping.by_image = false;

	uint32_t image = op_sample_image(selector->slice, sample);
	uint32_t owner = op_owner_of(selector->slice, grouping, &sample->key, image);
	uint32_t of_image = selector->image_tags[image], of_owner = selector->image_tags[owner];

	if (selector->loading->exclude_dependent &&
	    selector->labels[image].full != selector->labels[owner].full)
		return false;
	return passes(selector, OP_TAG_IMAGE, of_owner) &&
	       passes(selector, OP_TAG_LIB_IMAGE, of_image) &&
	       passes(selector, OP_TAG_BARE, of_owner | of_image) &&
	       !((of_owner | of_image) & BIT(OP_TAG_IMAGE_EXCLUDE));
}
