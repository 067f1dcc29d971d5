// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/memory/view.h"

#define USUAL_STACK_SIZE 16384
#define MAX_STACK_SIZE 65536

/* @bytes begin where the field does. */
static uint64_t value_of(struct op_field_place place, struct op_cursor bytes)
{
	uint64_t value = 0;

	op_cursor_copy(&bytes, &value, OP_MIN(place.size, sizeof(value)));
	value = le64toh(value) >> place.first_bit;
	return place.bits ? value & (UINT64_MAX >> (64 - place.bits)) : value;
}

uint64_t op_linux_get(const struct op_linux_view *view, uint64_t object, enum op_linux_field field)
{
	struct op_field_place place = view->layout->fields[field];
	uint8_t bytes[sizeof(uint64_t)];

	if (!object)
		return 0;

	size_t size = op_guest_memory_read(view->memory, object + place.offset, bytes,
					   OP_MIN(place.size, sizeof(bytes)));

	return value_of(place, op_cursor_of(bytes, size));
}

uint64_t op_linux_get_from(const struct op_linux_layout *layout, struct op_cursor copy,
			   enum op_linux_field field)
{
	return value_of(layout->fields[field], op_cursor_at(copy, layout->fields[field].offset));
}

uint64_t op_linux_per_cpu(const struct op_linux_view *view, uint32_t cpu,
			  enum op_linux_symbol symbol, enum op_linux_field hot_field)
{
	const uint64_t *symbols = view->layout->symbols;
	uint64_t base = op_guest_memory_word(view->memory, symbols[OP_SYMBOL_PER_CPU_OFFSETS] +
								   cpu * sizeof(uint64_t));

	if (symbols[symbol])
		return op_guest_memory_word(view->memory, base + symbols[symbol]);
	return symbols[OP_SYMBOL_HOT] ? op_linux_get(view, base + symbols[OP_SYMBOL_HOT], hot_field)
				      : 0;
}

uint64_t op_linux_stack_size(const struct op_linux_view *view)
{
	const uint64_t *symbols = view->layout->symbols;
	uint64_t size = symbols[OP_SYMBOL_INIT_STACK_END] - symbols[OP_SYMBOL_INIT_STACK_START];

	return size >= OP_GUEST_PAGE_SIZE && size <= MAX_STACK_SIZE && !(size & (size - 1))
		       ? size
		       : USUAL_STACK_SIZE;
}
