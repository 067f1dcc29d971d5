// SPDX-License-Identifier: GPL-3.0-or-later
/* The kinds of value that settings take, as people write them. Errors do not name the setting. */
#pragma once

#include "libutil/arena.h"
#include "libutil/buffer.h"
#include "libutil/error.h"
#include "libutil/vec.h"

typedef OP_VEC(const char *) op_words;

/* Whether @text is @word, in either case and whatever blanks surround it. */
bool op_value_is(const char *text, const char *word);

/* Decimal, octal or hex, up to @most. */
op_must_check struct op_error *op_value_number(const char *text, uint64_t most, uint64_t *ret);
/* Bytes, or "512K", "1.5 GB", "2GiB": powers of 1024. */
op_must_check struct op_error *op_value_size(const char *text, uint64_t *ret);
/* Seconds, or "90m", "1h30m", "7 days", "2w". */
op_must_check struct op_error *op_value_duration(const char *text, uint64_t *ret);
/* The same to the millisecond, as in "0.5" or "200ms". */
op_must_check struct op_error *op_value_milliseconds(const char *text, uint64_t *ret);
/* Append the shortest form that the parsers above read back. */
void op_value_format_size(struct op_buffer *out, uint64_t bytes);
void op_value_format_duration(struct op_buffer *out, uint64_t seconds);

/* 1, yes, true or on; 0, no, false or off. */
op_must_check struct op_error *op_value_switch(const char *text, bool *ret);
/* "START,END" in hex. */
op_must_check struct op_error *op_value_range(const char *text, uint64_t *ret_start,
					      uint64_t *ret_end);
/* The position of @text among the NULL-terminated @words. */
op_must_check struct op_error *op_value_choice(const char *text, const char *const *words,
					       unsigned *ret);

/* Made absolute, by the working directory or for "~/" by $HOME. It need not exist. */
op_must_check struct op_error *op_value_path(struct op_arena *arena, const char *text,
					     const char **ret);

/* Splits at commas and trims; "\," and "\\" are literal. The caller frees @ret, even on failure. */
op_must_check struct op_error *op_value_list(struct op_arena *arena, const char *text,
					     op_words *ret);
void op_value_format_list(struct op_buffer *out, const op_words *list);
