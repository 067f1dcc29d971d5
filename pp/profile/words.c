// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/words.h"

#include <fnmatch.h>

#include "libutil/buffer.h"
#include "libutil/suggest.h"

bool op_words_add(struct op_words *words, const char *word)
{
	if (!word || !op_vec_reserve(words, words->count + 2))
		return false;
	words->items[words->count++] = word;
	words->items[words->count] = NULL;
	return true;
}

/* Ends the value that begins at @at, in place. Returns where the next one begins, or NULL. */
static char *cut_value(char *at)
{
	char *to = at;

	for (; *at && *at != ','; at++) {
		at += at[0] == '\\' && at[1] == ',';
		*to++ = *at;
	}

	char *next = *at ? at + 1 : NULL;

	*to = '\0';
	return next;
}

struct op_error *op_words_split(struct op_words *words, struct op_arena *arena, const char *list)
{
	op_autofree char *copy = strdup(list);

	OP_TRY_ALLOC(copy);
	for (char *at = copy, *next; at; at = next) {
		next = cut_value(at);

		struct op_span value = op_span_trim(op_span_of(at));

		if (value.size)
			OP_TRY_ALLOC(
				op_words_add(words, op_arena_strndup(arena, value.at, value.size)));
	}
	return NULL;
}

bool op_words_have(const struct op_words *words, const char *word)
{
	op_vec_each(known, words)
		if (!strcmp(*known, word))
			return true;
	return false;
}

bool op_words_match(const struct op_words *patterns, const char *text)
{
	op_vec_each(pattern, patterns)
		if (!strcmp(*pattern, text) || !fnmatch(*pattern, text, 0))
			return true;
	return false;
}

struct op_error *op_keyword_find(const struct op_keyword *table, const char *what, const char *word,
				 uint32_t *ret)
{
	struct op_suggestion suggestion = { .typed = word };
	op_autobuffer struct op_buffer all = { 0 };

	for (const struct op_keyword *keyword = table; keyword->word; keyword++) {
		if (!strcasecmp(keyword->word, word)) {
			*ret = keyword->value;
			return NULL;
		}
	}
	for (const struct op_keyword *keyword = table; keyword->word; keyword++) {
		op_suggestion_offer(&suggestion, keyword->word);
		op_buffer_printf(&all, "%s%s", all.size ? ", " : "", keyword->word);
	}
	if (suggestion.best)
		return op_error_new(OP_ERR_USAGE, "unknown %s \"%s\"; did you mean \"%s\"?", what,
				    word, suggestion.best);
	return op_error_new(OP_ERR_USAGE, "unknown %s \"%s\"; choose from %s", what, word,
			    op_buffer_text(&all));
}

struct op_error *op_keyword_flags(const struct op_keyword *table, const char *what,
				  const char *list, uint32_t *flags)
{
	op_cleanup(op_arena_free) struct op_arena arena = { 0 };
	op_autovec struct op_words words = { 0 };

	OP_TRY(op_words_split(&words, &arena, list));
	op_vec_each(word, &words) {
		uint32_t value = 0;

		OP_TRY(op_keyword_find(table, what, *word, &value));
		*flags |= value;
	}
	return NULL;
}
