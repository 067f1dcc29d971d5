// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/tables_layout.h"

#define NR_TOKENS 256
#define TOKEN_INDEX_SIZE (2 * NR_TOKENS)
#define NAMES_PER_MARKER 256

/* These bound the time that hostile bytes can take. Real kernels need under a tenth of each. */
#define MAX_DIGIT_RUNS 256
#define MAX_NAME_STEPS (32 << 20)

/* Positions are offsets into the memory. */
struct search {
	struct op_tables_memory memory;
	struct op_tables_layout *layout;
	size_t tokens_at, index_at, count_at;
	size_t steps;
};

static size_t align_up(size_t offset, size_t alignment)
{
	return (offset + alignment - 1) & ~(alignment - 1);
}

static struct op_cursor from(const struct search *search, size_t offset)
{
	return op_cursor_at(search->memory.bytes, offset);
}

static size_t position(const struct search *search, struct op_cursor cursor)
{
	return cursor.at - search->memory.bytes.at;
}

/* The index gives the offset of each token, and so of the table, which must end just before it. */
static bool check_token_index(struct search *search, size_t digits_at, size_t index_at)
{
	struct op_cursor index = from(search, index_at);
	struct op_cursor zero_entry = op_cursor_at(index, 2 * '0');
	size_t tokens_at = digits_at - op_cursor_u16(&zero_entry);

	if (tokens_at > digits_at ||
	    index_at - tokens_at > OP_TABLES_TOKENS_SIZE - TOKEN_INDEX_SIZE)
		return false;

	struct op_cursor rest = from(search, tokens_at);
	struct op_cursor tokens = op_cursor_take(&rest, index_at - tokens_at);

	for (unsigned i = 0; i < NR_TOKENS; i++) {
		if (tokens_at + op_cursor_u16(&index) != position(search, tokens))
			return false;
		search->layout->tokens[i] = op_span_of(op_cursor_string(&tokens));
	}
	search->tokens_at = tokens_at;
	search->index_at = index_at;
	return !index.failed && !tokens.failed;
}

/* A character that occurs in any name is its own token, so the ten digits stand in a row. */
static bool find_tokens(struct search *search)
{
	static const char digits[] = { '0', 0, '1', 0, '2', 0, '3', 0, '4', 0,
				       '5', 0, '6', 0, '7', 0, '8', 0, '9', 0 };
	struct op_cursor rest = search->memory.bytes;

	for (unsigned runs = 0; runs < MAX_DIGIT_RUNS; runs++) {
		const uint8_t *run = memmem(rest.at, rest.left, digits, sizeof(digits));

		if (!run)
			return false;
		op_cursor_skip(&rest, run - rest.at);

		size_t digits_at = position(search, rest);
		struct op_cursor table =
			op_cursor_of(run, OP_MIN(rest.left, OP_TABLES_TOKENS_SIZE));

		for (unsigned token = '0'; token < NR_TOKENS; token++)
			op_cursor_string(&table);
		for (size_t alignment = 4; alignment <= 8; alignment *= 2)
			if (check_token_index(search, digits_at,
					      align_up(position(search, table), alignment)))
				return true;
		op_cursor_skip(&rest, sizeof(digits));
	}
	return false;
}

bool op_tables_have_tokens(struct op_tables_memory memory)
{
	struct op_tables_layout layout;

	return find_tokens(&(struct search){ .memory = memory, .layout = &layout });
}

struct op_cursor op_tables_next_name(struct op_cursor *names)
{
	size_t size = op_cursor_u8(names);

	if (size & 0x80)
		size = (size & 0x7f) | (size_t)op_cursor_u8(names) << 7;
	return op_cursor_take(names, size);
}

/* Passes @count names. False unless each begins with a letter that nm would print. */
static bool skip_names(struct search *search, struct op_cursor *names, uint32_t count)
{
	for (; count; count--) {
		struct op_cursor name = op_tables_next_name(names);
		struct op_span first = search->layout->tokens[op_cursor_u8(&name)];

		if (++search->steps > MAX_NAME_STEPS || name.failed || !first.size ||
		    !strchr("tTdDrRbBwWaAvVnNgGsSiu?", first.at[0]))
			return false;
	}
	return true;
}

/* A marker is the offset of every 256th name. */
static bool check_markers(struct search *search, struct op_cursor markers, size_t width)
{
	const struct op_tables_layout *layout = search->layout;
	struct op_cursor names = layout->names;

	for (uint32_t done = 0; done < layout->count; done += NAMES_PER_MARKER) {
		uint64_t marker = width == 8 ? op_cursor_u64(&markers) : op_cursor_u32(&markers);

		if (markers.failed || marker != layout->names.left - names.left ||
		    !skip_names(search, &names, OP_MIN(layout->count - done, NAMES_PER_MARKER)))
			return false;
	}
	return true;
}

