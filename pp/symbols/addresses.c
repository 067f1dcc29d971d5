// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/addresses.h"

static int compare_addresses(const void *a, const void *b)
{
	return OP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void op_addresses_settle(struct op_addresses *addresses)
{
	size_t kept = 0;

	op_vec_sort(&addresses->list, compare_addresses);
	op_vec_each(address, &addresses->list)
		if (!kept || *address != addresses->list.items[kept - 1])
			addresses->list.items[kept++] = *address;
	addresses->list.count = kept;
}

size_t op_addresses_from(const struct op_addresses *addresses, uint64_t address)
{
	size_t low = 0, high = addresses->list.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (addresses->list.items[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
