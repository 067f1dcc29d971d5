// SPDX-License-Identifier: GPL-3.0-or-later
/* libdw splits a table into its entries, but has no way to list the bounds of each function. */
#include "pp/symbols/unwind_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libop/image/eh_number.h"
#include "pp/symbols/section_view.h"

/* What the functions of one common entry (CIE) share. */
struct common {
	Dwarf_Off offset;
	uint8_t encoding; /* of their bounds; DW_EH_PE_omit if that is unknown */
};

struct table {
	const struct op_object *object;
	struct op_cursor bytes;
	uint64_t address; /* of @bytes */
	bool is_eh_frame;
	bool is_section; /* else nothing but a terminator tells where it ends */
};

static bool is_narrow(const struct table *table)
{
	return table->object->header.e_ident[EI_CLASS] == ELFCLASS32;
}

/* @in is a part of the table's bytes. */
static uint64_t read_address(const struct table *table, struct op_cursor *in, uint8_t encoding)
{
	uint64_t here = table->address + (in->at - table->bytes.at);
	uint64_t address = op_eh_number(in, !is_narrow(table), encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		address += here;
	else if (encoding & 0xf0)
		op_cursor_fail(in);
	return is_narrow(table) ? (uint32_t)address : address;
}

/* Each letter of the augmentation may have data, and that of R is the encoding. */
static uint8_t encoding_of(const struct table *table, const Dwarf_CIE *cie)
{
	struct op_cursor data = op_cursor_of(cie->augmentation_data, cie->augmentation_data_size);
	uint8_t encoding = DW_EH_PE_absptr;

	if (cie->augmentation[0] != 'z')
		return cie->augmentation[0] ? DW_EH_PE_omit : encoding;
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R') {
			encoding = op_cursor_u8(&data);
			break;
		}
		if (*letter == 'P')
			op_eh_number(&data, !is_narrow(table), op_cursor_u8(&data));
		else if (*letter == 'L')
			op_cursor_skip(&data, 1);
		else if (!strchr("SBG", *letter))
			op_cursor_fail(&data);
	}
	return data.failed ? DW_EH_PE_omit : encoding;
}

static bool read_bounds(const struct table *table, const Dwarf_FDE *fde, uint8_t encoding,
			struct op_unwind_range *ret)
{
	struct op_cursor in = op_cursor_of(fde->start, OP_MAX(fde->start, fde->end) - fde->start);

	ret->start = read_address(table, &in, encoding);
	ret->size = op_eh_number(&in, !is_narrow(table), encoding);
	/* A linker leaves 0 or -1 as the start of a function that it threw away. */
	return !in.failed && ret->start && ret->start + ret->size > ret->start;
}

static int compare_commons(const void *a, const void *b)
{
	return OP_COMPARE(((const struct common *)a)->offset, ((const struct common *)b)->offset);
}

static struct op_error *read_table(const struct table *table, struct op_unwind_ranges *ranges)
{
	Elf_Data data = { .d_buf = (void *)table->bytes.at, .d_size = table->bytes.left };
	op_autovec OP_VEC(struct common) commons = { 0 };

	for (Dwarf_Off at = 0, next; at < data.d_size; at = next) {
		struct op_cursor length = op_cursor_at(table->bytes, at);
		struct op_unwind_range range;
		Dwarf_CFI_Entry entry;

		/* Tables that were joined may each keep their terminator. */
		next = at + sizeof(uint32_t);
		if (!op_cursor_u32(&length) && table->is_section)
			continue;
		if (dwarf_next_cfi(table->object->header.e_ident, &data, table->is_eh_frame, at,
				   &next, &entry))
			break;
		if (dwarf_cfi_cie_p(&entry)) {
			OP_TRY_ALLOC(op_vec_push(
				&commons, (struct common){ at, encoding_of(table, &entry.cie) }));
			continue;
		}

		const struct common key = { .offset = entry.fde.CIE_pointer };
		const struct common *common = commons.count
						      ? bsearch(&key, commons.items, commons.count,
								sizeof(key), compare_commons)
						      : NULL;

		if (common && read_bounds(table, &entry.fde, common->encoding, &range))
			OP_TRY_ALLOC(op_vec_push(&ranges->list, range));
	}
	return NULL;
}

