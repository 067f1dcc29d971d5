// SPDX-License-Identifier: GPL-3.0-or-later
/* What the parts of the XML report share. Its layout is OProfile's, down to the spaces. */
#pragma once

#include "pp/report/table.h"

/* A function's entry in the symbol table, which all of its rows refer to. */
struct op_xml_symbol {
	uint32_t id;
	uint32_t nr_details;
	bool has_id, described;
};

struct op_xml {
	FILE *out;
	const struct op_report *report;
	struct op_table table;
	bool has_classes;	       /* column N is then the class "cN" */
	struct op_xml_symbol *symbols; /* by function */
	uint32_t nr_ids;
	struct op_rows written; /* in the order of the body */
	struct op_buffer text;	/* scratch */
};

/* Writes ` NAME="VALUE"`, well-formed for any bytes. */
void op_xml_attribute(struct op_xml *xml, const char *name, const char *value);
/* The entry of @row's function, which gets its id when it is first asked for. */
struct op_xml_symbol *op_xml_symbol(struct op_xml *xml, const struct op_row *row);

/* All that comes before the first binary or process. */
void op_xml_head(struct op_xml *xml);
/* The tables that follow the last one. @rows are those of the body, in the symbol table's order. */
op_must_check struct op_error *op_xml_tables(struct op_xml *xml, const struct op_rows *rows);
