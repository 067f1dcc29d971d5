// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * JSON's syntax. Each call appends a value, after a comma if one is due and after @key unless that
 * is NULL. The text is ASCII with no control character and no "<", so it is as safe on a terminal
 * as in a script element.
 */
#pragma once

#include "libutil/buffer.h"

/* @opening is "{" or "[". The caller appends the closing bracket. */
void op_json_open(struct op_buffer *out, const char *key, const char *opening);
/* NULL gives null. A byte that is not UTF-8 becomes the four characters \xNN. */
void op_json_string(struct op_buffer *out, const char *key, const char *text);
void op_json_number(struct op_buffer *out, const char *key, uint64_t value);
void op_json_bool(struct op_buffer *out, const char *key, bool value);

/* Begins the next object of an array, on a line of its own. */
static inline void op_json_open_row(struct op_buffer *out)
{
	op_json_open(out, NULL, "\n{");
}

static inline void op_json_text_if_any(struct op_buffer *out, const char *key, const char *text)
{
	if (text && *text)
		op_json_string(out, key, text);
}

static inline void op_json_flag_if_set(struct op_buffer *out, const char *key, bool set)
{
	if (set)
		op_json_bool(out, key, true);
}
