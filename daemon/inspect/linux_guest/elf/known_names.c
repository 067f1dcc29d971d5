// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/elf/known_names.h"

#define MAX_WANTED 8192
/* Of those that a search has failed to name. The rest is for new ones, which may do better. */
#define MAX_MISSED (MAX_WANTED / 2)

/* An array may be twice as large as its contents, and malloc() has an overhead. */
#define WANTED_COST (2 * sizeof(uint64_t))
#define STRETCH_COST (2 * sizeof(struct op_stretch) + 24)

static bool take_room(struct op_known_names *names, size_t size, size_t *room)
{
	if (size > *room) {
		names->is_full = true;
		return false;
	}
	*room -= size;
	names->size += size;
	return true;
}

static void give_room(struct op_known_names *names, size_t size, size_t *room)
{
	*room += size;
	names->size -= size;
}

void op_known_names_clear(struct op_known_names *names, size_t *room)
{
	op_vec_each(stretch, &names->stretches)
		free((char *)stretch->function.name);
	op_vec_free(&names->stretches);
	op_vec_free(&names->wanted);
	*room += names->size;
	*names = (struct op_known_names){ 0 };
}

/* How many of the first @count stretches end at or below @offset. */
static size_t count_below(const struct op_known_names *names, size_t count, uint64_t offset)
{
	size_t low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (names->stretches.items[middle].to <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct op_stretch *op_known_names_find(const struct op_known_names *names, uint64_t offset)
{
	size_t at = count_below(names, names->stretches.count, offset);

	if (at == names->stretches.count || names->stretches.items[at].from > offset)
		return NULL;
	return &names->stretches.items[at];
}

bool op_known_names_want(struct op_known_names *names, uint64_t offset, size_t *room)
{
	if (op_known_names_find(names, offset))
		return true;

	size_t count = names->wanted.count;
	size_t at = op_offsets_below(names->wanted.items, count, offset);

	if (at < count && names->wanted.items[at] == offset)
		return true;
	names->is_full |= count == MAX_WANTED;
	if (count == MAX_WANTED || !take_room(names, WANTED_COST, room))
		return true;
	if (!op_vec_push(&names->wanted, offset))
		return false;

	uint64_t *place = &names->wanted.items[at];

	memmove(place + 1, place, (count - at) * sizeof(*place));
	*place = offset;
	names->has_new = true;
	return true;
}

/* An earlier search may have seen other symbols, so the first @nr_old may be in the way. */
static bool fit_in(const struct op_known_names *names, size_t nr_old, uint64_t offset,
		   struct op_stretch *stretch)
{
	size_t at = count_below(names, nr_old, offset);

	if (at)
		stretch->from = OP_MAX(stretch->from, names->stretches.items[at - 1].to);
	if (at < nr_old)
		stretch->to = OP_MIN(stretch->to, names->stretches.items[at].from);
	return offset < stretch->to;
}

static bool add_stretch(struct op_known_names *names, struct op_stretch stretch, size_t *room)
{
	const char *name = stretch.function.name;

	if (!take_room(names, STRETCH_COST + (name ? strlen(name) : 0), room))
		return true;
	return op_vec_reserve(&names->stretches, names->stretches.count + 1) &&
	       (!name || (stretch.function.name = strdup(name))) &&
	       op_vec_push(&names->stretches, stretch);
}

static int compare_stretches(const void *a, const void *b)
{
	const struct op_stretch *x = a, *y = b;

	return OP_COMPARE(x->from, y->from);
}

static bool drop_answered(struct op_known_names *names, size_t *room)
{
	/* Offsets that came during the search get their turn before any is given up. */
	const size_t limit = names->has_new ? MAX_WANTED : MAX_MISSED;
	op_autovec __typeof__(names->wanted) old = names->wanted;

	names->wanted = (__typeof__(old)){ 0 };
	op_vec_each(offset, &old)
		if (op_known_names_find(names, *offset) || names->wanted.count == limit)
			give_room(names, WANTED_COST, room);
		else if (!op_vec_push(&names->wanted, *offset))
			return false;
	return true;
}

bool op_known_names_learn(struct op_known_names *names, const struct op_function_search *search,
			  size_t *room)
{
	const bool is_final = op_function_search_verdict(search) < OP_SEARCH_INCOMPLETE;
	const size_t nr_old = names->stretches.count;
	uint64_t offset, answered_to = 0;
	struct op_stretch stretch;
	bool has_memory = true;

	for (size_t i = 0; has_memory && op_function_search_result(search, i, &offset, &stretch);
	     i++) {
		if (offset < answered_to || !(stretch.function.name || is_final) ||
		    !fit_in(names, nr_old, offset, &stretch))
			continue;
		answered_to = stretch.to;
		has_memory = add_stretch(names, stretch, room);
	}
	op_vec_sort(&names->stretches, compare_stretches);
	return has_memory && drop_answered(names, room);
}
