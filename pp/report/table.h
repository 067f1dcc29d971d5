// SPDX-License-Identifier: GPL-3.0-or-later
/* The samples of a report, added up by application, image and function. */
#pragma once

#include "pp/report/amounts.h"
#include "pp/report/report.h"

enum op_table_kind {
	OP_TABLE_IMAGES,
	OP_TABLE_SYMBOLS,
	OP_TABLE_XML, /* symbols, with threads as rows in place of columns */
};

struct op_row_key {
	struct op_label owner, image;
	struct op_label file; /* which of a guest's files has the function; else as @image */
	const struct op_function *function; /* NULL in a table of images */
	uint32_t tgid, tid;		    /* OP_NONE but for OP_TABLE_XML */
};

/* The samples at one address. */
struct op_detail {
	const struct op_row *row;
	const struct op_place *place;
	struct op_amounts amounts;
};

/* How often one function was on the stack right above another. */
struct op_arc {
	struct op_row *caller, *callee;
	struct op_amounts amounts;
	const struct op_sample *last; /* the one that was counted last */
};

struct op_arcs {
	struct op_arc **items;
	size_t count, capacity;
	struct op_amounts total;
};

struct op_row {
	struct op_row_key key;
	struct op_amounts amounts;
	OP_VEC(struct op_detail *) details; /* by address; only if the report has details */
	/* Only in a call graph. Callers rise by count; callees fall, and include the row itself. */
	struct op_arcs callers, callees;
	uint32_t rank;	   /* likewise: its place among all rows, which orders equal arcs */
	bool has_namesake; /* another file of its guest has a function of that name */
};

/* Whether its image is filed under another one. */
static inline bool op_row_is_dependent(const struct op_row *row)
{
	return row->key.image.full != row->key.owner.full;
}

/* The arc that stands for a function's own samples among its callees has no caller. */
static inline bool op_arc_is_self(const struct op_arc *arc)
{
	return !arc->caller;
}

struct op_rows {
	struct op_row **items;
	size_t count, capacity;
};

struct op_table {
	const struct op_report *report;
	enum op_table_kind kind;
	struct op_ledger ledger;
	struct op_rows rows; /* in no order */
	struct op_index index;
	bool several_owners; /* in some column */
};

/* Fills the zeroed @table, which borrows @report and must be freed even on failure. */
op_must_check struct op_error *
op_table_build(struct op_table *table, const struct op_report *report, enum op_table_kind kind);
void op_table_free(struct op_table *table);

/* NULL if there is none. */
struct op_row *op_table_find(const struct op_table *table, const struct op_row_key *key);

/* The row of @place on the stack of @sample, which is added if need be. NULL when out of memory. */
struct op_row *op_table_row_at(struct op_table *table, const struct op_profile *profile,
			       const struct op_sample *sample, const struct op_place *place);

/* Adds the rows that the threshold and the lists of symbols let through to @rows, unsorted. */
op_must_check struct op_error *op_table_choose(const struct op_table *table, struct op_rows *rows);

/* Sets @has_namesake in the rows of a table of symbols. */
op_must_check struct op_error *op_table_mark_namesakes(struct op_table *table);
