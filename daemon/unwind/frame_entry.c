// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/frame_entry.h"

#include <dwarf.h>

#include "libop/image/eh_number.h"

#define FORMAT_BITS 0x0f /* of an encoding; the others say what it counts from */
#define MAX_AUGMENTATION_SIZE sizeof("zPLRS")

/* What follows an entry's length. */
struct body {
	uint64_t id; /* 0 in a common entry; else how far that lies before @id_offset */
	uint64_t id_offset;
	struct op_cursor rest;
};

static uint64_t offset_of(const struct op_unwind_section *frames, const struct op_cursor *in)
{
	return in->at - (const uint8_t *)frames->bytes;
}

static bool read_body(const struct op_unwind_section *frames, uint64_t offset, struct body *ret)
{
	struct op_cursor in = op_cursor_at(op_cursor_of(frames->bytes, frames->size), offset);
	const uint32_t length = op_cursor_u32(&in);
	const bool is_long = length == UINT32_MAX;

	ret->rest = op_cursor_take(&in, is_long ? op_cursor_u64(&in) : length);
	if (ret->rest.failed)
		return false;
	ret->id_offset = offset_of(frames, &ret->rest);
	ret->id = is_long ? op_cursor_u64(&ret->rest) : op_cursor_u32(&ret->rest);
	return !ret->rest.failed;
}

bool op_frame_entry_next(const struct op_unwind_section *frames, uint64_t offset, uint64_t *ret)
{
	struct body body;

	if (!read_body(frames, offset, &body))
		return false;
	*ret = offset_of(frames, &body.rest) + body.rest.left;
	return true;
}

uint64_t op_frame_entry_address(const struct op_frame_entry *entry, struct op_cursor *in)
{
	const unsigned origin = entry->address_encoding & ~FORMAT_BITS;
	const uint64_t here = entry->frames->address + offset_of(entry->frames, in);
	uint64_t address = op_eh_number(in, entry->kind.is_wide, entry->address_encoding);

	if (origin == DW_EH_PE_pcrel)
		address += here;
	else if (origin != DW_EH_PE_absptr)
		op_cursor_fail(in);
	return entry->kind.is_wide ? address : (uint32_t)address;
}

/* Each of the @letters says what comes next in @data. */
static bool read_augmentation(struct op_frame_entry *entry, const char *letters,
			      struct op_cursor data)
{
	for (; *letters; letters++) {
		if (*letters == 'L')
			op_cursor_skip(&data, 1);
		else if (*letters == 'P')
			op_eh_number(&data, entry->kind.is_wide, op_cursor_u8(&data));
		else if (*letters == 'R')
			entry->address_encoding = op_cursor_u8(&data);
		else if (*letters == 'S')
			entry->is_signal_frame = true;
		else
			return false;
	}
	return !data.failed;
}

static bool read_common(struct op_frame_entry *entry, struct op_cursor in, bool *ret_is_augmented)
{
	const uint8_t version = op_cursor_u8(&in);
	struct op_cursor text = op_cursor_of(in.at, OP_MIN(in.left, MAX_AUGMENTATION_SIZE));
	const char *letters = op_cursor_string(&text);

	if (text.failed || (version != 1 && version != 3 && version != 4))
		return false;
	op_cursor_skip(&in, strlen(letters) + 1);
	op_cursor_skip(&in, version == 4 ? 2 : 0); /* the sizes of an address and a segment */
	entry->code_unit = op_cursor_varint(&in);
	entry->data_unit = op_cursor_signed_varint(&in);
	entry->return_column = version == 1 ? op_cursor_u8(&in) : op_cursor_varint(&in);
	*ret_is_augmented = *letters;
	if (*letters &&
	    (*letters != 'z' ||
	     !read_augmentation(entry, letters + 1, op_cursor_take(&in, op_cursor_varint(&in)))))
		return false;
	entry->opening = in;
	return !in.failed;
}

bool op_frame_entry_read(const struct op_unwind_section *frames, struct op_elf_kind kind,
			 uint64_t offset, struct op_frame_entry *ret)
{
	struct body own, common;
	bool is_augmented;

	*ret = (struct op_frame_entry){ .frames = frames, .kind = kind };
	if (!read_body(frames, offset, &own) || !own.id ||
	    !read_body(frames, own.id_offset - own.id, &common) || common.id ||
	    !read_common(ret, common.rest, &is_augmented))
		return false;
	ret->start = op_frame_entry_address(ret, &own.rest);
	ret->size = op_eh_number(&own.rest, kind.is_wide, ret->address_encoding);
	if (is_augmented)
		op_cursor_skip(&own.rest, op_cursor_varint(&own.rest));
	ret->program = own.rest;
	return !own.rest.failed;
}
