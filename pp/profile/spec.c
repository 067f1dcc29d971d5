// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/spec.h"

#include "libop/events/portable.h"
#include "libutil/buffer.h"
#include "pp/profile/times.h"

static const struct op_keyword tags[] = {
	{ "archive", OP_TAG_ARCHIVE },
	{ "session", OP_TAG_SESSION },
	{ "session-exclude", OP_TAG_SESSION_EXCLUDE },
	{ "image", OP_TAG_IMAGE },
	{ "lib-image", OP_TAG_LIB_IMAGE },
	{ "image-exclude", OP_TAG_IMAGE_EXCLUDE },
	{ "event", OP_TAG_EVENT },
	{ "count", OP_TAG_COUNT },
	{ "unit-mask", OP_TAG_UNIT_MASK },
	{ "cpu", OP_TAG_CPU },
	{ "tgid", OP_TAG_TGID },
	{ "tid", OP_TAG_TID },
	{ "domain", OP_TAG_DOMAIN },
	{ "cgroup", OP_TAG_CGROUP },
	{ "time", OP_TAG_TIME },
	{ "process", OP_TAG_PROCESS },
	{ "pid", OP_TAG_PID },
	{ "thread", OP_TAG_THREAD },
	{ "mode", OP_TAG_MODE },
	{ "function", OP_TAG_FUNCTION },
	{ "reason", OP_TAG_REASON },
	{ "behind", OP_TAG_BEHIND },
	{ "state", OP_TAG_STATE },
	{ "pcpu", OP_TAG_PCPU },
	{ "activity", OP_TAG_ACTIVITY },
	{ NULL, 0 },
};

/* A run of the command line's words. */
struct group {
	const char *const *words;
	size_t count;
};

static bool parse_number(const char *text, uint64_t *ret)
{
	bool hexadecimal = !strncasecmp(text, "0x", 2);

	return op_span_number(op_span_of(text), hexadecimal ? 16 : 10, ret);
}

static bool takes_numbers(enum op_tag tag)
{
	return tag == OP_TAG_COUNT || tag == OP_TAG_UNIT_MASK || tag == OP_TAG_CPU ||
	       tag == OP_TAG_TGID || tag == OP_TAG_PID || tag == OP_TAG_TID;
}

/* Replaces @value with the spelling that reports use. */
static struct op_error *check_mode(const char **value)
{
	static const struct op_keyword modes[] = {
		{ "user", 0 }, { "kernel", 1 }, { "xen", 2 }, { OP_UNKNOWN_VALUE, 3 }, { NULL, 0 },
	};
	uint32_t at = 0;

	OP_TRY(op_keyword_find(modes, "mode", *value, &at));
	*value = modes[at].word;
	return NULL;
}

static struct op_error *check_values(struct op_words *values, size_t first, enum op_tag tag,
				     const char *word)
{
	uint64_t number;

	if (values->count == first)
		return op_error_new(OP_ERR_USAGE,
				    "\"%s\" in the profile specification has no value", word);
	if (tag == OP_TAG_ARCHIVE && values->count > 1)
		return op_error_new(OP_ERR_USAGE, "only one archive can be read at a time; to "
						  "compare two, write { archive:A } { archive:B }");
	for (size_t i = first; tag == OP_TAG_MODE && i < values->count; i++)
		OP_TRY(check_mode(&values->items[i]));
	for (size_t i = first; takes_numbers(tag) && i < values->count; i++)
		if (strcasecmp(values->items[i], "all") != 0 &&
		    !parse_number(values->items[i], &number))
			return op_error_new(OP_ERR_USAGE,
					    "%s: \"%s\" is neither a number nor \"all\"", word,
					    values->items[i]);
	return NULL;
}

static struct op_error *bad_diff(void)
{
	return op_error_new(
		OP_ERR_USAGE,
		"a diff is written COMMON { OLD } { NEW }, with spaces around each brace");
}

