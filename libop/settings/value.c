// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/settings/value.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#include "libutil/suggest.h"
#include "libutil/text.h"

#define NUMERALS "0123456789."

/* Largest first, and ended by a factor of 1. The first spelling is the one that we write. */
struct unit {
	uint64_t factor;
	const char *spellings;
};

static const struct unit size_units[] = {
	{ UINT64_C(1) << 40, "T TB TiB" },
	{ UINT64_C(1) << 30, "G GB GiB" },
	{ UINT64_C(1) << 20, "M MB MiB" },
	{ UINT64_C(1) << 10, "K KB KiB" },
	{ 1, "B bytes" },
};

#define MS_PER_S 1000

/* In milliseconds. */
static const struct unit time_units[] = {
	{ 7 * 86400 * MS_PER_S, "w week weeks" }, { 86400 * MS_PER_S, "d day days" },
	{ 3600 * MS_PER_S, "h hour hours" },	  { 60 * MS_PER_S, "m min minute minutes" },
	{ MS_PER_S, "s sec second seconds" },	  { 1, "ms" },
};

static bool same_word(struct op_span a, struct op_span b)
{
	return a.size == b.size && !strncasecmp(a.at, b.at, a.size);
}

bool op_value_is(const char *text, const char *word)
{
	return same_word(op_span_trim(op_span_of(text)), op_span_of(word));
}

struct op_error *op_value_number(const char *text, uint64_t most, uint64_t *ret)
{
	uint64_t number;

	if (!op_span_number(op_span_trim(op_span_of(text)), 0, &number) || number > most)
		return op_error_new(OP_ERR_USAGE, "\"%s\" is not a number from 0 to %" PRIu64, text,
				    most);
	*ret = number;
	return NULL;
}

/* 0 for an unknown unit. A bare number is of bytes, or of seconds. */
static uint64_t unit_factor(const struct unit *units, struct op_span name)
{
	for (const struct unit *unit = units; name.size; unit++) {
		struct op_span rest = op_span_of(unit->spellings), spelling;

		while (op_next_word(&rest, &spelling))
			if (same_word(name, spelling))
				return unit->factor;
		if (unit->factor == 1)
			return 0;
	}
	return units == time_units ? MS_PER_S : 1;
}

/* @text lies in a string, and does not end within a number. */
static bool parse_quantity(struct op_span text, const struct unit *units, uint64_t *ret)
{
	struct op_span all = op_span_trim(text), whole;
	struct op_span number = { all.at, strspn(all.at, NUMERALS) };
	struct op_span unit = { all.at + number.size, all.size - number.size };
	uint64_t factor = unit_factor(units, op_span_trim(unit)), value, part = 0;

	if (!factor || !op_next_field(&number, '.', &whole) || !op_span_number(whole, 10, &value))
		return false;
	/* What is left of the number are its decimals. */
	if (number.size > 6 || (number.size && !op_span_number(number, 10, &part)))
		return false;
	part *= factor;
	for (size_t i = 0; i < number.size; i++)
		part /= 10;
	if (__builtin_mul_overflow(value, factor, &value) ||
	    __builtin_add_overflow(value, part, &value))
		return false;
	*ret = value;
	return true;
}

struct op_error *op_value_size(const char *text, uint64_t *ret)
{
	if (!parse_quantity(op_span_of(text), size_units, ret))
		return op_error_new(OP_ERR_USAGE, "\"%s\" is not a size, such as 500M or 2G", text);
	return NULL;
}

/* A sum such as "1h30m". Only a number that stands alone may lack its unit. */
static bool parse_duration(const char *text, uint64_t *ret)
{
	const char *first = text + strspn(text, " \t"), *at = first;
	uint64_t sum = 0, part;

	do {
		size_t digits = strspn(at, NUMERALS);
		struct op_span unit = { at + digits, strcspn(at + digits, NUMERALS) };
		struct op_span term = { at, digits + unit.size };

		if (!digits || (!op_span_trim(unit).size && (at != first || at[term.size])) ||
		    !parse_quantity(term, time_units, &part) ||
		    __builtin_add_overflow(sum, part, &sum))
			return false;
		at += term.size;
	} while (*at);
	*ret = sum;
	return true;
}

struct op_error *op_value_milliseconds(const char *text, uint64_t *ret)
{
	uint64_t ms;

	/* Its users count in nanoseconds. */
	if (!parse_duration(text, &ms) || ms / MS_PER_S > UINT32_MAX)
		return op_error_new(OP_ERR_USAGE,
				    "\"%s\" is not a duration, such as 90m, 1h30m or 7d", text);
	*ret = ms;
	return NULL;
}

struct op_error *op_value_duration(const char *text, uint64_t *ret)
{
	uint64_t ms = 0;

