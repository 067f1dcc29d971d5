// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The table has an index, which lists each function's start and where its record is, in order of
 * address. A record leads to the name, and to runs: lists of a value for each stretch of the code.
 */
#include "pp/symbols/go_table.h"

#include "pp/symbols/go_module.h"

#define NO_FILE UINT32_MAX
#define LONGEST_TEXT (1 << 20)

/* In the layout of Go 1.2, most of the parts are the whole table. */
struct table {
	struct op_go_module module;
	struct op_cursor index, records, names, runs;
	struct op_cursor file_numbers, files; /* the first has positions in the second */
	uint64_t count;
	unsigned quantum;    /* lengths of code count in these */
	unsigned field_size; /* in the index, and of a record's own start */
	uint64_t base;	     /* the index's addresses count from here */
};

struct function {
	uint64_t start, size;
	const char *name;
	uint32_t files, lines; /* their runs */
	uint32_t first_file;   /* of its unit, in the file numbers */
};

/* A walk through runs: @value holds up to @end, which counts from the function's start. */
struct run {
	struct op_cursor in;
	unsigned quantum;
	uint64_t end;
	uint32_t value;
};

static void table_free(struct table *table)
{
	op_go_module_free(&table->module);
}

/* The entry after the last function's gives the end of the code. */
static struct op_cursor entry_at(const struct table *table, uint64_t number)
{
	return op_cursor_at(table->index, number * 2 * table->field_size);
}

static uint64_t start_of(const struct table *table, uint64_t number)
{
	struct op_cursor entry = entry_at(table, number);

	return table->base + op_go_word(&entry, table->field_size);
}

static void read_old_header(struct table *table, struct op_cursor whole, struct op_cursor in)
{
	table->index = in;
	table->records = table->names = table->runs = table->files = whole;
	in = op_cursor_at(entry_at(table, table->count), table->field_size);
	table->file_numbers = op_cursor_at(whole, op_cursor_u32(&in));
}

static void read_new_header(struct table *table, struct op_cursor whole, struct op_cursor in)
{
	const unsigned word_size = table->module.word_size;
	struct op_cursor *parts[] = { &table->names, &table->file_numbers, &table->files,
				      &table->runs, &table->records };

	op_cursor_skip(&in, word_size); /* the number of files */
	if (table->module.layout == OP_GO_1_18) {
		table->base = op_go_word(&in, word_size);
		table->field_size = sizeof(uint32_t);
	}
	for (size_t i = 0; i < OP_ARRAY_SIZE(parts); i++)
		*parts[i] = op_cursor_at(whole, op_go_word(&in, word_size));
	table->index = table->records;
	/* Go 1.26 leaves the base out of the header, and with cgo it is not the start of .text. */
	if (table->module.layout == OP_GO_1_18 && table->module.first_pc)
		table->base += table->module.first_pc - start_of(table, 0);
}

/* That the code fits in the file also bounds the work of walking through runs. */
static bool is_sound(const struct table *table, const struct op_object *binary)
{
	if (table->count > table->index.left ||
	    entry_at(table, table->count).left < table->field_size ||
	    (table->module.layout == OP_GO_1_18 && !table->base))
		return false;
	for (uint64_t i = 0; i < table->count; i++)
		if (start_of(table, i) > start_of(table, i + 1))
			return false;

	uint64_t first = start_of(table, 0), end = start_of(table, table->count);

	return end - first <= binary->identity.size &&
	       (!table->module.first_pc ||
		(table->module.first_pc == first && table->module.end_pc == end));
}

/* A binary without a table has one of no functions. */
static struct op_error *open_table(const struct op_object *binary, struct table *table)
{
	OP_TRY(op_go_module_find(binary, &table->module));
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
	if (!is_sound(table, binary))
		return op_error_new(OP_ERR_CORRUPT,
				    "Go's table of functions in %s is damaged, or does not fit its "
				    "code; build it without -ldflags=-s",
				    binary->path);
	return NULL;
}

