// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/kernel/kernel_pool.h"

/* By their whole contents: a guest could forge another's banner and build-id. */
static bool same_symbols(const struct op_symtab *left, const struct op_symtab *right)
{
	size_t count, right_count;
	const struct op_symbol *a = op_symtab_list(left, &count),
			       *b = op_symtab_list(right, &right_count);

	if (count != right_count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (a[i].start != b[i].start || a[i].size != b[i].size ||
		    strcmp(a[i].name, b[i].name) != 0)
			return false;
	return true;
}

void op_kernel_pool_share(op_kernel_pool *pool, struct op_kernel *kernel)
{
	if (!kernel->symbols)
		return;
	op_vec_each(known, pool) {
		if (same_symbols(known->symbols, kernel->symbols)) {
			op_symtab_free(kernel->symbols);
			kernel->symbols = known->symbols;
			known->users++;
			return;
		}
	}
	/* Without memory the table simply stays the kernel's own. */
	(void)op_vec_push(pool, (struct op_pooled_symbols){ kernel->symbols, 1 });
}

void op_kernel_pool_release(op_kernel_pool *pool, struct op_kernel *kernel)
{
	for (size_t i = 0; kernel && i < pool->count; i++) {
		if (pool->items[i].symbols != kernel->symbols)
			continue;
		if (--pool->items[i].users)
			kernel->symbols = NULL;
		else
			op_vec_swap_remove(pool, i);
		break;
	}
	op_kernel_free(kernel);
}
