// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/no_match.h"

#include <limits.h>
#include <stdarg.h>

#include "libutil/suggest.h"
#include "pp/profile/select.h"

/* The keys whose tags take globs on a text. */
#define TEXT_KEYS (OP_BY(PROCESS) | OP_BY(THREAD) | OP_BY(CGROUP) | OP_BY(MODE) | OP_BY_LABELS)

struct inquiry {
	const struct op_spec *spec;
	struct op_loading loading;
	const struct op_naming *naming;
	struct op_profile *whole; /* of the same sessions and times */
	struct op_strings *hints;
	struct op_error *err;
};

static void free_inquiry(struct inquiry *inquiry)
{
	op_profile_free(inquiry->whole);
	op_error_free(inquiry->err);
}

/* Tells whether @err is none. The first one is kept. */
static bool succeeds(struct inquiry *inquiry, struct op_error *err)
{
	if (inquiry->err)
		op_error_free(err);
	else
		inquiry->err = err;
	return !inquiry->err;
}

op_printf_like(2) static void hint(struct inquiry *inquiry, const char *format, ...)
{
	op_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	if (!text || !op_strings_intern(inquiry->hints, text))
		succeeds(inquiry, op_error_no_memory());
}

static bool selects_any(const struct op_slice *data, struct op_selector *selector)
{
	op_vec_each(sample, &data->samples)
		if (op_selector_wants_context(selector, sample) &&
		    op_selector_wants_task(selector, sample) &&
		    op_selector_wants_place(selector, sample))
			return true;
	return false;
}

/* Whether @values would select something as the only tag, @tag. */
static bool matches_as(struct inquiry *inquiry, enum op_tag tag, struct op_words values)
{
	op_cleanup(op_selector_free) struct op_selector selector = { 0 };
	struct op_spec alone = { 0 };

	alone.values[tag] = values;
	return succeeds(inquiry, op_selector_init(&selector, &alone, &inquiry->loading)) &&
	       succeeds(inquiry, op_selector_enter(&selector, inquiry->whole->data)) &&
	       selects_any(inquiry->whole->data, &selector);
}

static bool word_matches_as(struct inquiry *inquiry, enum op_tag tag, const char *word)
{
	return matches_as(inquiry, tag, (struct op_words){ &word, 1, 1 });
}

/* A near spelling goes before a name that only has the typed text in it. */
static void offer(struct op_suggestion *suggestion, const char *name)
{
	op_suggestion_offer(suggestion, name);
	if (!suggestion->best && strcasestr(name, suggestion->typed)) {
		suggestion->best = name;
		suggestion->distance = UINT_MAX;
	}
}

static const struct op_names *names_of(struct inquiry *inquiry)
{
	if (!inquiry->whole->names)
		succeeds(inquiry, op_profile_name(inquiry->whole, inquiry->naming, NULL));
	return inquiry->whole->names;
}

static bool is_function(struct inquiry *inquiry, struct op_words globs)
{
	const struct op_names *names = names_of(inquiry);

	for (size_t i = 0; names && i < names->functions.count; i++)
		if (op_function_answers_to(&names->functions.items[i], &globs))
			return true;
	return false;
}

/* The value of @key that @word is most likely meant to be, or NULL. */
static const char *nearest_value(struct inquiry *inquiry, enum op_by key, const char *word)
{
	const struct op_profile *whole = inquiry->whole;
	const struct op_names *names = key == OP_BY_FUNCTION ? names_of(inquiry) : NULL;
	op_cleanup(op_map_free) struct op_map seen = { 0 };
	struct op_suggestion suggestion = { .typed = word };

	for (size_t i = 0; names && i < names->functions.count; i++)
		offer(&suggestion, op_function_label(&names->functions.items[i]));
	for (size_t i = 0; key == OP_BY_IMAGE && i < whole->data->images.count; i++)
		offer(&suggestion, whole->labels[i].own.brief);
	for (size_t i = 0; op_key_bit(key) & TEXT_KEYS && i < whole->data->samples.count; i++) {
		const char *text =
			op_key_text(whole->data, &whole->data->samples.items[i].key, key);
		size_t nr_seen = seen.entries.count;

		if (!text || !op_map_put(&seen, (uintptr_t)text, (void *)text) ||
		    seen.entries.count == nr_seen)
			continue;
		offer(&suggestion, key == OP_BY_PROCESS ? op_process_name(text) : text);
	}
	return suggestion.best;
}

static void say_nearest(struct inquiry *inquiry, enum op_tag tag, enum op_by key, const char *word)
{
	const char *nearest = nearest_value(inquiry, key, word), *name = op_key_word(key);

	if (nearest)
		hint(inquiry, "no sample has the %s \"%s\"; did you mean \"%s\"?", name, word,
		     nearest);
	else
		hint(inquiry,
		     "no sample has the %s \"%s\"; opreport --by=%s lists what %s: can select",
		     name, word, name, *op_tag_word(tag) ? op_tag_word(tag) : name);
}

