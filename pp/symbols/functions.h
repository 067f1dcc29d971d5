// SPDX-License-Identifier: GPL-3.0-or-later
/* The functions at a set of link addresses, from every table that a binary has. */
#pragma once

#include "libutil/notifier.h"
#include "pp/symbols/matcher.h"

/* The files of one image, which this owns. Any may be NULL. */
struct op_files {
	struct op_object *binary;
	struct op_object *debug;
	struct op_object *shared_dwarf;
};

static inline void op_files_close(struct op_files *files)
{
	op_object_close(op_steal(files->binary));
	op_object_close(op_steal(files->debug));
	op_object_close(op_steal(files->shared_dwarf));
}
#define op_autofiles op_cleanup(op_files_close)

/* The one to take the symbol table from. */
static inline const struct op_object *op_files_symbols(const struct op_files *files)
{
	return files->debug && (!files->binary || op_object_has_symtab(files->debug))
		       ? files->debug
		       : files->binary;
}

/* The one to take lines from, or NULL. */
static inline const struct op_object *op_files_dwarf(const struct op_files *files)
{
	if (files->debug && op_object_has_dwarf(files->debug))
		return files->debug;
	return files->binary && op_object_has_dwarf(files->binary) ? files->binary : NULL;
}

/* What is wrong with the files that names come from, or NULL. */
static inline const struct op_error *op_files_damage(const struct op_files *files)
{
	const struct op_object *symbols = op_files_symbols(files);

	return symbols ? symbols->damage : NULL;
}

/* A zeroed one may be freed. It must not move. */
struct op_functions {
	struct op_addresses wanted;
	struct op_matcher *matcher, *stubs;
	bool complete;		  /* no function was stripped */
	struct op_error *failure; /* owned: why the first table that could not be read could not */
};

/*
 * Looks up @functions->wanted, which it settles and may add to. A table that is damaged is a
 * warning.
 */
op_must_check struct op_error *op_functions_find(struct op_functions *functions,
						 const struct op_files *files, bool is_vdso,
						 const struct op_notifier *notifier);

/* @address must be a wanted one. */
bool op_functions_at(const struct op_functions *functions, uint64_t address, struct op_match *ret);

void op_functions_free(struct op_functions *functions);
