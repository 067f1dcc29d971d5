// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/symtab.h"

#include "libutil/arena.h"
#include "libutil/index.h"
#include "libutil/vec.h"

typedef OP_VEC(struct op_symbol) symbol_list;

/* A symbol costs its struct and its name. The binding is kept in the byte before the name. */
struct op_symtab {
	symbol_list symbols;
	symbol_list aliases; /* those that were not chosen, by address */
	OP_VEC(uint64_t) boundaries;
	/* For each symbol, the nearest earlier one that ends later. NULL if none overlap. */
	uint32_t *outer;
	struct op_arena names;
};

struct op_symtab *op_symtab_new(void)
{
	return calloc(1, sizeof(struct op_symtab));
}

void op_symtab_free(struct op_symtab *symtab)
{
	if (!symtab)
		return;
	op_vec_free(&symtab->symbols);
	op_vec_free(&symtab->aliases);
	op_vec_free(&symtab->boundaries);
	free(symtab->outer);
	op_arena_free(&symtab->names);
	free(symtab);
}

struct op_error *op_symtab_add(struct op_symtab *symtab, uint64_t start, uint64_t size,
			       struct op_span name, enum op_binding binding)
{
	char *stored = op_arena_bytes(&symtab->names, name.size + 2);

	OP_TRY_ALLOC(stored && symtab->symbols.count < OP_NONE);
	*stored++ = (char)binding;
	if (name.size)
		memcpy(stored, name.at, name.size);
	stored[name.size] = '\0';
	size = OP_MIN(size, UINT64_MAX - start);
	OP_TRY_ALLOC(op_vec_push(&symtab->symbols, (struct op_symbol){ start, size, stored }));
	return NULL;
}

struct op_error *op_symtab_add_boundary(struct op_symtab *symtab, uint64_t address)
{
	OP_TRY_ALLOC(op_vec_push(&symtab->boundaries, address));
	return NULL;
}

void op_symtab_forget(struct op_symtab *symtab, uint64_t start, uint64_t end)
{
	size_t kept = 0;

	op_vec_each(symbol, &symtab->symbols)
		if (symbol->start < start || symbol->start >= end)
			symtab->symbols.items[kept++] = *symbol;
	symtab->symbols.count = kept;
}

void op_symtab_rebase(struct op_symtab *symtab, uint64_t origin)
{
	op_symtab_forget(symtab, 0, origin);
	op_vec_each(symbol, &symtab->symbols)
		symbol->start -= origin;
	op_vec_each(boundary, &symtab->boundaries)
		*boundary -= OP_MIN(*boundary, origin);
}

static uint64_t end_of(const struct op_symbol *symbol)
{
	return symbol->start + symbol->size;
}

