// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/encoder.h"

struct op_error *op_encoder_end_section(struct op_encoder *encoder, enum op_section section)
{
	OP_TRY(op_buffer_check(&encoder->section));
	op_buffer_put_varint(encoder->out, section);
	op_buffer_put_varint(encoder->out, encoder->section.size);
	op_buffer_put(encoder->out, encoder->section.data, encoder->section.size);
	op_buffer_resize(&encoder->section, 0);
	return op_buffer_check(encoder->out);
}

uint32_t *op_new_positions(size_t count)
{
	uint32_t *table = reallocarray(NULL, count + 1, sizeof(*table));

	return table ? memset(table, 0xff, (count + 1) * sizeof(*table)) : NULL;
}

uint32_t *op_order_by(const uint32_t *order, size_t count, const uint32_t *keys, size_t limit)
{
	op_autofree uint32_t *next = calloc(limit + 1, sizeof(*next));
	uint32_t *sorted = next ? op_new_positions(count) : NULL;

	if (!sorted)
		return NULL;
	for (size_t id = 0; id < count; id++)
		next[keys[id] + 1]++;
	for (size_t key = 1; key < limit; key++)
		next[key] += next[key - 1];
	for (size_t i = 0; i < count; i++) {
		uint32_t id = order ? order[i] : i;

		sorted[next[keys[id]]++] = id;
	}
	return sorted;
}