static bool check_names(struct search *search, size_t alignment)
{
	struct op_tables_layout *layout = search->layout;
	struct op_cursor names = op_cursor_of(search->memory.bytes.at, search->tokens_at);

	op_cursor_skip(&names, search->count_at + alignment);
	layout->names = names;
	if (search->count_at % alignment || !skip_names(search, &names, layout->count))
		return false;

	struct op_cursor markers = from(search, align_up(position(search, names), alignment));

	return check_markers(search, markers, 4) || check_markers(search, markers, 8);
}

/* Nothing says where the names begin, so try each word before the tokens as their count. */
static bool find_names(struct search *search)
{
	for (size_t at = search->tokens_at & ~(size_t)3; at && search->steps < MAX_NAME_STEPS;) {
		struct op_cursor word = from(search, at -= 4);
		uint32_t count = op_cursor_u32(&word);

		/* It takes a second marker to tell names from chance. */
		if (count <= NAMES_PER_MARKER || count > OP_TABLES_MAX_SYMBOLS ||
		    count > (search->tokens_at - at) / 2)
			continue;
		search->count_at = at;
		search->layout->count = count;
		if (check_names(search, 8) || check_names(search, 4))
			return true;
	}
	return false;
}

static int32_t offset_of(const struct op_tables_layout *layout, uint32_t symbol)
{
	struct op_cursor offset = op_cursor_at(layout->offsets, 4 * (uint64_t)symbol);

	return (int32_t)op_cursor_u32(&offset);
}

uint64_t op_tables_address(const struct op_tables_layout *layout, uint32_t symbol)
{
	int64_t offset = offset_of(layout, symbol);

	if (layout->encoding == OP_TABLES_FROM_PLACE)
		return layout->base + 4 * (uint64_t)symbol + offset;
	if (layout->encoding == OP_TABLES_FROM_BASE)
		return layout->base + (uint32_t)offset;
	return offset < 0 ? layout->base - 1 - offset : (uint64_t)offset;
}

/* The symbols are sorted by address, which bytes that are read in the wrong way are not. */
static bool check_addresses(const struct op_tables_layout *layout)
{
	uint64_t first = op_tables_address(layout, 0), last = first;

	if (layout->offsets.left / 4 < layout->count || layout->base < OP_LINUX_MAP_START)
		return false;
	for (uint32_t symbol = 1; symbol < layout->count; symbol++) {
		uint64_t address = op_tables_address(layout, symbol);

		if (address < last)
			return false;
		last = address;
	}
	return last > first && last >= OP_LINUX_MAP_START;
}

static bool try_from_base(struct search *search, size_t offsets_at)
{
	struct op_tables_layout *layout = search->layout;

	layout->offsets = from(search, offsets_at);

	struct op_cursor base = op_cursor_at(layout->offsets, align_up(4 * layout->count, 8));

	layout->base = op_cursor_u64(&base);
	layout->encoding =
		offset_of(layout, layout->count - 1) < 0 ? OP_TABLES_PER_CPU : OP_TABLES_FROM_BASE;
	return check_addresses(layout);
}

static bool try_from_place(struct search *search, size_t offsets_at)
{
	struct op_tables_layout *layout = search->layout;

	layout->offsets = from(search, offsets_at);
	layout->base = search->memory.address + offsets_at;
	layout->encoding = OP_TABLES_FROM_PLACE;
	/* The code comes before the tables. */
	return offset_of(layout, 0) < 0 && check_addresses(layout);
}

static bool find_offsets(struct search *search)
{
	size_t after = search->index_at + TOKEN_INDEX_SIZE;
	size_t with_base = align_up(4 * search->layout->count, 8) + 8;

	return (search->count_at >= with_base &&
		try_from_base(search, search->count_at - with_base)) ||
	       try_from_base(search, after) || try_from_place(search, after);
}

static struct op_error *unknown_layout(const char *missing)
{
	return op_error_new(OP_ERR_UNSUPPORTED,
			    "its kallsyms tables have an unknown layout (found no %s)", missing);
}

struct op_error *op_tables_locate(struct op_tables_memory memory, struct op_tables_layout *ret)
{
	struct search search = { .memory = memory, .layout = ret };

	if (!find_tokens(&search))
		return op_error_new(OP_ERR_NOT_FOUND, "it has no kallsyms tables");
	if (!find_names(&search))
		return unknown_layout("names");
	return find_offsets(&search) ? NULL : unknown_layout("addresses");
}
