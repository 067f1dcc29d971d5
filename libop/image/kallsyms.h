// SPDX-License-Identifier: GPL-3.0-or-later
/* Symbol lists as text: /proc/kallsyms, /proc/xen/xensyms, a System.map, the output of nm. */
#pragma once

#include "libop/image/symtab.h"

/* The spans point into the line. */
struct op_kallsyms_line {
	uint64_t address; /* 0 if hidden */
	char type;	  /* as nm prints it */
	struct op_span name;
	struct op_span module; /* without its brackets: "xfs", "bpf"; empty for the kernel proper */
};

/* "ADDRESS TYPE NAME [MODULE]". False for anything else, such as a blank line or a comment. */
bool op_kallsyms_parse_line(struct op_span line, struct op_kallsyms_line *ret);

/* Whether a symbol of this type is code, and if so how it is bound. */
bool op_kallsyms_is_code(char type, enum op_binding *ret);

/* @line is borrowed for the call. An error ends the reading. */
typedef struct op_error *op_kallsyms_visitor(void *arg, const struct op_kallsyms_line *line);

/* Visits the lines that parse. */
op_must_check struct op_error *op_kallsyms_parse(struct op_span text, op_kallsyms_visitor *visit,
						 void *arg);

/* The same for a file, which is never held in memory whole. */
op_must_check struct op_error *op_kallsyms_read(const char *path, op_kallsyms_visitor *visit,
						void *arg);
