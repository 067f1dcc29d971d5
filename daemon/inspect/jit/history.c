// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Each code is in one bucket: the aligned block of addresses that holds its start, among the
 * smallest blocks that are as large as it is. So an address can be covered only from its own block
 * of each size and from the block before, and adding a code costs the same whatever it covers.
 */
#include "daemon/inspect/jit/history.h"

#define NR_LEVELS 14
#define SHIFT_OF(level) (8 + 4 * (level))
/* An address with more codes around it, or over it in one stretch of time, is in doubt. */
#define MAX_STEPS 4096
#define MAX_CANDIDATES 256
/* Of the tables that lead to a code or a text, with the room that they keep for growth. */
#define OVERHEAD 32

void op_jit_history_free(struct op_jit_history *history)
{
	op_vec_free(&history->codes);
	op_vec_free(&history->editions);
	op_strings_free(&history->texts);
	op_index_free(&history->buckets);
	*history = (struct op_jit_history){ 0 };
}

static unsigned level_of(const struct op_code_name *name)
{
	unsigned level = 0;

	while (level < NR_LEVELS - 1 && (name->end - name->start) >> SHIFT_OF(level))
		level++;
	return level;
}

static uint32_t newest_in(const struct op_jit_history *history, unsigned level, uint64_t block)
{
	op_index_each(id, &history->buckets, op_hash(level, block)) {
		const struct op_code_name *name = &history->codes.items[id].name;

		if (level_of(name) == level && name->start >> SHIFT_OF(level) == block)
			return id;
	}
	return OP_NONE;
}

bool op_jit_history_add(struct op_jit_history *history, struct op_jit_code code,
			struct op_span name)
{
	/* No function is larger than the largest bucket. */
	if (code.name.start >= code.name.end ||
	    (code.name.end - code.name.start) >> SHIFT_OF(NR_LEVELS - 1))
		return true;

	size_t known = history->texts.list.count, id = history->codes.count;
	size_t length = strnlen(name.at, OP_MIN(name.size, OP_MAX_JIT_NAME));
	uint32_t text = op_strings_add(&history->texts, name.at, length);
	unsigned level = level_of(&code.name);
	uint64_t block = code.name.start >> SHIFT_OF(level);

	if (text == OP_NONE)
		return false;
	code.name.text = history->texts.list.items[text];
	code.older = newest_in(history, level, block);
	if (!op_vec_push(&history->codes, code))
		return false;
	history->levels |= 1U << level;
	history->size += sizeof(code) + OVERHEAD + (text == known ? length + OVERHEAD : 0);
	if (code.older == OP_NONE)
		return op_index_add(&history->buckets, op_hash(level, block), id);
	op_index_renumber(&history->buckets, op_hash(level, block), code.older, id);
	return true;
}

bool op_jit_history_begin_edition(struct op_jit_history *history, struct op_jit_when when)
{
	size_t count = history->editions.count;
	uint32_t first = count ? history->editions.items[count - 1].first : 0;

	/* An edition that has said nothing yet just goes on. */
	return first == history->codes.count ||
	       op_vec_push(&history->editions,
			   (struct op_jit_edition){ history->codes.count, when });
}

bool op_jit_history_trim(struct op_jit_history *history, size_t size)
{
	if (history->size <= size)
		return true;

	op_cleanup(op_jit_history_free) struct op_jit_history old = *history;
	size_t first = old.codes.count;

	/* Down to a half, so that this is seldom done. */
	for (size_t kept = 0; first; first--) {
		kept += sizeof(*old.codes.items) + OVERHEAD +
			strlen(old.codes.items[first - 1].name.text) + OVERHEAD;
		if (kept > size / 2)
			break;
	}
	*history =
		(struct op_jit_history){ .gap_ns = first ? old.codes.items[first - 1].when.latest_ns
							 : old.gap_ns };
	op_vec_each(edition, &old.editions)
		if (edition->first > first &&
		    !op_vec_push(&history->editions,
				 (struct op_jit_edition){ edition->first - first, edition->when }))
			return false;
	for (const struct op_jit_code *code = old.codes.items + first;
	     code < old.codes.items + old.codes.count; code++)
		if (!op_jit_history_add(history, *code, op_span_of(code->name.text)))
			return false;
	return true;
}

struct search {
	const struct op_jit_history *history;
	uint64_t address;
	struct op_jit_when during;
	uint32_t first;			   /* of the edition in force when that time began */
	const struct op_jit_edition *next; /* or NULL */

	const struct op_jit_code *base; /* the last that was surely there by then */
	const struct op_jit_code *newer[MAX_CANDIDATES];
	size_t nr_newer, steps;
};