static struct op_error *add_word(struct op_spec *spec, const char *word)
{
	/* A colon in a path, or in a label such as "anon (tgid:1 ...)", does not make a tag. */
	size_t tag_size = strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_");
	uint32_t tag = OP_TAG_BARE;
	const char *list = word;

	if (*word == '{')
		return bad_diff();
	if (tag_size && word[tag_size] == ':') {
		const char *typed = op_arena_strndup(&spec->arena, word, tag_size);

		OP_TRY_ALLOC(typed);
		OP_TRY(op_keyword_find(tags, "tag", typed, &tag));
		list += tag_size + 1;
	}

	struct op_words *values = &spec->values[tag];
	size_t first = values->count;

	if (tag == OP_TAG_ARCHIVE && *list)
		OP_TRY_ALLOC(op_words_add(values, op_arena_strdup(&spec->arena, list)));
	else
		OP_TRY(op_words_split(values, &spec->arena, list));
	/* "f(int, int)" is one name as well as two. */
	if (tag == OP_TAG_FUNCTION && values->count > first + 1)
		OP_TRY_ALLOC(op_words_add(values, op_arena_strdup(&spec->arena, list)));
	return check_values(values, first, tag, word);
}

static bool is_brace(const char *word)
{
	return !strcmp(word, "{") || !strcmp(word, "}") || !strcmp(word, "{}");
}

/* Whether @word is a list that the shell has cut at a space after a comma. */
static bool goes_on(const char *word, const char *next)
{
	struct op_span text = op_span_of(word);
	const char *colon = strchr(next, ':');

	return !op_span_eat_suffix(&text, "\\,") && op_span_eat_suffix(&text, ",") &&
	       (!colon || strcspn(next, "/0123456789") < (size_t)(colon - next));
}

static struct op_error *add_group(struct op_spec *spec, struct group group)
{
	op_autobuffer struct op_buffer word = { 0 };

	for (size_t i = 0; i < group.count; i++) {
		for (size_t j = 0; j < i && !word.size; j++)
			if (!strcmp(group.words[i], group.words[j]))
				return op_error_new(OP_ERR_USAGE,
						    "\"%s\" is in the profile specification twice",
						    group.words[i]);
		op_buffer_puts(&word, group.words[i]);
		if (i + 1 < group.count && goes_on(group.words[i], group.words[i + 1]))
			continue;
		OP_TRY(op_buffer_check(&word));
		OP_TRY(add_word(spec, op_buffer_text(&word)));
		op_buffer_resize(&word, 0);
	}
	return NULL;
}

static int compare_ranges(const void *a, const void *b)
{
	return OP_COMPARE(((const struct op_time_range *)a)->from_ns,
			  ((const struct op_time_range *)b)->from_ns);
}

/* Ranges that overlap are joined, so that no slice is read twice. */
static struct op_error *resolve_times(struct op_spec *spec, uint64_t now_ns)
{
	size_t count = 0;

	op_vec_each(value, &spec->values[OP_TAG_TIME]) {
		struct op_time_range range;

		OP_TRY(op_time_range_parse(op_span_of(*value), now_ns, &range));
		OP_TRY_ALLOC(op_vec_push(&spec->times, range));
	}
	op_vec_sort(&spec->times, compare_ranges);
	op_vec_each(range, &spec->times) {
		struct op_time_range *last = count ? &spec->times.items[count - 1] : NULL;

		if (last && range->from_ns <= last->to_ns)
			last->to_ns = OP_MAX(last->to_ns, range->to_ns);
		else
			spec->times.items[count++] = *range;
	}
	spec->times.count = count;
	return NULL;
}

static struct op_error *parse_side(struct op_spec *spec, struct group common, struct group own,
				   uint64_t now_ns)
{
	OP_TRY(add_group(spec, common));
	OP_TRY(add_group(spec, own));
	return resolve_times(spec, now_ns);
}

static struct group take_until_brace(struct group *rest)
{
	struct group taken = { rest->words, 0 };

