// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/select.h"

#define BIT(tag) (UINT32_C(1) << (tag))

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
	selector->keys = op_spec_keys(spec);
	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		selector->values[key] = &spec->values[op_tag_of(key)];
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
	free(op_steal(selector->frames));
	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		op_map_free(&selector->verdicts[key]);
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

/* Other events would add columns that scripts do not expect, unless they or their labels are named.
 */
static void choose_events(struct op_selector *selector)
{
	const struct op_slice *slice = selector->slice;
	bool has_cpu_event = false;
	bool asks_for_others = selector->loading->with_all_events ||
			       selector->spec->values[OP_TAG_EVENT].count ||
			       (selector->keys | selector->loading->keys) & OP_BY_LABELS;

	op_vec_each(event, &slice->events)
		has_cpu_event |= op_event_is_sampled(event);
	for (size_t i = 0; i < OP_MIN(slice->events.count, OP_ARRAY_SIZE(selector->events)); i++) {
		const struct op_event *event = &slice->events.items[i];

		selector->passed_over[i] =
			has_cpu_event && !asks_for_others && !op_event_is_sampled(event);
		selector->events[i] =
			!selector->passed_over[i] && op_spec_allows_event(selector->spec, event);
	}
}

static struct op_error *tag_images(struct op_selector *selector)
{
	const struct op_slice *slice = selector->slice;
	op_autofree struct op_image_labels *classic = NULL;

	OP_TRY(op_labels_build(slice, selector->loading->labels, &selector->strings,
			       &selector->labels));
	if (selector->loading->also_classic_labels)
		OP_TRY(op_labels_build(slice, OP_LABELS_CLASSIC, &selector->strings, &classic));
	selector->image_tags = calloc(slice->images.count + 1, sizeof(*selector->image_tags));
	OP_TRY_ALLOC(selector->image_tags);
	for (size_t i = 0; i < slice->images.count; i++) {
		const struct op_image *image = &slice->images.items[i];
		const struct op_image_labels *labels = &selector->labels[i];
		struct op_image_tags *tags = &selector->image_tags[i];

		tags->row = tags_naming(selector, labels->row);
		if (classic && classic[i].row.full != labels->row.full)
			tags->row |= tags_naming(selector, classic[i].row);
		tags->own = tags->row;
		if (op_image_is_inside_guest(slice, image))
			tags->own = tags_naming(selector, labels->own) |
				    tags_naming(selector,
						(struct op_label){ image->path, image->path });
	}
	return NULL;
}

struct op_error *op_selector_enter(struct op_selector *selector, const struct op_slice *slice)
{
	const struct op_loading *loading = selector->loading;

	leave_slice(selector);
	selector->slice = slice;
	selector->recorded_keys = op_keys_recorded(slice, selector->keys | loading->keys);
	choose_events(selector);
	if (loading->functions)
		OP_TRY(op_function_filter_apply(loading->functions, slice, &selector->frames));
	return asks_for_places(selector) ? tag_images(selector) : NULL;
}