static void find_edition(struct search *search)
{
	const struct op_jit_edition *editions = search->history->editions.items;
	size_t low = 0, count = search->history->editions.count;

	for (size_t high = count; low < high;) {
		size_t middle = (low + high) / 2;

		if (editions[middle].when.latest_ns <= search->during.earliest_ns)
			low = middle + 1;
		else
			high = middle;
	}
	search->first = low ? editions[low - 1].first : 0;
	search->next = low < count ? &editions[low] : NULL;
}

/* False if there is too much to look through. */
static bool search_bucket(struct search *search, unsigned level, uint64_t block)
{
	const struct op_jit_code *codes = search->history->codes.items;

	for (uint32_t id = newest_in(search->history, level, block);
	     id != OP_NONE && id >= search->first; id = codes[id].older) {
		const struct op_jit_code *code = &codes[id];

		if (search->base && code < search->base)
			break;
		if (++search->steps > MAX_STEPS || search->nr_newer == MAX_CANDIDATES)
			return false;
		if (search->address < code->name.start || search->address >= code->name.end)
			continue;
		if (code->when.latest_ns <= search->during.earliest_ns)
			search->base = code;
		else
			search->newer[search->nr_newer++] = code;
	}
	return true;
}

static bool search_buckets(struct search *search)
{
	for (unsigned level = 0; level < NR_LEVELS; level++) {
		uint64_t block = search->address >> SHIFT_OF(level);

		if (search->history->levels & 1U << level &&
		    (!search_bucket(search, level, block) ||
		     (block && !search_bucket(search, level, block - 1))))
			return false;
	}
	return true;
}

static bool may_have_come_in_time(const struct search *search, const struct op_jit_code *code)
{
	return code->when.earliest_ns < search->during.latest_ns ||
	       code->when.latest_ns <= search->during.latest_ns;
}

static bool is_of_next_edition(const struct search *search, const struct op_jit_code *code)
{
	return search->next && code >= search->history->codes.items + search->next->first;
}

static const struct op_jit_verdict doubt = { .basis = OP_JIT_DOUBT };

static struct op_jit_verdict judge_named(const struct search *search)
{
	const struct op_jit_code *base = search->base;

	for (size_t i = 0; i < search->nr_newer; i++) {
		const struct op_jit_code *code = search->newer[i];

		if (code > base && may_have_come_in_time(search, code) &&
		    code->name.text != base->name.text)
			return doubt;
	}
	return *base->name.text ? (struct op_jit_verdict){ OP_JIT_BEFORE, .code = base } : doubt;
}

/* Nothing had been said of the address by then, so the first that is said of it counts. */
static struct op_jit_verdict judge_unnamed(const struct search *search)
{
	if (!search->nr_newer)
		return (struct op_jit_verdict){ .basis = OP_JIT_NOTHING };

	const struct op_jit_code *first = search->newer[0];

	for (size_t i = 1; i < search->nr_newer; i++)
		if (search->newer[i] < first)
			first = search->newer[i];

	bool is_in_time = may_have_come_in_time(search, first);

	if (first->is_dated && !is_in_time)
		return (struct op_jit_verdict){ .basis = OP_JIT_NOTHING };
	if (first->is_dated || search->history->gap_ns || !*first->name.text)
		return doubt;
	/* An edition after that time lacked the address, so what ran there had gone by then. */
	if (is_of_next_edition(search, first) &&
	    first->when.earliest_ns > search->during.earliest_ns)
		return doubt;
	for (size_t i = 0; i < search->nr_newer; i++) {
		const struct op_jit_code *code = search->newer[i];
		bool is_rival = code->when.earliest_ns <= first->when.earliest_ns ||
				may_have_come_in_time(search, code);

		if (is_rival && code->name.text != first->name.text)
			return doubt;
	}
	return (struct op_jit_verdict){ is_in_time ? OP_JIT_MEANWHILE : OP_JIT_LATER,
					.code = first };
}

struct op_jit_verdict op_jit_history_find(const struct op_jit_history *history, uint64_t address,
					  struct op_jit_when during)
{
	struct search search;

	/* Its array is too large to clear for each frame. */
	search.history = history;
	search.address = address;
	search.during = during;
	search.base = NULL;
	search.nr_newer = search.steps = 0;
	find_edition(&search);

	struct op_jit_verdict verdict = doubt;

	if (search_buckets(&search))
		verdict = search.base ? judge_named(&search) : judge_unnamed(&search);
	verdict.steps = search.steps;
	return verdict;
}
