// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/elf/unwind_copy.h"

#include <dwarf.h>

#include "daemon/unwind/cfi.h"

#define CHUNK_SIZE (16 * OP_SPARSE_PAGE_SIZE)
#define INDEX_HEADER_SIZE 12
#define INDEX_ROW_SIZE 8
#define MAX_LAST_ENTRY_SIZE 8192
/* The tables are held twice while they are loaded, and an index may have to be made for them. */
#define COST_OF_BYTE 4

enum stage {
	COPYING_INDEX,
	LOCATING_FRAMES,
	COPYING_FRAMES,
	ENDED
};

struct piece {
	struct op_elf_part part;
	uint8_t *bytes;
	bool *is_missing; /* for each page of the file that it touches */
	uint64_t done;
};

struct op_unwind_copy {
	struct op_elf_head head;
	size_t max_size; /* of the two pieces together */
	enum stage stage;
	struct piece index, frames;
	size_t coverage;
	bool has_holes;
};

static size_t page_of(const struct piece *piece, uint64_t at)
{
	return (piece->part.offset % OP_SPARSE_PAGE_SIZE + at) / OP_SPARSE_PAGE_SIZE;
}

static bool make_piece(struct piece *piece, struct op_elf_part part, size_t max_size)
{
	piece->part = part;
	piece->part.size = OP_MIN(part.size, max_size);
	piece->bytes = calloc(piece->part.size + 1, 1);
	piece->is_missing = calloc(page_of(piece, piece->part.size) + 1, sizeof(bool));
	return piece->bytes && piece->is_missing;
}

/* The cursor has failed unless all of these bytes have been copied. */
static struct op_cursor bytes_of(const struct piece *piece, uint64_t at, uint64_t size)
{
	struct op_cursor rest = op_cursor_at(op_cursor_of(piece->bytes, piece->part.size), at);
	struct op_cursor bytes = op_cursor_take(&rest, size);

	for (size_t page = page_of(piece, at); bytes.left && page <= page_of(piece, at + size - 1);
	     page++)
		if (piece->is_missing[page])
			op_cursor_fail(&bytes);
	return bytes;
}

struct op_unwind_copy *op_unwind_copy_new(const struct op_elf_head *head, size_t limit)
{
	op_cleanup(op_unwind_copy_freep) struct op_unwind_copy *copy = calloc(1, sizeof(*copy));

	if (!copy)
		return NULL;
	copy->head = *head;
	copy->max_size = limit / COST_OF_BYTE;
	return make_piece(&copy->index, head->frame_index, copy->max_size / 4) ? op_steal(copy)
									       : NULL;
}

void op_unwind_copy_free(struct op_unwind_copy *copy)
{
	if (!copy)
		return;
	free(copy->index.bytes);
	free(copy->index.is_missing);
	free(copy->frames.bytes);
	free(copy->frames.is_missing);
	free(copy);
}

static void copy_chunk(struct op_unwind_copy *copy, struct piece *piece,
		       struct op_sparse_file *file)
{
	uint64_t offset = piece->part.offset + piece->done;
	size_t size =
		OP_MIN(piece->part.size - piece->done, CHUNK_SIZE - offset % OP_SPARSE_PAGE_SIZE);
	size_t got = op_sparse_read(file, offset, piece->bytes + piece->done, size).left;

	piece->done += got;
	copy->coverage += got;
	if (file->is_put_off)
		return;
	if (got < size) {
		piece->is_missing[page_of(piece, piece->done)] = copy->has_holes = true;
		piece->done += op_sparse_left_in_page(offset + got);
	}
	if (piece->done >= piece->part.size)
		copy->stage++;
}

/* The index counts addresses from its own. */
static uint64_t take_address(const struct op_unwind_copy *copy, struct op_cursor *in)
{
	return copy->index.part.address + (int32_t)op_cursor_u32(in);
}

/* The address of .eh_frame, or 0. The rows are empty unless all are there, in the usual form. */
static uint64_t parse_index(const struct op_unwind_copy *copy, struct op_cursor *ret_rows)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct op_cursor in = bytes_of(&copy->index, 0, INDEX_HEADER_SIZE);
	const void *form = op_cursor_bytes(&in, sizeof(usual));
	uint64_t address = take_address(copy, &in) + sizeof(usual), count = op_cursor_u32(&in);
	bool is_usual = form && !memcmp(form, usual, sizeof(usual));

	*ret_rows = bytes_of(&copy->index, INDEX_HEADER_SIZE, is_usual * count * INDEX_ROW_SIZE);
	return is_usual ? address : 0;
}

