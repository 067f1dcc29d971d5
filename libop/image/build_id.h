// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define OP_BUILD_ID_MAX 32

/* Zeroed when there is none. Bytes past @size are zero. */
struct op_build_id {
	uint8_t size;
	uint8_t bytes[OP_BUILD_ID_MAX];
};

static inline bool op_build_id_equal(const struct op_build_id *a, const struct op_build_id *b)
{
	return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

struct op_build_id_text {
	char hex[2 * OP_BUILD_ID_MAX + 1];
};

static inline struct op_build_id_text op_build_id_text(const struct op_build_id *id)
{
	struct op_build_id_text text = { "" };

	for (unsigned i = 0; i < 2u * id->size; i++)
		text.hex[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	return text;
}