static int compare_addresses(const void *a, const void *b)
{
	return OP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/*
 * Sorts items that begin with an address. A kernel's lists come in order, but for one symbol that
 * may be added last, which is just moved to its place.
 */
static void sort_by_address(void *items, size_t count, size_t size)
{
	char *const first = items, last[sizeof(struct op_symbol)];
	size_t sorted = 1;

	while (sorted < count &&
	       compare_addresses(first + (sorted - 1) * size, first + sorted * size) <= 0)
		sorted++;
	if (sorted >= count)
		return;
	if (sorted < count - 1) {
		qsort(items, count, size, compare_addresses);
		return;
	}

	size_t place = sorted;

	memcpy(last, first + sorted * size, size);
	while (place && compare_addresses(first + (place - 1) * size, first + sorted * size) > 0)
		place--;
	memmove(first + (place + 1) * size, first + place * size, (sorted - place) * size);
	memcpy(first + place * size, last, size);
}

static int compare_aliases(const void *left, const void *right)
{
	const struct op_symbol *a = left, *b = right;

	if (a->size != b->size)
		return OP_COMPARE(b->size, a->size);
	return op_alias_compare(a->name, a->name[-1], b->name, b->name[-1]);
}

/* The state of the one pass that op_symtab_finish() makes, in place, over the sorted symbols. */
struct sweep {
	struct op_symtab *symtab;
	size_t kept;
	size_t boundary;    /* the first that may lie ahead */
	uint64_t sized_end; /* how far the symbols that came with a size reach */
	bool overlap;
};

/* How far a sizeless symbol at @start reaches. @next is the symbol after it, or NULL. */
static uint64_t reach(struct sweep *sweep, uint64_t start, const struct op_symbol *next)
{
	const uint64_t *boundaries = sweep->symtab->boundaries.items;
	size_t count = sweep->symtab->boundaries.count;

	if (start < sweep->sized_end)
		return 0;
	while (sweep->boundary < count && boundaries[sweep->boundary] <= start)
		sweep->boundary++;
	if (sweep->boundary < count && (!next || boundaries[sweep->boundary] < next->start))
		return boundaries[sweep->boundary] - start;
	return next ? next->start - start : 0;
}

/* Of the @count symbols at one address, keeps the best name for each size. */
static bool settle_group(struct sweep *sweep, struct op_symbol *group, size_t count,
			 const struct op_symbol *next)
{
	uint64_t start = group->start, size = 0, last_size = 0;

	for (size_t i = 0; i < count; i++)
		size = OP_MAX(size, group[i].size);
	if (size) {
		sweep->overlap |= start < sweep->sized_end;
		sweep->sized_end = OP_MAX(sweep->sized_end, start + size);
	} else {
		size = reach(sweep, start, next);
	}
	for (size_t i = 0; i < count; i++)
		if (!group[i].size && !op_alias_is_section_marker(group[i].name))
			group[i].size = size;
	if (count > 1)
		qsort(group, count, sizeof(*group), compare_aliases);
	for (size_t i = 0; i < count; i++) {
		if (group[i].size && group[i].size != last_size) {
			sweep->overlap |= last_size != 0;
			last_size = group[i].size;
			sweep->symtab->symbols.items[sweep->kept++] = group[i];
		} else if (!op_vec_push(&sweep->symtab->aliases, group[i])) {
			return false;
		}
	}
	return true;
}

static bool link_outer_symbols(struct op_symtab *symtab)
{
	const struct op_symbol *symbols = symtab->symbols.items;

	symtab->outer = reallocarray(NULL, symtab->symbols.count, sizeof(*symtab->outer));
	if (!symtab->outer)
		return false;
	for (uint32_t i = 0; i < symtab->symbols.count; i++) {
		uint32_t outer = i ? i - 1 : OP_NONE;

		while (outer != OP_NONE && end_of(&symbols[outer]) <= end_of(&symbols[i]))
			outer = symtab->outer[outer];
		symtab->outer[i] = outer;
	}
	return true;
}

struct op_error *op_symtab_finish(struct op_symtab *symtab)
{
	struct op_symbol *symbols = symtab->symbols.items;
	size_t count = symtab->symbols.count;
	struct sweep sweep = { .symtab = symtab };

	sort_by_address(symbols, count, sizeof(*symbols));
	sort_by_address(symtab->boundaries.items, symtab->boundaries.count, sizeof(uint64_t));
	for (size_t first = 0, next = 0; first < count; first = next) {
		while (next < count && symbols[next].start == symbols[first].start)
			next++;
		OP_TRY_ALLOC(settle_group(&sweep, &symbols[first], next - first,
					  next < count ? &symbols[next] : NULL));
	}
	symtab->symbols.count = sweep.kept;
	op_vec_free(&symtab->boundaries);
	OP_TRY_ALLOC(!sweep.overlap || link_outer_symbols(symtab));
	return NULL;
}

/* How many of @list start at or below @address. */
static size_t count_up_to(const symbol_list *list, uint64_t address)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		/* A kernel's list is far larger than the CPU's caches. */
		op_prefetch(&list->items[low + (middle - low) / 2]);
		op_prefetch(&list->items[middle + (high - middle) / 2]);
		if (list->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct op_symbol *op_symtab_find(const struct op_symtab *symtab, uint64_t address)
{
	size_t count = count_up_to(&symtab->symbols, address);
	uint32_t at = count ? count - 1 : OP_NONE;

	while (at != OP_NONE && end_of(&symtab->symbols.items[at]) <= address)
		at = symtab->outer ? symtab->outer[at] : OP_NONE;
	return at == OP_NONE ? NULL : &symtab->symbols.items[at];
}

static bool list_address_of(const symbol_list *list, const char *name, uint64_t *ret)
{
	op_vec_each(symbol, list) {
		if (!strcmp(symbol->name, name)) {
			*ret = symbol->start;
			return true;
		}
	}
	return false;
}

bool op_symtab_address_of(const struct op_symtab *symtab, const char *name, uint64_t *ret)
{
	return list_address_of(&symtab->symbols, name, ret) ||
	       list_address_of(&symtab->aliases, name, ret);
}

static bool list_has(const symbol_list *list, uint64_t address, const char *name)
{
	for (size_t i = count_up_to(list, address); i-- && list->items[i].start == address;)
		if (!strcmp(list->items[i].name, name))
			return true;
	return false;
}

bool op_symtab_has(const struct op_symtab *symtab, uint64_t address, const char *name)
{
	return list_has(&symtab->symbols, address, name) ||
	       list_has(&symtab->aliases, address, name);
}

const struct op_symbol *op_symtab_list(const struct op_symtab *symtab, size_t *ret_count)
{
	*ret_count = symtab->symbols.count;
	return symtab->symbols.items;
}
