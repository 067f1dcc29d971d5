// SPDX-License-Identifier: GPL-3.0-or-later
/* What an ELF file in memory says of a kernel. Errors do not name the file. */
#pragma once

#include "libop/image/kernel.h"
#include "libutil/cursor.h"

/* From its symbol table; OP_ERR_UNSUPPORTED if that names no functions. */
op_must_check struct op_error *op_kernel_elf_symbols(struct op_cursor file, struct op_kernel **ret);

/* Its .gnu_debuglink section, in place. */
bool op_kernel_elf_debuglink(struct op_cursor file, const char **ret_name, uint32_t *ret_crc);

/* Its .rodata section, in place, and the address for which that was linked. */
bool op_kernel_elf_rodata(struct op_cursor file, struct op_cursor *ret, uint64_t *ret_address);