static struct run run_at(const struct table *table, uint32_t offset)
{
	struct run run = { op_cursor_at(table->runs, offset), table->quantum, 0, UINT32_MAX };

	if (!offset)
		op_cursor_fail(&run.in);
	return run;
}

/* Steps on to the run that holds @distance. False if they end before that. */
static bool run_reach(struct run *run, uint64_t distance)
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

static bool read_function(const struct table *table, uint64_t number, struct function *ret)
{
	struct op_cursor entry = op_cursor_at(entry_at(table, number), table->field_size);
	struct op_cursor in = op_cursor_at(table->records, op_go_word(&entry, table->field_size));

	op_cursor_skip(&in, table->field_size);
	ret->name = text_at(table->names, op_cursor_u32(&in));
	op_cursor_skip(&in, 2 * sizeof(uint32_t));

	struct run depths = run_at(table, op_cursor_u32(&in));

	ret->files = op_cursor_u32(&in);
	ret->lines = op_cursor_u32(&in);
	op_cursor_skip(&in, sizeof(uint32_t));
	ret->first_file = table->module.layout == OP_GO_1_2 ? 0 : op_cursor_u32(&in);
	ret->start = start_of(table, number);

	/*
	 * Padding or C code may lie before the next function. The runs of the stack's depth end
	 * with this one's code. C code that Go's linker has listed has none, and so no known size.
	 */
	uint64_t room = start_of(table, number + 1) - ret->start;

	run_reach(&depths, room - 1);
	ret->size = OP_MIN(depths.end, room);
	return !in.failed && ret->name;
}

/* Steps *@number to the next function that may hold a wanted address, and sets the first such. */
static bool next_wanted(const struct table *table, const struct op_addresses *wanted,
			uint64_t *number, size_t *ret)
{
	for (; *number < table->count; ++*number) {
		*ret = op_addresses_from(wanted, start_of(table, *number));
		if (*ret == wanted->list.count)
			return false;
		if (wanted->list.items[*ret] < start_of(table, *number + 1))
			return true;
	}
	return false;
}

struct op_error *op_go_visit_functions(const struct op_object *binary,
				       const struct op_addresses *wanted, op_symbol_visitor *visit,
				       void *arg)
{
	op_cleanup(table_free) struct table table = { 0 };
	struct function function;
	size_t first;

	OP_TRY(open_table(binary, &table));
	for (uint64_t number = 0; next_wanted(&table, wanted, &number, &first); number++)
		if (read_function(&table, number, &function) && function.size)
			OP_TRY(visit(arg, &(struct op_code_symbol){ .name = function.name,
								    .start = function.start,
								    .size = function.size,
								    .binding = OP_BIND_LOCAL }));
	return NULL;
}

static const char *file_of(const struct table *table, const struct function *function,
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

/* @at is the first wanted address in @function. */
static struct op_error *find_lines_in(const struct table *table, const struct function *function,
				      size_t at, struct op_positions *lines)
{
	struct run files = run_at(table, function->files), rows = run_at(table, function->lines);

	for (; at < lines->wanted->list.count; at++) {
		uint64_t distance = lines->wanted->list.items[at] - function->start;

		if (distance >= function->size || !run_reach(&files, distance) ||
		    !run_reach(&rows, distance))
			break;

		const char *file = file_of(table, function, files.value);

		if (file && (int32_t)rows.value > 0)
			OP_TRY(op_positions_offer(lines, at, file, rows.value));
	}
	return NULL;
}

struct op_error *op_go_find_lines(const struct op_object *binary, struct op_positions *lines)
{
	op_cleanup(table_free) struct table table = { 0 };
	struct function function;
	size_t first;

	OP_TRY(open_table(binary, &table));
	for (uint64_t number = 0; next_wanted(&table, lines->wanted, &number, &first); number++)
		if (read_function(&table, number, &function))
			OP_TRY(find_lines_in(&table, &function, first, lines));
	return NULL;
}
