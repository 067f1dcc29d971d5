// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/vec.h"

#include <string.h>

bool op_vec_grow(void *items, size_t *capacity, size_t item_size, size_t wanted)
{
	size_t grown = OP_MAX(wanted, *capacity + *capacity / 2 + 4);
	void *array;

	/* @items points to a pointer of some other type, which only memcpy() may alias. */
	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, grown, item_size);
	if (!array)
		return false;
	memcpy(items, &array, sizeof(array));
	*capacity = grown;
	return true;
}
