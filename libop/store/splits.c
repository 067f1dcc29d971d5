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

void op_splits_free(struct op_splits *splits)
{
	op_vec_free(&splits->list);
	op_vec_free(&splits->parts);
}

static uint64_t flags_of(const struct op_splits *splits)
{
	const struct op_part *part = splits->parts.items;
	uint64_t flags = 0;

	op_vec_each(split, &splits->list) {
		for (uint32_t i = 0; i < split->nr_parts; i++, part++) {
			if (!part->count)
				flags |= HAS_UNCOUNTED_PARTS;
			if (part->weight != part->count * split->whole.period)
				flags |= HAS_WEIGHTS;
		}
	}
	return flags;
}

static void put_split(struct op_buffer *columns, struct op_split left, const struct op_part *part,
		      uint64_t flags)
{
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

struct op_error *op_splits_put(const struct op_splits *splits, struct op_buffer *out)
{
	struct op_buffer columns[OP_NR_SPLIT_COLUMNS] = { 0 };
	const struct op_part *parts = splits->parts.items;
	uint64_t flags = flags_of(splits);
	bool failed = false;

	op_vec_each(split, &splits->list) {
		put_split(columns, *split, parts, flags);
		parts += split->nr_parts;
	}
	op_buffer_put_varint(out, flags);
	for (int i = 0; i < OP_NR_SPLIT_COLUMNS; i++) {
		op_buffer_put_varint(out, columns[i].size);
		op_buffer_put(out, columns[i].data, columns[i].size);
		failed |= columns[i].failed;
		op_buffer_free(&columns[i]);
	}
	return failed ? op_error_no_memory() : NULL;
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
