// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/matcher.h"

#include "libutil/arena.h"

/* Gap i holds the symbols that start after wanted address i - 1, and not after address i. */
struct gap {
	uint64_t first, last;
};

struct op_matcher {
	const struct op_addresses *wanted;
	struct gap *gaps; /* when finished, @first looks on into later gaps */
	struct op_symtab *sized, *sizeless;
	OP_VEC(struct op_code_symbol) labels; /* sizeless symbols that were the last of their gap */
	struct op_arena arena;
};

struct op_matcher *op_matcher_new(const struct op_addresses *wanted)
{
	op_cleanup(op_matcher_freep) struct op_matcher *matcher = calloc(1, sizeof(*matcher));

	if (!matcher)
		return NULL;
	matcher->wanted = wanted;
	matcher->gaps = calloc(wanted->list.count + 1, sizeof(*matcher->gaps));
	matcher->sized = op_symtab_new();
	matcher->sizeless = op_symtab_new();
	if (!matcher->gaps || !matcher->sized || !matcher->sizeless)
		return NULL;
	for (size_t i = 0; i <= wanted->list.count; i++)
		matcher->gaps[i].first = UINT64_MAX;
	return op_steal(matcher);
}

void op_matcher_free(struct op_matcher *matcher)
{
	if (!matcher)
		return;
	free(matcher->gaps);
	op_symtab_free(matcher->sized);
	op_symtab_free(matcher->sizeless);
	op_vec_free(&matcher->labels);
	op_arena_free(&matcher->arena);
	free(matcher);
}

struct op_error *op_matcher_offer(void *arg, const struct op_code_symbol *symbol)
{
	struct op_matcher *matcher = arg;
	size_t at = op_addresses_from(matcher->wanted, symbol->start);
	struct gap *gap = &matcher->gaps[at];

	gap->first = OP_MIN(gap->first, symbol->start);
	gap->last = OP_MAX(gap->last, symbol->start);
	if (at == matcher->wanted->list.count)
		return NULL;

	uint64_t nearest = matcher->wanted->list.items[at];

	if (nearest - symbol->start < symbol->size)
		return op_symtab_add(matcher->sized, symbol->start, symbol->size,
				     op_span_of(symbol->name), symbol->binding);
	if (symbol->size || symbol->start < gap->last || nearest >= symbol->limit)
		return NULL;

	struct op_code_symbol label = *symbol;

	label.name = op_arena_strdup(&matcher->arena, symbol->name);
	OP_TRY_ALLOC(label.name && op_vec_push(&matcher->labels, label));
	return NULL;
}

struct op_error *op_matcher_finish(struct op_matcher *matcher, bool complete)
{
	struct gap *gaps = matcher->gaps;

	for (size_t i = matcher->wanted->list.count; i > 0; i--)
		gaps[i - 1].first = OP_MIN(gaps[i - 1].first, gaps[i].first);

	op_vec_each(label, &matcher->labels) {
		size_t at = op_addresses_from(matcher->wanted, label->start);
		uint64_t end = OP_MIN(gaps[at + 1].first, label->limit);

		if (label->start == gaps[at].last)
			OP_TRY(op_symtab_add(matcher->sizeless, label->start,
					     complete ? end - label->start : 1,
					     op_span_of(label->name), label->binding));
	}
	OP_TRY(op_symtab_finish(matcher->sized));
	return op_symtab_finish(matcher->sizeless);
}

bool op_matcher_find(const struct op_matcher *matcher, uint64_t address, struct op_match *ret)
{
	/* A label inside a function with a size is a part of that function. */
	const struct op_symbol *symbol = op_symtab_find(matcher->sized, address)
						 ?: op_symtab_find(matcher->sizeless, address);

	if (!symbol)
		return false;

	uint64_t next = matcher->gaps[op_addresses_from(matcher->wanted, address) + 1].first;

	*ret = (struct op_match){ symbol->name, symbol->start, symbol->size, symbol->size };
	if (next != UINT64_MAX)
		ret->padded_size = OP_MAX(symbol->size, next - symbol->start);
	return true;
}
