// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/kernel.h"

/* Lists of one build differ in a few names, such as those that the compiler made up. */
#define STRAYS_PER_THOUSAND 5

void op_kernel_free(struct op_kernel *kernel)
{
	if (!kernel)
		return;
	op_symtab_free(kernel->symbols);
	free(kernel->banner);
	free(kernel->path);
	free(kernel->why_unnamed);
	free(kernel);
}

static bool agree_on(const struct op_symtab *a, const struct op_symtab *b, const char *name)
{
	uint64_t in_a, in_b;

	return !op_symtab_address_of(a, name, &in_a) || !op_symtab_address_of(b, name, &in_b) ||
	       in_a == in_b;
}

static bool is_contained(const struct op_symtab *part, const struct op_symtab *whole)
{
	size_t count, strays = 0;
	const struct op_symbol *symbols = op_symtab_list(part, &count);

	for (size_t i = 0; i < count; i++)
		strays += !op_symtab_has(whole, symbols[i].start, symbols[i].name);
	return strays * 1000 <= count * STRAYS_PER_THOUSAND;
}

static bool same_functions(const struct op_symtab *a, const struct op_symtab *b)
{
	return agree_on(a, b, "_etext") && agree_on(a, b, "_einittext") &&
	       (is_contained(a, b) || is_contained(b, a));
}

enum op_kernel_match op_kernel_compare(const struct op_kernel *a, const struct op_kernel *b)
{
	bool same;

	if (a->build_id.size && b->build_id.size)
		same = op_build_id_equal(&a->build_id, &b->build_id);
	else if (a->symbols && b->symbols)
		same = same_functions(a->symbols, b->symbols);
	else if (a->banner && b->banner)
		same = !strcmp(a->banner, b->banner);
	else
		return OP_KERNEL_UNDECIDED;
	return same ? OP_KERNEL_SAME : OP_KERNEL_DIFFERENT;
}
