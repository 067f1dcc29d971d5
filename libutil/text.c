// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/text.h"

static bool is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static void drop(struct op_span *span, size_t size)
{
	if (size) {
		span->at += size;
		span->size -= size;
	}
}

bool op_span_is(struct op_span span, const char *string)
{
	return op_span_eat(&span, string) && !span.size;
}

bool op_span_eat(struct op_span *span, const char *prefix)
{
	size_t size = strlen(prefix);

	if (size > span->size || (size && memcmp(span->at, prefix, size) != 0))
		return false;
	drop(span, size);
	return true;
}

bool op_span_eat_suffix(struct op_span *span, const char *suffix)
{
	size_t size = strlen(suffix);

	if (size > span->size || (size && memcmp(span->at + span->size - size, suffix, size) != 0))
		return false;
	span->size -= size;
	return true;
}

struct op_span op_span_trim(struct op_span span)
{
	while (span.size && is_blank(span.at[0]))
		drop(&span, 1);
	while (span.size && is_blank(span.at[span.size - 1]))
		span.size--;
	return span;
}

struct op_span op_span_skip_bom(struct op_span span)
{
	op_span_eat(&span, "\xef\xbb\xbf");
	return span;
}

char *op_span_dup(struct op_span span)
{
	return strndup(span.size ? span.at : "", span.size);
}

bool op_next_field(struct op_span *rest, char separator, struct op_span *ret)
{
	if (!rest->size)
		return false;

	const char *end = memchr(rest->at, separator, rest->size);

	*ret = (struct op_span){ rest->at, end ? (size_t)(end - rest->at) : rest->size };
	drop(rest, ret->size + (end != NULL));
	return true;
}

bool op_next_line(struct op_span *rest, struct op_span *ret)
{
	if (!op_next_field(rest, '\n', ret))
		return false;
	if (ret->size && ret->at[ret->size - 1] == '\r')
		ret->size--;
	return true;
}

/* Whether any of the eight bytes at @text is a space or below. */
static bool may_have_blank(const char *text)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return (word - ones * (' ' + 1)) & ~word & ones * 0x80;
}

bool op_next_word(struct op_span *rest, struct op_span *ret)
{
	size_t size = 0;

	while (rest->size && is_blank(rest->at[0]))
		drop(rest, 1);
	while (rest->size - size >= sizeof(uint64_t) && !may_have_blank(rest->at + size))
		size += sizeof(uint64_t);
	while (size < rest->size && !is_blank(rest->at[size]))
		size++;
	*ret = (struct op_span){ rest->at, size };
	drop(rest, size);
	return size > 0;
}

/* Above any base for what is no digit. A table, since no CPU can predict the digits of an address.
 */
static unsigned digit_value(char c)
{
	/* clang-format off */
	static const uint8_t one_more[UINT8_MAX + 1] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
		['A'] = 11, 12, 13, 14, 15, 16,
		['a'] = 11, 12, 13, 14, 15, 16,
	};
	/* clang-format on */

	return one_more[(uint8_t)c] - 1u;
}

bool op_span_number(struct op_span span, unsigned base, uint64_t *ret)
{
	uint64_t value = 0;

	if ((base == 0 || base == 16) && span.size > 2 && span.at[0] == '0' &&
	    (span.at[1] == 'x' || span.at[1] == 'X')) {
		drop(&span, 2);
		base = 16;
	}
	if (!span.size)
		return false;
	if (base == 0)
		base = span.at[0] == '0' ? 8 : 10;
	for (size_t i = 0; i < span.size; i++) {
		unsigned digit = digit_value(span.at[i]);

		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*ret = value;
	return true;
}