uint32_t op_selector_lacks(const struct op_selector *selector)
{
	const struct op_words *const *values = selector->values;
	uint32_t asked = 0;

	if (values[OP_BY_PID]->count || selector->spec->values[OP_TAG_TGID].count)
		asked |= OP_BY(PID);
	if (values[OP_BY_THREAD]->count && !op_words_have(values[OP_BY_THREAD], OP_UNKNOWN_VALUE))
		asked |= OP_BY(THREAD);
	if (values[OP_BY_TID]->count)
		asked |= OP_BY(TID);
	if (values[OP_BY_CPU]->count)
		asked |= OP_BY(CPU);
	return asked & ~op_keys_recorded(selector->slice, asked);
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

static bool matches(const struct op_words *globs, enum op_by key, const char *text)
{
	if (key == OP_BY_PROCESS && op_words_match(globs, op_process_name(text)))
		return true;
	if (key == OP_BY_CGROUP && *text == '/' && op_words_match(globs, text + 1))
		return true;
	return op_words_match(globs, text);
}

static bool wants_text(struct op_selector *selector, enum op_by key, const char *text)
{
	const struct op_words *globs = selector->values[key];

	/* No glob matches what is not known. */
	if (!text)
		return op_words_have(globs, OP_UNKNOWN_VALUE);

	/* A verdict is the text itself for yes, and any other pointer for no. */
	const void *verdict = op_map_get(&selector->verdicts[key], (uintptr_t)text);

	if (!verdict) {
		verdict = matches(globs, key, text) ? text : (const void *)selector;
		/* Without the memory it is just worked out again. */
		if (!op_map_put(&selector->verdicts[key], (uintptr_t)text, (void *)verdict))
			op_map_free(&selector->verdicts[key]);
	}
	return verdict == text;
}

static bool wants_texts(struct op_selector *selector, const struct op_sample_key *sample,
			uint32_t keys)
{
	for (keys &= selector->keys; keys; keys &= keys - 1) {
		enum op_by key = op_first_key(keys);
		bool is_recorded = selector->recorded_keys & op_key_bit(key);

		if (!wants_text(selector, key,
				is_recorded ? op_key_text(selector->slice, sample, key) : NULL))
			return false;
	}
	return true;
}

bool op_selector_wants_context(struct op_selector *selector, const struct op_sample *sample)
{
	const struct op_sample_key *key = &sample->key;

	if (key->flags & OP_SAMPLE_ARC && selector->loading->depth != OP_WITH_ARCS)
		return false;
	return selector->events[key->event] && wants_number(selector->spec, OP_TAG_CPU, key->cpu) &&
	       wants_texts(selector, key, OP_BY(MODE) | OP_BY_LABELS) &&
	       (wants_domain(selector, key->domain) ||
		(selector->loading->with_service && wants_domain(selector, key->serves)));
}

bool op_selector_wants_task(struct op_selector *selector, const struct op_sample *sample)
{
	const struct op_spec *spec = selector->spec;
	const struct op_sample_key *key = &sample->key;

	if (selector->values[OP_BY_CGROUP]->count &&
	    !wants_text(selector, OP_BY_CGROUP, op_key_text(selector->slice, key, OP_BY_CGROUP)))
		return false;
	return wants_number(spec, OP_TAG_TGID, key->tgid) &&
	       wants_number(spec, OP_TAG_TID, key->tid) &&
	       wants_number(spec, OP_TAG_PID, op_key_number(key, OP_BY_PID)) &&
	       wants_texts(selector, key, OP_BY(PROCESS) | OP_BY(THREAD));
}

static bool passes(const struct op_selector *selector, enum op_tag tag, uint32_t named_by)
{
	return !selector->patterns[tag].count || named_by & BIT(tag);
}

bool op_selector_wants_place(const struct op_selector *selector, const struct op_sample *sample)
{
	if (selector->frames && !selector->frames[op_sample_frame(selector->slice, sample)])
		return false;
	if (!selector->image_tags)
		return true;

	/* Merging libraries changes the rows, but not what belongs to an application. */
	struct op_grouping grouping = selector->loading->grouping;

	grouping.by_image = false;

	uint32_t image = op_sample_image(selector->slice, sample);
	uint32_t owner = op_owner_of(selector->slice, grouping, &sample->key, image);
	const struct op_image_tags *tags = selector->image_tags;
	uint32_t of_image = tags[image].row | tags[image].own, of_owner = tags[owner].own;

	/* A guest's code answers to its program, but is filed under its own row. */
	if (op_is_guest(selector->slice, sample->key.domain))
		of_owner |= tags[image].row;
	else if (selector->loading->exclude_dependent &&
		 selector->labels[image].row.full != selector->labels[owner].row.full)
		return false;
	return passes(selector, OP_TAG_IMAGE, of_owner) &&
	       passes(selector, OP_TAG_LIB_IMAGE, of_image) &&
	       passes(selector, OP_TAG_BARE, of_owner | of_image) &&
	       !((of_owner | of_image) & BIT(OP_TAG_IMAGE_EXCLUDE));
}

bool op_selector_narrows_domains(const struct op_selector *selector)
{
	const struct op_words *values = selector->spec->values;

	for (enum op_tag tag = OP_TAG_IMAGE; tag < OP_NR_TAGS; tag++)
		if (values[tag].count && tag != OP_TAG_EVENT && tag != OP_TAG_COUNT &&
		    tag != OP_TAG_UNIT_MASK && tag != OP_TAG_DOMAIN && tag != OP_TAG_TIME)
			return true;
	return selector->loading->exclude_dependent;
}
