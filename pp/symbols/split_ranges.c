// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/split_ranges.h"

#include <dwarf.h>

/* DWARF 5 gave new numbers to attributes that were GNU's. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned gnu_name,
			       Dwarf_Attribute *room)
{
	return dwarf_attr(die, name, room) ?: dwarf_attr(die, gnu_name, room);
}

bool op_skeleton_read(const struct op_dwarf *dwarf, Dwarf_Die *unit, struct op_skeleton *ret)
{
	Dwarf_Word addresses = 0, ranges = 0;
	Dwarf_Attribute room;

	*ret = (struct op_skeleton){
		.name = dwarf_formstring(either(unit, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &room)),
	};
	if (!ret->name || dwarf_cu_info(unit->cu, &ret->version, NULL, NULL, NULL, &ret->id,
					&ret->address_size, &ret->offset_size))
		return false;
	ret->folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &room));
	dwarf_lowpc(unit, &ret->base);
	dwarf_formudata(either(unit, DW_AT_addr_base, DW_AT_GNU_addr_base, &room), &addresses);
	dwarf_formudata(dwarf_attr(unit, DW_AT_GNU_ranges_base, &room), &ranges);
	ret->addresses = op_cursor_at(dwarf->debug_addr, addresses);
	ret->ranges = op_cursor_at(dwarf->debug_ranges, ranges);
	return true;
}

static uint64_t take_word(struct op_cursor *in, uint8_t size)
{
	return size == sizeof(uint64_t) ? op_cursor_u64(in) : op_cursor_u32(in);
}

/* Word number @index of @table. If there is none, @user fails. */
static uint64_t word_at(struct op_cursor table, uint64_t index, uint8_t size,
			struct op_cursor *user)
{
	op_cursor_skip(&table, OP_MIN(index, UINT32_MAX) * size);

	uint64_t word = take_word(&table, size);

	if (table.failed)
		op_cursor_fail(user);
	return word;
}

static uint64_t take_indexed(struct op_cursor *in, const struct op_skeleton *skeleton)
{
	return word_at(skeleton->addresses, op_cursor_varint(in), skeleton->address_size, in);
}

static bool is_indexed_address(const Dwarf_Attribute *attribute)
{
	return attribute->form == DW_FORM_addrx || attribute->form == DW_FORM_GNU_addr_index ||
	       (attribute->form >= DW_FORM_addrx1 && attribute->form <= DW_FORM_addrx4);
}

/* The address that @name gives, or the constant that it adds to @base. */
static bool read_address(const struct op_skeleton *skeleton, Dwarf_Die *die, unsigned name,
			 uint64_t base, uint64_t *ret)
{
	struct op_cursor outcome = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr(die, name, &attribute), &value))
		return false;
	*ret = is_indexed_address(&attribute)
		       ? word_at(skeleton->addresses, value, skeleton->address_size, &outcome)
		       : base + value;
	return !outcome.failed;
}

/* Empty if @die has no list. */
static struct op_cursor list_of(const struct op_skeleton *skeleton,
				const struct op_split_file *file, Dwarf_Die *die)
{
	struct op_cursor info = file->shares[OP_SPLIT_INFO];
	struct op_cursor lists =
		skeleton->version < 5 ? skeleton->ranges : file->shares[OP_SPLIT_RNGLISTS];
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, DW_AT_ranges, &attribute))
		return op_cursor_of(NULL, 0);

	struct op_cursor value = op_cursor_at(info, attribute.valp - info.at);
	uint64_t offset;

	if (attribute.form == DW_FORM_rnglistx) {
		/* After the header come the offsets of the lists, which count from there. */
		op_cursor_skip(&lists, skeleton->offset_size == sizeof(uint64_t) ? 20 : 12);
		offset = word_at(lists, op_cursor_varint(&value), skeleton->offset_size, &value);
	} else {
		offset = take_word(&value, skeleton->offset_size);
	}
	return value.failed ? value : op_cursor_at(lists, offset);
}

/* The next of the pairs in DWARF 4's .debug_ranges. */
static bool next_pair(struct op_split_ranges *ranges, uint8_t size, uint64_t *start, uint64_t *end)
{
	const uint64_t sets_base = size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;

	for (;;) {
		uint64_t first = take_word(&ranges->list, size);
		uint64_t second = take_word(&ranges->list, size);

		if (ranges->list.failed || (!first && !second))
			return false;
		if (first != sets_base) {
			*start = ranges->base + first;
			*end = ranges->base + second;
			return true;
		}
		ranges->base = second;
	}
}

/* The next range in a list of DWARF 5. A split unit has no relocations, and so no plain address. */
static bool next_entry(struct op_split_ranges *ranges, const struct op_skeleton *skeleton,
		       uint64_t *start, uint64_t *end)
{
	struct op_cursor *in = &ranges->list;
	uint8_t kind;

	while ((kind = op_cursor_u8(in)) == DW_RLE_base_addressx)
		ranges->base = take_indexed(in, skeleton);
	switch (kind) {
	case DW_RLE_startx_endx:
		*start = take_indexed(in, skeleton);
		*end = take_indexed(in, skeleton);
		break;
	case DW_RLE_startx_length:
		*start = take_indexed(in, skeleton);
		*end = *start + op_cursor_varint(in);
		break;
	case DW_RLE_offset_pair:
		*start = ranges->base + op_cursor_varint(in);
		*end = ranges->base + op_cursor_varint(in);
		break;
	default:
		return false;
	}
	return !in->failed;
}

bool op_split_ranges_next(struct op_split_ranges *ranges, const struct op_skeleton *skeleton,
			  const struct op_split_file *file, Dwarf_Die *die, uint64_t *ret_start,
			  uint64_t *ret_end)
{
	if (!ranges->has_begun) {
		*ranges = (struct op_split_ranges){ true, list_of(skeleton, file, die),
						    skeleton->base };
		if (!ranges->list.left)
			return read_address(skeleton, die, DW_AT_low_pc, 0, ret_start) &&
			       read_address(skeleton, die, DW_AT_high_pc, *ret_start, ret_end);
	}
	return skeleton->version < 5 ? next_pair(ranges, skeleton->address_size, ret_start, ret_end)
				     : next_entry(ranges, skeleton, ret_start, ret_end);
}
