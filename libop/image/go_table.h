// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Reads the table of functions that every Go binary has, since Go 1.2. It has an index, which lists
 * each function's start and where its record is, in order of address. A record leads to the name,
 * and to runs: lists of a value for each stretch of the code.
 */
#pragma once

#include "libop/image/go_module.h"

/* The flags of a function, since Go 1.17. */
#define OP_GO_TOP_FRAME 1 /* a stack begins with it */
#define OP_GO_WRITES_SP 2 /* it moves the stack pointer in a way that its depths do not tell */

/* In the layout of Go 1.2, most of the parts are the whole table. */
struct op_go_table {
	struct op_go_module module;
	struct op_cursor index, records, names, runs;
	struct op_cursor file_numbers, files; /* the first has positions in the second */
	uint64_t count;
	unsigned quantum;    /* lengths of code count in these */
	unsigned field_size; /* in the index, and of a record's own start */
	uint64_t base;	     /* the index's addresses count from here */
};

struct op_go_function {
	uint64_t start, size;
	const char *name;
	uint8_t flags;
	/* Their runs. A depth is the distance from the stack pointer to the return address. */
	uint32_t depths, files, lines;
	uint32_t first_file; /* of its unit, in the file numbers */
};

/* A walk through runs: @value holds up to @end, which counts from the function's start. */
struct op_go_run {
	struct op_cursor in;
	unsigned quantum;
	uint64_t end;
	uint32_t value;
};

/* Fills the zeroed @table. A binary without one has a table of no functions. */
op_must_check struct op_error *op_go_table_open(const struct op_go_file *file,
						struct op_go_table *table);

static inline void op_go_table_free(struct op_go_table *table)
{
	op_go_module_free(&table->module);
}

/* They are in order. With the count for @number, this gives the end of the code. */
uint64_t op_go_function_start(const struct op_go_table *table, uint64_t number);
/* False if its record is damaged. The name is borrowed from @table. */
bool op_go_function_read(const struct op_go_table *table, uint64_t number,
			 struct op_go_function *ret);
/* The file that a value in the @function's runs of files stands for, or NULL. */
const char *op_go_file_name(const struct op_go_table *table, const struct op_go_function *function,
			    uint32_t number);

/* Before the first of the runs at @offset. */
struct op_go_run op_go_run_at(const struct op_go_table *table, uint32_t offset);
/* Steps on to the run that holds @distance. False if they end before that. */
bool op_go_run_reach(struct op_go_run *run, uint64_t distance);
