// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/addresses.h"

#include <string.h>

#define DIGIT_BITS 9
#define NR_DIGITS (1 << DIGIT_BITS)
#define ZONES_PER_ADDRESS 8

/* Copies @from to @to, in the order of one digit and otherwise as they were. */
static void sort_by_digit(const uint64_t *from, uint64_t *to, size_t count, unsigned shift)
{
	size_t starts[NR_DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(from[i] >> shift) % NR_DIGITS + 1]++;
	for (size_t digit = 1; digit < NR_DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i] >> shift) % NR_DIGITS]++] = from[i];
}

/* The addresses of one file differ in few digits, so this is several times as fast as qsort(). */
static bool sort(uint64_t *items, size_t count)
{
	op_autofree uint64_t *spare = reallocarray(NULL, count, sizeof(*spare));
	uint64_t differing = 0;

	if (!spare)
		return false;
	for (size_t i = 0; i < count; i++)
		differing |= items[i] ^ items[0];
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if (!((differing >> shift) % NR_DIGITS))
			continue;
		sort_by_digit(items, spare, count, shift);
		memcpy(items, spare, count * sizeof(*items));
	}
	return true;
}

static bool draw_zones(struct op_addresses *addresses)
{
	const uint64_t *items = addresses->list.items;
	const size_t count = addresses->list.count;
	const uint64_t span = items[count - 1] - items[0];
	unsigned bits = 0;

	while (span >> bits > ZONES_PER_ADDRESS * count)
		bits++;

	uint32_t *zones = reallocarray(NULL, (span >> bits) + 2, sizeof(*zones));
	size_t zone = 0;

	if (!zones)
		return false;
	for (size_t i = 0; i < count; i++)
		while (zone <= (items[i] - items[0]) >> bits)
			zones[zone++] = i;
	zones[zone] = count;
	free(addresses->zones);
	addresses->zones = zones;
	addresses->zone_bits = bits;
	return true;
}

bool op_addresses_settle(struct op_addresses *addresses)
{
	size_t kept = 0;

	if (!addresses->list.count)
		return true;
	if (addresses->list.count > UINT32_MAX ||
	    !sort(addresses->list.items, addresses->list.count))
		return false;
	op_vec_each(address, &addresses->list)
		if (!kept || *address != addresses->list.items[kept - 1])
			addresses->list.items[kept++] = *address;
	addresses->list.count = kept;
	return draw_zones(addresses);
}

size_t op_addresses_from(const struct op_addresses *addresses, uint64_t address)
{
	const uint64_t *items = addresses->list.items;
	const size_t count = addresses->list.count;

	if (!count || address <= items[0])
		return 0;
	if (address > items[count - 1])
		return count;

	const uint32_t *zone = &addresses->zones[(address - items[0]) >> addresses->zone_bits];
	size_t low = zone[0], high = zone[1];

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (items[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
