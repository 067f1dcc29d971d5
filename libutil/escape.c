// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/escape.h"

size_t op_utf8_decode(const char *text, uint32_t *ret)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] < 0x80) {
		*ret = bytes[0];
		return 1;
	}
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t size = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t point = bytes[0] & (0x7f >> size);

	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < smallest[size] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return 0;
	*ret = point;
	return size;
}

static bool is_harmless(uint32_t point)
{
	bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
	bool layout = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
	bool non_character = point == 0xfffe || point == 0xffff;

	return !control && !layout && !non_character;
}

void op_escape(struct op_buffer *out, const char *text)
{
	const char *pending = text;

	while (*text) {
		if (*text >= ' ' && *text <= '~') {
			text++;
			continue;
		}

		uint32_t point;
		size_t size = op_utf8_decode(text, &point);

		if (size && is_harmless(point)) {
			text += size;
			continue;
		}
		op_buffer_put(out, pending, text - pending);
		op_buffer_printf(out, "\\x%02x", (unsigned char)*text);
		pending = ++text;
	}
	op_buffer_put(out, pending, text - pending);
}
