// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/go_table.h"

#define NO_FILE UINT32_MAX
#define LONGEST_TEXT (1 << 20)

/* The entry after the last function's gives the end of the code. */
static struct op_cursor entry_at(const struct op_go_table *table, uint64_t number)
{
	return op_cursor_at(table->index, number * 2 * table->field_size);
}

uint64_t op_go_function_start(const struct op_go_table *table, uint64_t number)
{
	struct op_cursor entry = entry_at(table, number);

	return table->base + op_go_word(&entry, table->field_size);
}

static void read_old_header(struct op_go_table *table, struct op_cursor whole, struct op_cursor in)
{
	table->index = in;
	table->records = table->names = table->runs = table->files = whole;
	in = op_cursor_at(entry_at(table, table->count), table->field_size);
	table->file_numbers = op_cursor_at(whole, op_cursor_u32(&in));
}

static void read_new_header(struct op_go_table *table, struct op_cursor whole, struct op_cursor in)
{
	const unsigned word_size = table->module.word_size;
	struct op_cursor *parts[] = { &table->names, &table->file_numbers, &table->files,
				      &table->runs, &table->records };

	op_cursor_skip(&in, word_size); /* the number of files */
	if (table->module.layout >= OP_GO_1_18) {
		table->base = op_go_word(&in, word_size);
		table->field_size = sizeof(uint32_t);
	}
	for (size_t i = 0; i < OP_ARRAY_SIZE(parts); i++)
		*parts[i] = op_cursor_at(whole, op_go_word(&in, word_size));
	table->index = table->records;
	/* Go 1.26 leaves the base out of the header, and with cgo it is not the start of .text. */
	if (table->module.layout >= OP_GO_1_18 && table->module.first_pc)
		table->base += table->module.first_pc - op_go_function_start(table, 0);
}

/* That the code fits in the file also bounds the work of walking through runs. */
static bool is_sound(const struct op_go_table *table, const struct op_go_file *file)
{
	if (table->count > table->index.left ||
	    entry_at(table, table->count).left < table->field_size ||
	    (table->module.layout >= OP_GO_1_18 && !table->base))
		return false;
	for (uint64_t i = 0; i < table->count; i++)
		if (op_go_function_start(table, i) > op_go_function_start(table, i + 1))
			return false;

	uint64_t first = op_go_function_start(table, 0),
		 end = op_go_function_start(table, table->count);

	return end - first <= file->size &&
	       (!table->module.first_pc ||
		(table->module.first_pc == first && table->module.end_pc == end));
}

struct op_error *op_go_table_open(const struct op_go_file *file, struct op_go_table *table)
{
	OP_TRY(op_go_module_find(file, &table->module));
	if (!table->module.table)
		return NULL;

	const struct op_cursor whole = op_cursor_of(table->module.table, table->module.size);
	struct op_cursor in = op_cursor_at(whole, sizeof(uint32_t) + sizeof(uint16_t));

	table->quantum = op_cursor_u8(&in);
	table->field_size = table->module.word_size;
	op_cursor_skip(&in, 1);
	table->count = op_go_word(&in, table->module.word_size);
	if (table->module.layout == OP_GO_1_2)
		read_old_header(table, whole, in);
	else
		read_new_header(table, whole, in);
	if (!is_sound(table, file))
		return op_error_new(OP_ERR_CORRUPT,
				    "Go's table of functions in %s is damaged, or does not fit its "
				    "code; build it without -ldflags=-s",
				    file->path);
	return NULL;
}

struct op_go_run op_go_run_at(const struct op_go_table *table, uint32_t offset)
{
	struct op_go_run run = { op_cursor_at(table->runs, offset), table->quantum, 0, UINT32_MAX };

	if (!offset)
		op_cursor_fail(&run.in);
	return run;
}

bool op_go_run_reach(struct op_go_run *run, uint64_t distance)
{
	while (run->end <= distance) {
		uint32_t change = op_cursor_varint(&run->in);
		uint32_t length = change || !run->end ? op_cursor_varint(&run->in) : 0;

		if (!length || !run->quantum) {
			op_cursor_fail(&run->in);
			return false;
		}
		run->value += change & 1 ? ~(change >> 1) : change >> 1;
		run->end += (uint64_t)length * run->quantum;
	}
	return true;
}

/* NULL if there is none. */
static const char *text_at(struct op_cursor texts, uint32_t offset)
{
	struct op_cursor in = op_cursor_at(texts, offset);
	struct op_cursor part = op_cursor_take(&in, OP_MIN(in.left, LONGEST_TEXT));
	const char *text = op_cursor_string(&part);

	return *text ? text : NULL;
}

bool op_go_function_read(const struct op_go_table *table, uint64_t number,
			 struct op_go_function *ret)
{
	struct op_cursor entry = op_cursor_at(entry_at(table, number), table->field_size);
	struct op_cursor in = op_cursor_at(table->records, op_go_word(&entry, table->field_size));

	op_cursor_skip(&in, table->field_size);
	ret->name = text_at(table->names, op_cursor_u32(&in));
	op_cursor_skip(&in, 2 * sizeof(uint32_t));
	ret->depths = op_cursor_u32(&in);
	ret->files = op_cursor_u32(&in);
	ret->lines = op_cursor_u32(&in);
	op_cursor_skip(&in, sizeof(uint32_t));
	ret->first_file = table->module.layout == OP_GO_1_2 ? 0 : op_cursor_u32(&in);

	/* Go 1.20 has added the first line. Then comes a byte for the kind of function. */
	struct op_cursor flags = op_cursor_at(in, table->module.layout >= OP_GO_1_20 ? 5 : 1);

	ret->flags = table->module.layout == OP_GO_1_2 ? 0 : op_cursor_u8(&flags);
	ret->start = op_go_function_start(table, number);

	/*
	 * Padding or C code may lie before the next function. The runs of the stack's depth end
	 * with this one's code. C code that Go's linker has listed has none, and so no known size.
	 */
	uint64_t room = op_go_function_start(table, number + 1) - ret->start;
	struct op_go_run depths = op_go_run_at(table, ret->depths);

	op_go_run_reach(&depths, room - 1);
	ret->size = OP_MIN(depths.end, room);
	return !in.failed && ret->name;
}

const char *op_go_file_name(const struct op_go_table *table, const struct op_go_function *function,
			    uint32_t number)
{
	struct op_cursor in = op_cursor_at(
		table->file_numbers, ((uint64_t)function->first_file + number) * sizeof(uint32_t));
	uint32_t offset = op_cursor_u32(&in);

	/* In the layout of Go 1.2, the count of files has the place of file 0. */
	if (in.failed || offset == NO_FILE || (table->module.layout == OP_GO_1_2 && !number))
		return NULL;
	return text_at(table->files, offset);
}
