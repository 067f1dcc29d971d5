// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/go_frames.h"

#include "libop/image/go_table.h"
#include "libutil/text.h"

#define MAX_FRAME_SIZE ((1 << 29) - 1)

/* What the flags do not tell, or did not before Go 1.17. */
static const struct {
	const char *name;
	enum op_go_role role;
} known_functions[] = {
	{ "goexit", OP_GO_ROOT },
	{ "mstart", OP_GO_ROOT },
	{ "rt0_go", OP_GO_ROOT },
	/* These two start the scheduler's stack afresh, and never return. */
	{ "mcall", OP_GO_ROOT },
	{ "morestack", OP_GO_ROOT },
	{ "asmcgocall", OP_GO_STACK_SWITCH },
	{ "nanotime1", OP_GO_STACK_SWITCH },
	{ "systemstack", OP_GO_STACK_SWITCH },
	{ "walltime1", OP_GO_STACK_SWITCH },
	{ "asyncPreempt", OP_GO_INJECTED },
};

static enum op_go_role role_of(const struct op_go_function *function)
{
	struct op_span name = op_span_of(function->name);

	if (op_span_eat(&name, "runtime."))
		for (size_t i = 0; i < OP_ARRAY_SIZE(known_functions); i++)
			if (op_span_is(name, known_functions[i].name))
				return known_functions[i].role;
	if (function->flags & OP_GO_TOP_FRAME)
		return OP_GO_ROOT;
	return function->flags & OP_GO_WRITES_SP ? OP_GO_STACK_SWITCH : OP_GO_ORDINARY;
}

/* Functions may share their runs, so the size of the table does not bound the rows by itself. */
static bool add_row(const struct op_go_table *table, struct op_go_row row,
		    struct op_go_frames *frames)
{
	if (frames->rows.count && frames->rows.items[frames->rows.count - 1].start == row.start)
		frames->rows.count--;
	return frames->rows.count < table->module.size / sizeof(row) &&
	       op_vec_push(&frames->rows, row);
}

static bool add_function(const struct op_go_table *table, const struct op_go_function *function,
			 struct op_go_frames *frames)
{
	const enum op_go_role role = role_of(function);
	const uint32_t start = function->start - frames->base;
	struct op_go_run depths = op_go_run_at(table, function->depths);
	uint64_t at = 0;

	for (;
	     at < function->size && op_go_run_reach(&depths, at) && depths.value <= MAX_FRAME_SIZE;
	     at = OP_MIN(depths.end, function->size))
		if (!add_row(table, (struct op_go_row){ start + at, depths.value, role }, frames))
			return false;
	return add_row(table, (struct op_go_row){ start + at, 0, OP_GO_UNKNOWN }, frames);
}

static bool add_functions(const struct op_go_table *table, struct op_go_frames *frames)
{
	struct op_go_function function;

	frames->base = op_go_function_start(table, 0);
	if (op_go_function_start(table, table->count) - frames->base > UINT32_MAX)
		return false;
	for (uint64_t i = 0; i < table->count; i++)
		if (!op_go_function_read(table, i, &function) ||
		    !add_function(table, &function, frames))
			return false;
	return true;
}

bool op_go_frames_read(const struct op_go_file *file, struct op_go_frames *frames)
{
	op_cleanup(op_go_table_free) struct op_go_table table = { 0 };

	if (op_failed(op_go_table_open(file, &table)) || !table.count ||
	    !add_functions(&table, frames))
		op_vec_free(&frames->rows);
	return frames->rows.count;
}

struct op_go_row op_go_frames_find(const struct op_go_frames *frames, uint64_t address)
{
	size_t low = 0;

	for (size_t high = frames->rows.count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (frames->rows.items[middle].start <= address - frames->base)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? frames->rows.items[low - 1] : (struct op_go_row){ 0 };
}
