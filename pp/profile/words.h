// SPDX-License-Identifier: GPL-3.0-or-later
/* Lists and keywords, as people write them in options and profile specifications. */
#pragma once

#include <stdint.h>

#include "libutil/arena.h"
#include "libutil/text.h"
#include "libutil/vec.h"

/* Borrowed strings. Unless @items is NULL, a NULL follows the last one. */
struct op_words {
	const char **items;
	size_t count, capacity;
};

/* False when out of memory, which a NULL @word also stands for. */
op_must_check bool op_words_add(struct op_words *words, const char *word);

/* Adds the values of a comma list, trimmed, without empty ones. "\," is a comma within a value. */
op_must_check struct op_error *op_words_split(struct op_words *words, struct op_arena *arena,
					      const char *list);

bool op_words_have(const struct op_words *words, const char *word);

/* Whether one of @patterns is @text itself, or a glob that matches it. */
bool op_words_match(const struct op_words *patterns, const char *text);

/* A table of them ends with a NULL @word. */
struct op_keyword {
	const char *word;
	uint32_t value;
};

/* Looks @word up in either case. The error calls it a @what, and suggests what was meant. */
op_must_check struct op_error *op_keyword_find(const struct op_keyword *table, const char *what,
					       const char *word, uint32_t *ret);

/* Sets in @flags the values of all the keywords in the comma list @list. */
op_must_check struct op_error *op_keyword_flags(const struct op_keyword *table, const char *what,
						const char *list, uint32_t *flags);
