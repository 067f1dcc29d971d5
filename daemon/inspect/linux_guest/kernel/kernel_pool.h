// SPDX-License-Identifier: GPL-3.0-or-later
/* Guests that run the same kernel share one symbol table. A zeroed pool is empty. */
#pragma once

#include "libop/image/kernel.h"
#include "libutil/vec.h"

struct op_pooled_symbols {
	struct op_symtab *symbols;
	size_t users;
};

typedef OP_VEC(struct op_pooled_symbols) op_kernel_pool;

/* Moves the table of @kernel into the pool, or exchanges it for an equal one from there. */
void op_kernel_pool_share(op_kernel_pool *pool, struct op_kernel *kernel);

/* op_kernel_free() for a kernel that may have been shared. Accepts NULL. */
void op_kernel_pool_release(op_kernel_pool *pool, struct op_kernel *kernel);
