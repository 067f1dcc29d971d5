// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/kernel_code.h"

/* The position of the first function that ends above @address. */
static size_t search(const struct op_kernel_code *code, uint64_t address)
{
	size_t low = 0;

	for (size_t high = code->functions.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (code->functions.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct op_kernel_function *op_kernel_code_find(const struct op_kernel_code *code, uint64_t address)
{
	size_t at = search(code, address);

	return at < code->functions.count && code->functions.items[at].start <= address
		       ? &code->functions.items[at]
		       : NULL;
}

static void remove_at(struct op_kernel_code *code, size_t at)
{
	struct op_kernel_function *function = &code->functions.items[at];

	free(function->name);
	memmove(function, function + 1, (--code->functions.count - at) * sizeof(*function));
}

bool op_kernel_code_apply(struct op_kernel_code *code, const struct op_raw_kernel_code *news)
{
	uint64_t end = news->start + news->size;
	size_t at = search(code, news->start);

	if (end <= news->start)
		return true;
	while (at < code->functions.count && code->functions.items[at].start < end)
		remove_at(code, at);
	if (news->removed)
		return true;

	op_autofree char *name = strdup(news->name);

	if (!name || !op_vec_reserve(&code->functions, code->functions.count + 1))
		return false;

	struct op_kernel_function *function = &code->functions.items[at];

	memmove(function + 1, function, (code->functions.count++ - at) * sizeof(*function));
	*function = (struct op_kernel_function){ news->start, end, op_steal(name), true };
	return true;
}

void op_kernel_code_drop_unloaded(struct op_kernel_code *code)
{
	for (size_t i = code->functions.count; i--;)
		if (!code->functions.items[i].is_loaded)
			remove_at(code, i);
}

void op_kernel_code_free(struct op_kernel_code *code)
{
	op_vec_each(function, &code->functions)
		free(function->name);
	op_vec_free(&code->functions);
}
