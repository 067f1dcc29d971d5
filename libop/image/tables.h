// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Decodes the kallsyms tables that x86-64 Linux keeps among its read-only data, with no symbol to
 * say where they are. The bytes may be hostile, but must not change during a call.
 */
#pragma once

#include "libop/image/kernel.h"
#include "libop/image/tables_layout.h"

/*
 * Gives a kernel with symbols and, if that is in @memory too, its banner. The kernel keeps only
 * functions; @visit, unless it is NULL, sees every symbol. With no tables, fails with
 * OP_ERR_NOT_FOUND.
 */
op_must_check struct op_error *op_tables_decode(struct op_tables_memory memory,
						op_kallsyms_visitor *visit, void *arg,
						struct op_kernel **ret);
