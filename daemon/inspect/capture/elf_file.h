// SPDX-License-Identifier: GPL-3.0-or-later
/* The headers of an ELF file of this machine, from a few bounded reads. */
#pragma once

#include "daemon/inspect/linux_guest/elf/head.h"
#include "daemon/machine/binary.h"

struct op_elf_file {
	struct op_sparse_file bytes; /* from @start to the end of @fd */
	int fd;			     /* borrowed */
	uint64_t start;
	struct op_elf_head head;
};

/* False unless an ELF file begins at @start in @fd. */
bool op_elf_file_open(int fd, uint64_t start, struct op_elf_file *ret);

struct op_binary_outline op_elf_file_outline(struct op_elf_file *file);
/* Where the last thing that its headers tell of ends. */
uint64_t op_elf_file_size(struct op_elf_file *file);
