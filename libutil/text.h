// SPDX-License-Identifier: GPL-3.0-or-later
/* The bounds-checked reader for text from outside: spans of bytes, lines, words and numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes, not terminated. */
struct op_span {
	const char *at;
	size_t size;
};

/* For printf's "%.*s". */
#define OP_SPAN_ARGS(span) (int)(span).size, (span).at

static inline struct op_span op_span_of(const char *string)
{
	return (struct op_span){ string, strlen(string) };
}

bool op_span_is(struct op_span span, const char *string);
/* Drops @prefix or @suffix from @span, and tells whether it was there. */
bool op_span_eat(struct op_span *span, const char *prefix);
bool op_span_eat_suffix(struct op_span *span, const char *suffix);
/* Without ASCII white space, CR included, at either end. */
struct op_span op_span_trim(struct op_span span);
/* Without a leading UTF-8 byte-order mark. */
struct op_span op_span_skip_bom(struct op_span span);
/* A malloc()ed string, or NULL. */
char *op_span_dup(struct op_span span);

/*
 * Each takes the next piece off @rest, and returns false when there is none. A field ends at
 * @separator; "a,,b," has three. A line loses its LF or CRLF. A word is a run of non-blanks.
 */
bool op_next_field(struct op_span *rest, char separator, struct op_span *ret);
bool op_next_line(struct op_span *rest, struct op_span *ret);
bool op_next_word(struct op_span *rest, struct op_span *ret);

/*
 * The whole of @span as a number that fits: no sign, no blanks. Base 16 allows "0x"; base 0 is C's
 * syntax. Sets @ret only on success.
 */
bool op_span_number(struct op_span span, unsigned base, uint64_t *ret);