/* In a file without sections, a segment leads to the .eh_frame_hdr, and that to the table. */
static struct op_error *read_by_segment(const struct op_object *object,
					struct op_unwind_ranges *ranges)
{
	struct table index = { .object = object }, table = { object, .is_eh_frame = true };
	GElf_Phdr segment;
	int at = 0;

	if (!op_object_next_segment(object, PT_GNU_EH_FRAME, &at, &segment))
		return NULL;
	index.address = segment.p_vaddr;
	index.bytes = op_object_bytes_from(object, index.address, segment.p_filesz);

	struct op_cursor in = index.bytes;
	uint8_t version = op_cursor_u8(&in), encoding = op_cursor_u8(&in);

	op_cursor_skip(&in, 2);
	table.address = read_address(&index, &in, encoding);
	if (in.failed || version != 1)
		return NULL;
	table.bytes = op_object_bytes_from(object, table.address, OP_MAX_SECTION_SIZE);
	return read_table(&table, ranges);
}

static int compare_ranges(const void *a, const void *b)
{
	const struct op_unwind_range *x = a, *y = b;

	return OP_COMPARE(x->start, y->start) ?: OP_COMPARE(y->size, x->size);
}

/* Both tables may list a function. Of ranges that overlap, each ends where the next begins. */
static void settle(struct op_unwind_ranges *ranges)
{
	size_t kept = 0;

	op_vec_sort(&ranges->list, compare_ranges);
	op_vec_each(range, &ranges->list) {
		struct op_unwind_range *last = kept ? &ranges->list.items[kept - 1] : NULL;

		if (last && last->start == range->start)
			continue;
		if (last)
			last->size = OP_MIN(last->size, range->start - last->start);
		ranges->list.items[kept++] = *range;
	}
	ranges->list.count = kept;
}

static struct op_error *read_tables(const struct op_object *object, struct op_unwind_ranges *ranges)
{
	static const char *const names[] = { ".eh_frame", ".debug_frame" };
	struct op_section section;

	if (object->header.e_type == ET_REL || object->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	for (size_t i = 0; i < OP_ARRAY_SIZE(names); i++) {
		if (!op_section_by_name(object, names[i], &section) ||
		    (section.header.sh_flags & SHF_COMPRESSED))
			continue;

		op_autoview struct op_section_view view = op_section_view_open(object, &section);
		const struct table table = { object, view.bytes, section.header.sh_addr,
					     .is_eh_frame = i == 0, .is_section = true };

		OP_TRY(read_table(&table, ranges));
	}
	if (!ranges->list.count && op_object_has_code(object))
		OP_TRY(read_by_segment(object, ranges));
	return NULL;
}

struct op_error *op_unwind_ranges_read(const struct op_object *object,
				       struct op_unwind_ranges *ranges)
{
	OP_TRY(read_tables(object, ranges));
	settle(ranges);
	return NULL;
}

/* Of the ranges that begin after one address and not after the next. Empty if there are none. */
struct extremes {
	struct op_unwind_range first, last;
};

struct op_error *op_unwind_ranges_read_near(const struct op_object *object,
					    const struct op_addresses *addresses,
					    struct op_unwind_ranges *ranges)
{
	op_autofree struct extremes *gaps = calloc(addresses->list.count + 1, sizeof(*gaps));

	OP_TRY_ALLOC(gaps);
	OP_TRY(read_tables(object, ranges));
	op_vec_each(range, &ranges->list) {
		struct extremes *gap = &gaps[op_addresses_from(addresses, range->start)];

		if (!gap->first.size || range->start < gap->first.start)
			gap->first = *range;
		if (range->start > gap->last.start ||
		    (range->start == gap->last.start && range->size > gap->last.size))
			gap->last = *range;
	}
	ranges->list.count = 0;
	for (size_t i = 0; i <= addresses->list.count; i++)
		OP_TRY_ALLOC(!gaps[i].first.size || (op_vec_push(&ranges->list, gaps[i].first) &&
						     op_vec_push(&ranges->list, gaps[i].last)));
	settle(ranges);
	return NULL;
}

const struct op_unwind_range *op_unwind_range_from(const struct op_unwind_ranges *ranges,
						   uint64_t address)
{
	size_t low = 0, high = ranges->list.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct op_unwind_range *range = &ranges->list.items[middle];

		if (range->start + range->size <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < ranges->list.count ? &ranges->list.items[low] : NULL;
}
