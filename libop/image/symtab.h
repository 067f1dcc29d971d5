// SPDX-License-Identifier: GPL-3.0-or-later
/* Functions by address. Add them, finish the table, then look up from any thread. */
#pragma once

#include "libop/image/alias.h"
#include "libutil/error.h"
#include "libutil/text.h"

struct op_symbol {
	uint64_t start, size;
	const char *name;
};

struct op_symtab;

/* NULL when out of memory. */
struct op_symtab *op_symtab_new(void);
void op_symtab_free(struct op_symtab *symtab);
OP_DEFINE_CLEANUP(struct op_symtab, op_symtab_free)

/*
 * Copies @name. A @size of 0 reaches to the next symbol or boundary, and to nothing if none
 * follows. Inside a function that has a size it is a mere label, and covers nothing; nor do section
 * markers such as _stext.
 */
op_must_check struct op_error *op_symtab_add(struct op_symtab *symtab, uint64_t start,
					     uint64_t size, struct op_span name,
					     enum op_binding binding);

/* Ends any sizeless symbol before @address: the end of a section, or the start of data. */
op_must_check struct op_error *op_symtab_add_boundary(struct op_symtab *symtab, uint64_t address);

/* Before finishing: drops the symbols that begin from @start up to, but not at, @end. */
void op_symtab_forget(struct op_symtab *symtab, uint64_t start, uint64_t end);

/* Before finishing: counts addresses from @origin, and forgets all that lies below it. */
void op_symtab_rebase(struct op_symtab *symtab, uint64_t origin);

/* Sorts, settles sizes, and chooses one name for each address. */
op_must_check struct op_error *op_symtab_finish(struct op_symtab *symtab);

/* The innermost function that covers @address, or NULL. Borrowed from @symtab. */
const struct op_symbol *op_symtab_find(const struct op_symtab *symtab, uint64_t address);

/* Finds an alias that was not chosen too, and works before finishing. Linear. */
bool op_symtab_address_of(const struct op_symtab *symtab, const char *name, uint64_t *ret);

/* Whether @name, chosen or not, was added at @address. */
bool op_symtab_has(const struct op_symtab *symtab, uint64_t address, const char *name);

/* The chosen symbols, by address; an outer one comes before those that it contains. */
const struct op_symbol *op_symtab_list(const struct op_symtab *symtab, size_t *ret_count);
