// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/splits.h"

#include "libop/store/sections.h"

/* The numbers are stored. */
enum flag {
	HAS_UNCOUNTED_PARTS = 1, /* a part may have a count of 0, and only a weight */
	HAS_WEIGHTS = 2,	 /* a part's weight may be other than its count times the period */
};

/* With one place, or one sample, there can be only one part. */
static bool has_stored_size(const struct op_whole *whole, uint64_t flags)
{
	return whole->nr_places > 1 && (whole->count > 1 || flags & HAS_UNCOUNTED_PARTS);
}

/* With no more samples left than parts, each part has one. */
static bool has_stored_count(const struct op_split *left, uint64_t flags)
{
	return left->whole.count > left->nr_parts || flags & HAS_UNCOUNTED_PARTS;
}

static void take_part(struct op_split *left, const struct op_part *part)
{
	left->whole.count -= part->count;
	left->whole.weight -= part->weight;
	left->nr_parts--;
}

void op_split_writer_free(struct op_split_writer *writer)
{
	for (int i = 0; i < OP_NR_SPLIT_COLUMNS; i++)
		op_buffer_free(&writer->columns[i]);
}

void op_split_preview(struct op_split_writer *writer, const struct op_part *part, uint64_t period)
{
	if (!part->count)
		writer->flags |= HAS_UNCOUNTED_PARTS;
	if (part->weight != part->count * period)
		writer->flags |= HAS_WEIGHTS;
}

void op_split_put(struct op_split_writer *writer, struct op_split split,
		  const struct op_part *parts)
{
	struct op_buffer *columns = writer->columns;
	const uint64_t flags = writer->flags;
	const struct op_part *part = parts;
	struct op_split left = split;

	if (left.whole.nr_places == 1)
		return;
	if (has_stored_size(&left.whole, flags))
		op_buffer_put_varint(&columns[OP_SPLIT_SIZES], left.nr_parts - 1);
	for (uint32_t next_place = 0;; take_part(&left, part++)) {
		op_buffer_put_varint(&columns[OP_SPLIT_PLACES], part->place - next_place);
		next_place = part->place + 1;
		if (left.nr_parts == 1)
			return;
		if (has_stored_count(&left, flags))
			op_buffer_put_varint(&columns[OP_SPLIT_COUNTS], part->count);
		if (flags & HAS_WEIGHTS)
			op_buffer_put_varint(
				&columns[OP_SPLIT_WEIGHTS],
				op_fold_sign(part->weight - part->count * left.whole.period));
	}
}

struct op_error *op_split_writer_finish(const struct op_split_writer *writer, struct op_buffer *out)
{
	op_buffer_put_varint(out, writer->flags);
	for (int i = 0; i < OP_NR_SPLIT_COLUMNS; i++) {
		OP_TRY(op_buffer_check(&writer->columns[i]));
		op_buffer_put_varint(out, writer->columns[i].size);
		op_buffer_put(out, writer->columns[i].data, writer->columns[i].size);
	}
	return NULL;
}

struct op_split_reader op_split_reader_of(struct op_cursor *in)
{
	struct op_split_reader reader = { .in = in, .flags = op_cursor_varint(in) };

	if (reader.flags & ~(uint64_t)(HAS_UNCOUNTED_PARTS | HAS_WEIGHTS))
		op_cursor_fail(in);
	for (int i = 0; i < OP_NR_SPLIT_COLUMNS; i++)
		reader.columns[i] = op_cursor_take(in, op_cursor_varint(in));
	return reader;
}

static uint64_t get_up_to(struct op_split_reader *reader, enum op_split_column column,
			  uint64_t most)
{
	uint64_t value = op_cursor_varint(&reader->columns[column]);

	if (value <= most && !reader->columns[column].failed)
		return value;
	op_cursor_fail(reader->in);
	return 0;
}

void op_split_begin(struct op_split_reader *reader, struct op_whole whole)
{
	reader->left = (struct op_split){ whole, 1 };
	reader->next_place = 0;
	if (!whole.nr_places)
		op_cursor_fail(reader->in);
	if (has_stored_size(&whole, reader->flags))
		reader->left.nr_parts += get_up_to(reader, OP_SPLIT_SIZES, whole.nr_places - 1);
}

bool op_split_next(struct op_split_reader *reader, struct op_part *ret)
{
	struct op_split *left = &reader->left;

	if (!left->nr_parts || reader->in->failed)
		return false;

	/* The last part takes all that is left. */
	struct op_part part = { reader->next_place, left->whole.count, left->whole.weight };

	if (left->whole.nr_places > 1)
		part.place += get_up_to(reader, OP_SPLIT_PLACES,
					left->whole.nr_places - left->nr_parts - part.place);
	if (left->nr_parts > 1) {
		part.count = has_stored_count(left, reader->flags)
				     ? get_up_to(reader, OP_SPLIT_COUNTS, left->whole.count)
				     : 1;
		part.weight = part.count * left->whole.period;
		if (reader->flags & HAS_WEIGHTS)
			part.weight +=
				op_unfold_sign(get_up_to(reader, OP_SPLIT_WEIGHTS, UINT64_MAX));
	}
	if (part.count > left->whole.count ||
	    (!part.count && !(reader->flags & HAS_UNCOUNTED_PARTS)))
		op_cursor_fail(reader->in);
	take_part(left, &part);
	reader->next_place = part.place + 1;
	*ret = part;
	return !reader->in->failed;
}
