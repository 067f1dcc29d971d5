// SPDX-License-Identifier: GPL-3.0-or-later
/* A kernel's modules. No record tells of their coming and going, so they are listed again. */
#pragma once

#include "daemon/machine/memo.h"
#include "libop/image/kernel.h"
#include "libutil/vec.h"

struct op_module {
	uint64_t start, end; /* of its code, as far as can be told */
	uint64_t size;	     /* of all of it */
	struct op_build_id build_id;
	struct op_symtab *symbols;  /* from @start */
	uint64_t certain_ns;	    /* another module may have been here until then */
	bool is_new;		    /* it still takes symbols */
	bool is_listed, was_listed; /* in the latest listing, and in the one before */
	uint64_t version;	    /* the inspector's, to know it again */
	struct op_memo image;
	struct op_module *next_removed;
	char name[];
};

/* A zeroed table is empty. */
struct op_modules {
	OP_VEC(struct op_module *) list; /* by address */
	uint64_t listed_ns;		 /* when the inspector last looked */
	struct op_module *removed;	 /* a stack that is being placed may still refer to these */
};

void op_modules_free(struct op_modules *modules);

/* Between these two, an inspector sets @is_listed in each module that is still there, or adds it.
 */
void op_modules_begin_listing(struct op_modules *modules);
void op_modules_end_listing(struct op_modules *modules);
/* NULL when out of memory. */
struct op_module *op_modules_add(struct op_modules *modules, struct op_span name, uint64_t start,
				 uint64_t size);

/*
 * For an inspector that learns of one module at a time. The first adds one that has no names yet,
 * in place of any that it overlaps, and gives NULL when out of memory.
 */
struct op_module *op_modules_insert(struct op_modules *modules, struct op_span name, uint64_t start,
				    uint64_t size);
/* Removes those that have code from @start up to, but not at, @end. */
void op_modules_remove(struct op_modules *modules, uint64_t start, uint64_t end);

/* After a listing, the new modules take their symbols: visit each, and then finish. */
op_must_check struct op_error *op_modules_visit(struct op_modules *modules,
						const struct op_kallsyms_line *line);
op_must_check struct op_error *op_modules_finish(struct op_modules *modules);

/* Whether to list them again before asking what was at @address at @time_ns. */
bool op_modules_are_outdated(const struct op_modules *modules, uint64_t address, uint64_t time_ns);
/* The module that had @address at @time_ns, or NULL. Borrowed until the next sweep. */
struct op_module *op_modules_find(const struct op_modules *modules, uint64_t address,
				  uint64_t time_ns);

/* Frees the modules that have been removed from the list. */
void op_modules_sweep(struct op_modules *modules);
