// SPDX-License-Identifier: GPL-3.0-or-later
/* Where the symbol tables of an ELF file are, and how to read their entries. */
#pragma once

#include "daemon/inspect/linux_guest/elf/head.h"
#include "libop/image/alias.h"

#define OP_ELF_MAX_NAME 4096 /* with its NUL */

struct op_elf_table {
	uint64_t offset, count;
	struct op_extent strings;
	uint64_t versions; /* the offset of .gnu.version, or 0 */
};

/* A symbol of a function that has a size. All places are offsets in the file. */
struct op_elf_function {
	uint64_t start, size;
	uint32_t number; /* in its table */
	uint32_t name;	 /* in the table's strings */
	uint8_t info;
};

/* .symtab, which only the section headers lead to. */
enum op_elf_presence op_elf_find_symtab(struct op_sparse_file *file, const struct op_elf_head *head,
					struct op_elf_table *ret);
/* .dynsym, by the way that the dynamic linker takes, whose pages have therefore been read. */
enum op_elf_presence op_elf_find_dynsym(struct op_sparse_file *file, const struct op_elf_head *head,
					struct op_elf_table *ret);

size_t op_elf_symbol_size(const struct op_elf_head *head);
/* Takes one symbol from @in. False if it is not such a function. Leaves the @number alone. */
bool op_elf_take_function(const struct op_elf_head *head, struct op_cursor *in,
			  struct op_elf_function *ret);
/* OP_ELF_NONE if the name is empty or too long. */
enum op_elf_presence op_elf_read_name(struct op_sparse_file *file, const struct op_elf_table *table,
				      const struct op_elf_function *function,
				      char ret[static OP_ELF_MAX_NAME]);
/* How it ranks among its aliases. Reports rank the symbols of a whole file in the same way. */
enum op_binding op_elf_read_binding(struct op_sparse_file *file, const struct op_elf_table *table,
				    const struct op_elf_function *function, const char *name);