	for (; rest->count && !is_brace(*rest->words); rest->words++, rest->count--)
		taken.count++;
	return taken;
}

static bool take_word(struct group *rest, const char *word)
{
	if (!rest->count || strcmp(*rest->words, word) != 0)
		return false;
	rest->words++;
	rest->count--;
	return true;
}

static bool take_braced(struct group *rest, struct group *ret)
{
	if (take_word(rest, "{}"))
		return true;
	if (!take_word(rest, "{"))
		return false;
	*ret = take_until_brace(rest);
	return take_word(rest, "}");
}

struct op_error *op_specs_parse(struct op_specs *specs, const char *const *words, size_t count,
				uint64_t now_ns)
{
	struct group rest = { words, count }, old = { 0 }, new = { 0 };
	struct group common = take_until_brace(&rest);

	specs->diff = rest.count;
	if (specs->diff && (!take_braced(&rest, &old) || !take_braced(&rest, &new) || rest.count))
		return bad_diff();
	if (specs->diff)
		OP_TRY(parse_side(&specs->baseline, common, old, now_ns));
	return parse_side(&specs->current, common, new, now_ns);
}

static void free_spec(struct op_spec *spec)
{
	for (int tag = 0; tag < OP_NR_TAGS; tag++)
		op_vec_free(&spec->values[tag]);
	op_vec_free(&spec->times);
	op_arena_free(&spec->arena);
}

void op_specs_free(struct op_specs *specs)
{
	free_spec(&specs->current);
	free_spec(&specs->baseline);
}

const char *op_tag_word(enum op_tag tag)
{
	const struct op_keyword *known = tags;

	while (known->word && known->value != tag)
		known++;
	return known->word ?: "";
}

enum op_tag op_tag_of(enum op_by key)
{
	const struct op_keyword *tag = tags;

	while (strcmp(tag->word, op_key_word(key)) != 0)
		tag++;
	return tag->value;
}

uint32_t op_spec_keys(const struct op_spec *spec)
{
	uint32_t keys = 0;

	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		if (spec->values[op_tag_of(key)].count)
			keys |= op_key_bit(key);
	return keys & ~(OP_BY(IMAGE) | OP_BY(DOMAIN) | OP_BY(CPU) | OP_BY(TID) | OP_BY(CGROUP));
}

bool op_spec_selects_threads(const struct op_spec *spec)
{
	return op_spec_keys(spec) & (OP_BY(PID) | OP_BY(THREAD)) || spec->values[OP_TAG_TGID].count;
}

bool op_spec_allows_number(const struct op_spec *spec, enum op_tag tag, uint64_t number)
{
	uint64_t listed;

	op_vec_each(value, &spec->values[tag])
		if (parse_number(*value, &listed) ? listed == number : !strcasecmp(*value, "all"))
			return true;
	return !spec->values[tag].count;
}

bool op_event_is_called(const char *name, const char *word)
{
	return !strcasecmp(word, name) || !strcmp(op_event_canonical_name(word), name);
}

bool op_spec_allows_event(const struct op_spec *spec, const struct op_event *event)
{
	bool named = !spec->values[OP_TAG_EVENT].count;

	op_vec_each(value, &spec->values[OP_TAG_EVENT])
		named |= op_event_is_called(event->name, *value) || !strcasecmp(*value, "all");
	return named && op_spec_allows_number(spec, OP_TAG_COUNT, event->count) &&
	       op_spec_allows_number(spec, OP_TAG_UNIT_MASK, event->mask);
}

bool op_spec_allows_domain(const struct op_spec *spec, const struct op_domain *domain)
{
	uint64_t id;

	/* A number is always an id, so that a guest named "0" cannot pass for dom0. */
	op_vec_each(value, &spec->values[OP_TAG_DOMAIN])
		if (!parse_number(*value, &id) && !strcmp(*value, domain->name))
			return true;
	return op_spec_allows_number(spec, OP_TAG_DOMAIN, domain->id);
}
