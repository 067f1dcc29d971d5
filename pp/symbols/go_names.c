// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/go_names.h"

#include "libop/image/go_table.h"

static struct op_error *open_table(const struct op_object *binary, struct op_go_table *table)
{
	const struct op_go_file file = { binary->path, binary->fd, binary->elf,
					 binary->identity.size, OP_MAX_SECTION_SIZE };

	return op_go_table_open(&file, table);
}

/* Steps *@number to the next function that may hold a wanted address, and sets the first such. */
static bool next_wanted(const struct op_go_table *table, const struct op_addresses *wanted,
			uint64_t *number, size_t *ret)
{
	for (; *number < table->count; ++*number) {
		*ret = op_addresses_from(wanted, op_go_function_start(table, *number));
		if (*ret == wanted->list.count)
			return false;
		if (wanted->list.items[*ret] < op_go_function_start(table, *number + 1))
			return true;
	}
	return false;
}

struct op_error *op_go_visit_functions(const struct op_object *binary,
				       const struct op_addresses *wanted, op_symbol_visitor *visit,
				       void *arg)
{
	op_cleanup(op_go_table_free) struct op_go_table table = { 0 };
	struct op_go_function function;
	size_t first;

	OP_TRY(open_table(binary, &table));
	for (uint64_t number = 0; next_wanted(&table, wanted, &number, &first); number++)
		if (op_go_function_read(&table, number, &function) && function.size)
			OP_TRY(visit(arg, &(struct op_code_symbol){ .name = function.name,
								    .start = function.start,
								    .size = function.size,
								    .binding = OP_BIND_LOCAL }));
	return NULL;
}

/* @at is the first wanted address in @function. */
static struct op_error *find_lines_in(const struct op_go_table *table,
				      const struct op_go_function *function, size_t at,
				      struct op_positions *lines)
{
	struct op_go_run files = op_go_run_at(table, function->files),
			 rows = op_go_run_at(table, function->lines);

	for (; at < lines->wanted->list.count; at++) {
		uint64_t distance = lines->wanted->list.items[at] - function->start;

		if (distance >= function->size || !op_go_run_reach(&files, distance) ||
		    !op_go_run_reach(&rows, distance))
			break;

		const char *file = op_go_file_name(table, function, files.value);

		if (file && (int32_t)rows.value > 0)
			OP_TRY(op_positions_offer(lines, at, file, rows.value));
	}
	return NULL;
}

struct op_error *op_go_find_lines(const struct op_object *binary, struct op_positions *lines)
{
	op_cleanup(op_go_table_free) struct op_go_table table = { 0 };
	struct op_go_function function;
	size_t first;

	OP_TRY(open_table(binary, &table));
	for (uint64_t number = 0; next_wanted(&table, lines->wanted, &number, &first); number++)
		if (op_go_function_read(&table, number, &function))
			OP_TRY(find_lines_in(&table, &function, first, lines));
	return NULL;
}