static void explain_image(struct inquiry *inquiry, enum op_tag tag, const char *word)
{
	if (tag == OP_TAG_IMAGE && word_matches_as(inquiry, OP_TAG_LIB_IMAGE, word))
		hint(inquiry, "\"%s\" is filed under the programs that use it; try lib-image:%s",
		     word, word);
	else if (is_function(inquiry, (struct op_words){ &word, 1, 1 }))
		hint(inquiry,
		     "\"%s\" is a function, not an image; a function needs -i %s, or function:%s",
		     word, word, word);
	else if (word_matches_as(inquiry, OP_TAG_PROCESS, word))
		hint(inquiry, "\"%s\" is a process with no samples filed under it; try process:%s",
		     word, word);
	else if (word_matches_as(inquiry, OP_TAG_THREAD, word))
		hint(inquiry, "\"%s\" is a thread, not an image; try thread:%s", word, word);
	else
		say_nearest(inquiry, tag, OP_BY_IMAGE, word);
}

static bool explain_cgroup(struct inquiry *inquiry, const char *word)
{
	static const char *const endings[] = { "", ".service", ".scope", "/*" };
	op_autobuffer struct op_buffer glob = { 0 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(endings); i++) {
		op_buffer_resize(&glob, 0);
		op_buffer_printf(&glob, "*/%s%s", word + (*word == '/'), endings[i]);
		if (word_matches_as(inquiry, OP_TAG_CGROUP, op_buffer_text(&glob))) {
			hint(inquiry, "cgroup: matches whole paths; try 'cgroup:%s'",
			     op_buffer_text(&glob));
			return true;
		}
	}
	return false;
}

static void explain_key(struct inquiry *inquiry, enum op_tag tag, enum op_by key, const char *word)
{
	if (!(inquiry->whole->recorded_keys & op_key_bit(key)))
		hint(inquiry, "%ss were not recorded; %s", op_key_word(key), op_key_remedy(key));
	else if (key == OP_BY_FUNCTION && inquiry->whole->data->setup.callgraph &&
		 !nearest_value(inquiry, key, word))
		hint(inquiry,
		     "no sample was taken in \"%s\" itself; for its callees' samples, try "
		     "--by=function --total -i %s",
		     word, word);
	else if (key != OP_BY_CGROUP || !explain_cgroup(inquiry, word))
		say_nearest(inquiry, tag, key, word);
}

/* For a @tag that selects nothing even alone. */
static void explain_tag(struct inquiry *inquiry, enum op_tag tag, const char *word)
{
	if (tag == OP_TAG_IMAGE || tag == OP_TAG_LIB_IMAGE || tag == OP_TAG_BARE) {
		explain_image(inquiry, tag, word);
		return;
	}
	for (enum op_by key = 0; key < OP_NR_KEYS; key++) {
		if (op_tag_of(key) == (tag == OP_TAG_TGID ? OP_TAG_PID : tag)) {
			explain_key(inquiry, tag, key, word);
			return;
		}
	}
	hint(inquiry, "%s:%s leaves no sample", op_tag_word(tag), word);
}

static struct op_error *load_whole(struct inquiry *inquiry)
{
	op_cleanup(op_progress_deinit) struct op_progress quiet = { 0 };
	struct op_spec all = { .times = inquiry->spec->times };

	op_progress_init(&quiet, NULL, NULL);
	for (enum op_tag tag = 0; tag < OP_TAG_IMAGE; tag++)
		all.values[tag] = inquiry->spec->values[tag];
	return op_profile_load(&all, &inquiry->loading, &quiet, &inquiry->whole);
}

struct op_error *op_no_match_explain(const struct op_spec *spec, const struct op_loading *loading,
				     const struct op_naming *naming, struct op_strings *hints)
{
	const struct op_loading all = { .session_dir = loading->session_dir,
					.root = loading->root,
					.labels = loading->labels,
					.grouping = loading->grouping,
					.keys = op_key_bit(OP_NR_KEYS) - 1,
					.also_classic_labels = loading->also_classic_labels,
					.with_service = loading->with_service };
	op_cleanup(free_inquiry) struct inquiry inquiry = { spec, all, naming, .hints = hints };
	size_t nr_tags = 0, nr_hints = hints->list.count;

	OP_TRY(load_whole(&inquiry));
	if (!inquiry.whole || !inquiry.whole->data->samples.count)
		return NULL;
	for (enum op_tag tag = OP_TAG_IMAGE; tag < OP_NR_TAGS; tag++) {
		struct op_words values = spec->values[tag];

		if (!values.count || tag == OP_TAG_TIME)
			continue;
		nr_tags++;
		if (!(tag == OP_TAG_FUNCTION ? is_function(&inquiry, values)
					     : matches_as(&inquiry, tag, values)))
			explain_tag(&inquiry, tag, values.items[0]);
	}
	if (nr_tags > 1 && hints->list.count == nr_hints)
		hint(&inquiry, "each tag has samples, but none has them all; leave one out");
	else if (hints->list.count == nr_hints && !spec->values[OP_TAG_EVENT].count)
		hint(&inquiry, loading->exclude_dependent
				       ? "--exclude-dependent may have dropped all that matches"
				       : "there are no such samples of CPU time; add event:all for "
					 "waits and the like");
	return op_steal(inquiry.err);
}
