// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/matcher.h"

#include "libutil/arena.h"
#include "libutil/index.h"

/* Gap i holds the symbols that start after wanted address i - 1, and not after address i. */
struct gap {
	uint64_t first, last;
};

typedef OP_VEC(struct op_code_symbol) symbol_list;

struct op_matcher {
	const struct op_addresses *wanted;
	struct gap *gaps; /* when finished, @first looks on into later gaps */
	struct op_symtab *sized, *sizeless;
	symbol_list covering; /* what @sized was given; when finished, by start and size */
	symbol_list labels;   /* sizeless symbols that were the last of their gap */
	OP_VEC(struct op_match) matches;
	uint32_t *match_of; /* by wanted address; OP_NONE if it has none */
	struct op_arena arena;
};

void op_matcher_forget(struct op_matcher *matcher)
{
	for (size_t i = 0; i <= matcher->wanted->list.count; i++)
		matcher->gaps[i] = (struct gap){ .first = UINT64_MAX };
	matcher->covering.count = matcher->labels.count = 0;
}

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
	op_matcher_forget(matcher);
	return op_steal(matcher);
}

void op_matcher_free(struct op_matcher *matcher)
{
	if (!matcher)
		return;
	free(matcher->gaps);
	op_symtab_free(matcher->sized);
	op_symtab_free(matcher->sizeless);
	op_vec_free(&matcher->covering);
	op_vec_free(&matcher->labels);
	op_vec_free(&matcher->matches);
	free(matcher->match_of);
	op_arena_free(&matcher->arena);
	free(matcher);
}

static struct op_error *keep(struct op_matcher *matcher, symbol_list *list,
			     struct op_code_symbol symbol)
{
	symbol.name = op_arena_strdup(&matcher->arena, symbol.name);
	OP_TRY_ALLOC(symbol.name && op_vec_push(list, symbol));
	return NULL;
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
		return keep(matcher, &matcher->covering, *symbol);
	if (symbol->size || symbol->start < gap->last || nearest >= symbol->limit)
		return NULL;
	return keep(matcher, &matcher->labels, *symbol);
}

struct op_error *op_matcher_list_labels(const struct op_matcher *matcher,
					struct op_addresses *starts)
{
	op_vec_each(label, &matcher->labels)
		if (label->start ==
		    matcher->gaps[op_addresses_from(matcher->wanted, label->start)].last)
			OP_TRY_ALLOC(op_vec_push(&starts->list, label->start));
	OP_TRY_ALLOC(op_addresses_settle(starts));
	return NULL;
}

void op_matcher_bound_labels(struct op_matcher *matcher, const struct op_unwind_ranges *ranges)
{
	op_vec_each(label, &matcher->labels) {
		const struct op_unwind_range *range = op_unwind_range_from(ranges, label->start);

		if (range)
			label->limit = OP_MIN(label->limit, range->start > label->start
								    ? range->start
								    : range->start + range->size);
	}
}

static int compare_extents(const void *a, const void *b)
{
	const struct op_code_symbol *x = a, *y = b;

	return OP_COMPARE(x->start, y->start) ?: OP_COMPARE(x->size, y->size);
}

/* How many symbols of the sorted @list come before @key, with its equals if @and_equals. */
static size_t count_before(const symbol_list *list, const struct op_code_symbol *key,
			   bool and_equals)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = compare_extents(&list->items[middle], key);

		if (order < 0 || (!order && and_equals))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void find_aliases(const symbol_list *covering, struct op_match *match)
{
	const struct op_code_symbol key = { .start = match->start, .size = match->size };
	size_t first = count_before(covering, &key, false);

	match->nr_aliases = count_before(covering, &key, true) - first;
	match->aliases = match->nr_aliases ? &covering->items[first] : NULL;
}

/* Neighbours mostly lie in one function, so it is cheaper to look all of them up in order. */
static struct op_error *match_all(struct op_matcher *matcher)
{
	const size_t count = matcher->wanted->list.count;
	const struct op_symbol *last = NULL;

	OP_TRY_ALLOC(matcher->match_of = reallocarray(NULL, count + 1, sizeof(*matcher->match_of)));
	for (size_t i = 0; i < count; i++) {
		const uint64_t address = matcher->wanted->list.items[i];
		/* A label inside a function with a size is a part of that function. */
		const struct op_symbol *symbol =
			op_symtab_find(matcher->sized, address)
				?: op_symtab_find(matcher->sizeless, address);

		if (symbol && symbol != last) {
			struct op_match match = { symbol->name, symbol->start, symbol->size,
						  .padded_size = symbol->size };

			find_aliases(&matcher->covering, &match);
			OP_TRY_ALLOC(op_vec_push(&matcher->matches, match));
		}
		matcher->match_of[i] = symbol ? matcher->matches.count - 1 : OP_NONE;
		last = symbol;
	}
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
	op_vec_sort(&matcher->covering, compare_extents);
	op_vec_each(symbol, &matcher->covering)
		OP_TRY(op_symtab_add(matcher->sized, symbol->start, symbol->size,
				     op_span_of(symbol->name), symbol->binding));
	OP_TRY(op_symtab_finish(matcher->sized));
	OP_TRY(op_symtab_finish(matcher->sizeless));
	return match_all(matcher);
}

bool op_matcher_find(const struct op_matcher *matcher, uint64_t address, struct op_match *ret)
{
	const size_t at = op_addresses_from(matcher->wanted, address);

	if (at == matcher->wanted->list.count || matcher->match_of[at] == OP_NONE)
		return false;

	uint64_t next = matcher->gaps[at + 1].first;

	*ret = matcher->matches.items[matcher->match_of[at]];
	if (next != UINT64_MAX)
		ret->padded_size = OP_MAX(ret->size, next - ret->start);
	return true;
}
