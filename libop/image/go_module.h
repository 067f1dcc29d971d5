// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Finds the table of functions (pclntab) in a Go binary. The runtime needs it for its stack traces,
 * so no stripping removes it; but the section that holds it depends on the release and the linker.
 */
#pragma once

#include <gelf.h>

#include "libutil/cursor.h"
#include "libutil/error.h"

/* An open ELF file, which may or may not be Go's. All of it is borrowed. */
struct op_go_file {
	const char *path; /* for messages */
	int fd;
	Elf *elf;
	uint64_t size;
	uint64_t limit; /* no larger part of it is read into memory */
};

/* The layouts of the table, by the release that brought each. */
enum op_go_layout {
	OP_GO_1_2,
	OP_GO_1_16,
	OP_GO_1_18,
	OP_GO_1_20,
};

/* A zeroed one may be freed. */
struct op_go_module {
	/* As the loader would leave it at its link address; NULL if there is none. */
	uint8_t *table;
	size_t size;
	enum op_go_layout layout;
	unsigned word_size;
	/* Where the first function begins and the last ends, by the runtime; 0 if not known. */
	uint64_t first_pc, end_pc;
};

/* Fills the zeroed @module. A binary without a table is no error. */
op_must_check struct op_error *op_go_module_find(const struct op_go_file *file,
						 struct op_go_module *module);

static inline void op_go_module_free(struct op_go_module *module)
{
	free(op_steal(module->table));
}

static inline uint64_t op_go_word(struct op_cursor *in, unsigned word_size)
{
	return word_size == sizeof(uint32_t) ? op_cursor_u32(in) : op_cursor_u64(in);
}