/* Nothing says where .eh_frame ends, but it is soon after the last entry that the index has. */
static struct op_elf_part frames_by_index(const struct op_unwind_copy *copy)
{
	struct op_cursor rows;
	uint64_t address = parse_index(copy, &rows), last = 0;
	struct op_elf_part part = op_elf_load_from(&copy->head, address).part;

	while (rows.left) {
		take_address(copy, &rows); /* of the function */

		uint64_t at = take_address(copy, &rows) - address;

		last = OP_MAX(last, at);
	}
	if (!address)
		part.size = 0;
	else if (last && last < part.size)
		part.size = OP_MIN(part.size, last + MAX_LAST_ENTRY_SIZE);
	return part;
}

static bool locate_frames(struct op_unwind_copy *copy, struct op_sparse_file *file)
{
	struct op_elf_part part = frames_by_index(copy);
	struct op_elf_section section;

	/* A static program has no index. */
	if (!part.size) {
		enum op_elf_presence found =
			op_elf_section_by_name(file, &copy->head, ".eh_frame", &section);

		if (file->is_put_off)
			return true;
		copy->has_holes |= found == OP_ELF_UNREAD;
		if (found == OP_ELF_FOUND)
			part = section.part;
	}
	copy->stage++;
	return make_piece(&copy->frames, part, copy->max_size - copy->index.part.size);
}

bool op_unwind_copy_run(struct op_unwind_copy *copy, struct op_sparse_file *file)
{
	while (copy->stage != ENDED && !file->is_put_off)
		if (copy->stage != LOCATING_FRAMES)
			copy_chunk(copy,
				   copy->stage == COPYING_INDEX ? &copy->index : &copy->frames,
				   file);
		else if (!locate_frames(copy, file))
			return false;
	return true;
}

/* What follows the length of the entry at @at. Empty unless all of it is there. */
static struct op_cursor entry_at(const struct piece *frames, uint64_t at)
{
	struct op_cursor length = bytes_of(frames, at, sizeof(uint32_t));

	return bytes_of(frames, at + sizeof(uint32_t), op_cursor_u32(&length));
}

/* A function's entry begins with the distance back to the common entry that it builds on. */
static bool is_complete(const struct piece *frames, uint64_t at)
{
	struct op_cursor entry = entry_at(frames, at);
	uint32_t distance = op_cursor_u32(&entry);

	return distance && entry_at(frames, at + sizeof(uint32_t) - distance).left;
}

/* Leaves only the rows of complete entries in the index. Returns its size, or 0 if none are. */
static size_t prune_index(struct op_unwind_copy *copy)
{
	uint8_t *kept = copy->index.bytes + INDEX_HEADER_SIZE;
	struct op_cursor rows;
	uint32_t count = 0;

	for (parse_index(copy, &rows); rows.left;) {
		const uint8_t *row = rows.at;

		take_address(copy, &rows); /* of the function */
		if (is_complete(&copy->frames,
				take_address(copy, &rows) - copy->frames.part.address))
			memmove(kept + (size_t)count++ * INDEX_ROW_SIZE, row, INDEX_ROW_SIZE);
	}
	if (!count)
		return 0;
	memcpy(kept - sizeof(count), &(uint32_t){ htole32(count) }, sizeof(count));
	return INDEX_HEADER_SIZE + (size_t)count * INDEX_ROW_SIZE;
}

static size_t size_before_hole(const struct piece *frames)
{
	size_t size = 0;

	for (size_t length; (length = entry_at(frames, size).left);)
		size += sizeof(uint32_t) + length;
	return size;
}

static struct op_cfi *load(const struct op_elf_head *head, const struct op_unwind_section *index,
			   const struct op_unwind_section *frames)
{
	struct op_code_ranges code = { 0 };

	for (size_t i = 0; i < head->nr_loads; i++) {
		const struct op_elf_part *part = &head->loads[i].part;

		if (head->loads[i].is_code)
			op_code_ranges_add(&code, (struct op_file_range){ part->offset, part->size,
									  part->address });
	}
	return op_cfi_of_sections((struct op_elf_kind){ head->is_wide, head->machine }, &code,
				  index, frames);
}

struct op_unwind_result op_unwind_copy_finish(struct op_unwind_copy *copy)
{
	struct op_unwind_section index = { copy->index.bytes, prune_index(copy),
					   copy->index.part.address };
	struct op_unwind_section frames = {
		copy->frames.bytes,
		index.size ? copy->frames.part.size : size_before_hole(&copy->frames),
		copy->frames.part.address,
	};
	struct op_cfi *cfi = frames.size ? load(&copy->head, &index, &frames) : NULL;

	return (struct op_unwind_result){ cfi, cfi ? (index.size + frames.size) * COST_OF_BYTE : 0,
					  copy->coverage, !copy->has_holes };
}