	OP_TRY(op_value_milliseconds(text, &ms));
	*ret = (ms + MS_PER_S - 1) / MS_PER_S;
	return NULL;
}

static void format_quantity(struct op_buffer *out, uint64_t value, const struct unit *unit)
{
	while (value % unit->factor)
		unit++;
	op_buffer_printf(out, "%" PRIu64 "%c", value / unit->factor, unit->spellings[0]);
}

void op_value_format_size(struct op_buffer *out, uint64_t bytes)
{
	format_quantity(out, bytes, size_units);
}

void op_value_format_duration(struct op_buffer *out, uint64_t seconds)
{
	format_quantity(out, seconds * MS_PER_S, time_units);
}

struct op_error *op_value_switch(const char *text, bool *ret)
{
	static const char *const words[] = { "0",    "1",   "no", "yes", "false",
					     "true", "off", "on", NULL };
	unsigned position = 0;

	if (op_failed(op_value_choice(text, words, &position)))
		return op_error_new(OP_ERR_USAGE, "\"%s\" is neither 0 nor 1", text);
	*ret = position % 2;
	return NULL;
}

struct op_error *op_value_range(const char *text, uint64_t *ret_start, uint64_t *ret_end)
{
	struct op_span rest = op_span_of(text), first;
	uint64_t start, end;

	if (!op_next_field(&rest, ',', &first) ||
	    !op_span_number(op_span_trim(first), 16, &start) ||
	    !op_span_number(op_span_trim(rest), 16, &end) || start >= end)
		return op_error_new(OP_ERR_USAGE,
				    "\"%s\" is not START,END in hex, with START below END", text);
	*ret_start = start;
	*ret_end = end;
	return NULL;
}

struct op_error *op_value_choice(const char *text, const char *const *words, unsigned *ret)
{
	struct op_suggestion suggestion = { .typed = text };
	op_autobuffer struct op_buffer all = { 0 };

	for (unsigned i = 0; words[i]; i++) {
		if (op_value_is(text, words[i])) {
			*ret = i;
			return NULL;
		}
		op_suggestion_offer(&suggestion, words[i]);
		op_buffer_printf(&all, "%s%s", i ? ", " : "", words[i]);
	}
	if (suggestion.best)
		return op_error_new(OP_ERR_USAGE, "unknown word \"%s\"; did you mean %s?", text,
				    suggestion.best);
	return op_error_new(OP_ERR_USAGE, "unknown word \"%s\"; choose from %s", text,
			    op_buffer_text(&all));
}

struct op_error *op_value_path(struct op_arena *arena, const char *text, const char **ret)
{
	const char *home = getenv("HOME"), *path;
	char here[PATH_MAX];

	if (!text[0])
		return op_error_new(OP_ERR_USAGE, "the path is empty");
	if (text[0] == '/') {
		path = op_arena_strdup(arena, text);
	} else if (!strncmp(text, "~/", 2) && home && home[0] == '/') {
		/* No shell expands the tilde of --option=~/path. */
		path = op_arena_printf(arena, "%s%s", home, text + 1);
	} else if (getcwd(here, sizeof(here))) {
		text += strncmp(text, "./", 2) ? 0 : 2;
		path = op_arena_printf(arena, "%s/%s", here[1] ? here : "", text);
	} else {
		return op_error_from_errno(errno, "cannot tell where \"%s\" is", text);
	}
	OP_TRY_ALLOC(path);
	*ret = path;
	return NULL;
}

struct op_error *op_value_list(struct op_arena *arena, const char *text, op_words *ret)
{
	op_autobuffer struct op_buffer item = { 0 };

	for (const char *at = text; *at; at += *at == ',') {
		op_buffer_resize(&item, 0);
		for (; *at && *at != ','; at++) {
			at += at[0] == '\\' && (at[1] == ',' || at[1] == '\\');
			op_buffer_put(&item, at, 1);
		}
		OP_TRY(op_buffer_check(&item));

		struct op_span word = op_span_trim(op_span_of(op_buffer_text(&item)));

		if (!word.size)
			return op_error_new(OP_ERR_USAGE, "the list \"%s\" has an empty item",
					    text);

		const char *copy = op_arena_strndup(arena, word.at, word.size);

		OP_TRY_ALLOC(copy && op_vec_push(ret, copy));
	}
	return NULL;
}

void op_value_format_list(struct op_buffer *out, const op_words *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (i)
			op_buffer_puts(out, ",");
		for (const char *at = list->items[i]; *at; at++) {
			if (*at == ',' || *at == '\\')
				op_buffer_puts(out, "\\");
			op_buffer_put(out, at, 1);
		}
	}
}
