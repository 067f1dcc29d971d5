// SPDX-License-Identifier: GPL-3.0-or-later
/* The files of one image, and which of them serves for what. */
#pragma once

#include "pp/symbols/object.h"

/* It owns them. Any may be NULL. */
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
