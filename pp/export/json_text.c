// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/export/json_text.h"

#include <inttypes.h>
#include <string.h>

#include "libutil/escape.h"

static void begin_value(struct op_buffer *out, const char *key)
{
	if (out->size && !strchr("{[\n", out->data[out->size - 1]))
		op_buffer_puts(out, ",");
	if (key)
		op_buffer_printf(out, "\"%s\":", key);
}

void op_json_open(struct op_buffer *out, const char *key, const char *opening)
{
	begin_value(out, key);
	op_buffer_puts(out, opening);
}

static bool is_plain(unsigned char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '<';
}

/* Appends the escape for the character at @text, and returns how many bytes that was. */
static size_t put_escape(struct op_buffer *out, const char *text)
{
	uint32_t point;
	size_t size = op_utf8_decode(text, &point);

	if (!size) {
		op_buffer_printf(out, "\\\\x%02x", (unsigned char)*text);
		return 1;
	}
	if (point == '"' || point == '\\')
		op_buffer_printf(out, "\\%c", *text);
	else if (point > 0xffff)
		op_buffer_printf(out, "\\u%04x\\u%04x", 0xd800 + ((point - 0x10000) >> 10),
				 0xdc00 + (point & 0x3ff));
	else
		op_buffer_printf(out, "\\u%04x", point);
	return size;
}

void op_json_string(struct op_buffer *out, const char *key, const char *text)
{
	op_json_open(out, key, text ? "\"" : "null");
	if (!text)
		return;
	while (*text) {
		size_t plain = 0;

		while (is_plain(text[plain]))
			plain++;
		op_buffer_put(out, text, plain);
		text += plain;
		if (*text)
			text += put_escape(out, text);
	}
	op_buffer_puts(out, "\"");
}

void op_json_number(struct op_buffer *out, const char *key, uint64_t value)
{
	begin_value(out, key);
	op_buffer_printf(out, "%" PRIu64, value);
}

void op_json_bool(struct op_buffer *out, const char *key, bool value)
{
	op_json_open(out, key, value ? "true" : "false");
}
