// SPDX-License-Identifier: GPL-3.0-or-later
/* The kernel's modules. No record tells of their coming and going, so /proc is watched. */
#pragma once

#include "daemon/attribute/output.h"
#include "libop/image/kallsyms.h"

struct op_module {
	uint64_t start, end; /* of its code, as far as can be told */
	uint64_t size;	     /* of all of it */
	struct op_build_id build_id;
	struct op_symtab *symbols; /* from @start */
	uint64_t certain_ns;	   /* another module may have been here until then */
	bool is_new;		   /* it still takes symbols */
	bool is_listed, was_listed;
	struct op_memo image;
	struct op_module *next_removed;
	char name[];
};

struct op_modules {
	const char *root;		 /* what comes before "/proc" and "/sys" */
	OP_VEC(struct op_module *) list; /* by address */
	uint64_t listed_ns;
	struct op_module *removed; /* a stack that is being placed may still refer to these */
};

/*
 * Reading kallsyms is slow, so the first reading is left to the caller: list the modules, pass each
 * line of kallsyms to the visitor, and finish.
 */
op_must_check struct op_error *op_modules_list(struct op_modules *modules);
op_must_check struct op_error *op_modules_visit(struct op_modules *modules,
						const struct op_kallsyms_line *line);
op_must_check struct op_error *op_modules_finish(struct op_modules *modules);
/* Frees the modules that have been removed from the list. */
void op_modules_sweep(struct op_modules *modules);
void op_modules_free(struct op_modules *modules);

/* The module that had @address at @time_ns, or NULL. Borrowed until the next sweep. */
op_must_check struct op_error *op_modules_find(struct op_modules *modules, uint64_t address,
					       uint64_t time_ns, struct op_module **ret);

/* One line of /proc/modules. False if it is none, or hides the address. */
bool op_modules_parse_line(struct op_span line, struct op_span *ret_name, uint64_t *ret_start,
			   uint64_t *ret_size);
