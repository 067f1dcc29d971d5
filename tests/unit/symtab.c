// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/hash.h"
#include "tests/unit/fake_kernel.h"
#include "tests/unit/unit.h"

#define G OP_BIND_GLOBAL
#define W OP_BIND_WEAK
#define L OP_BIND_LOCAL

struct entry {
	uint64_t start, size;
	const char *name; /* "|" for a boundary */
	enum op_binding binding;
};

static struct op_symtab *build(const struct entry *entries, bool backwards)
{
	struct op_symtab *symtab = op_symtab_new();
	size_t count = 0;

	while (entries[count].name)
		count++;
	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = &entries[backwards ? count - 1 - i : i];

		if (!strcmp(entry->name, "|"))
			assert_ok(op_symtab_add_boundary(symtab, entry->start));
		else
			assert_ok(op_symtab_add(symtab, entry->start, entry->size,
						op_span_of(entry->name), entry->binding));
	}
	assert_ok(op_symtab_finish(symtab));
	return symtab;
}

static void each_address_gets_its_function(void **state)
{
	/* @cover has the first letter of the name at each address from 0, or a dot for none. */
	static const struct {
		const char *cover;
		struct entry entries[5];
	} cases[] = {
		{ "...", { { 0 } } },
		{ ".aa.b.", { { 1, 2, "a", G }, { 4, 1, "b", G } } },
		{ "aaab.", { { 0, 0, "a", G }, { 3, 1, "b", G } } },
		{ "a...", { { 0, 1, "a", G }, { 2, 0, "last", G } } },
		{ "aa..b",
		  { { 0, 0, "a", G }, { 0, 0, "|", G }, { 2, 0, "|", G }, { 4, 1, "b", G } } },
		{ "aa..b", { { 0, 0, "a", G }, { 2, 0, "_etext", G }, { 4, 1, "b", G } } },
		{ "aabcd.",
		  { { 0, 0, "a", G }, { 3, 0, "c", G }, { 4, 1, "d", G }, { 2, 0, "b", G } } },
		{ "..a", { { 0, 0, "__sched_text_start", G }, { 2, 1, "a", G } } },
		{ "aaaa.", { { 0, 4, "a", G }, { 2, 0, "label", G }, { 5, 0, "|", G } } },
		{ "abcbaa.", { { 0, 6, "a", G }, { 1, 3, "b", G }, { 2, 1, "c", G } } },
		{ "abaca.", { { 0, 5, "a", G }, { 1, 1, "b", G }, { 3, 1, "c", G } } },
		{ "aabbb.", { { 0, 3, "a", G }, { 2, 3, "b", G } } },
		{ "bbaa.", { { 0, 4, "a", G }, { 0, 2, "b", L } } },
		{ "aa..", { { 0, 2, "_b", G }, { 0, 0, "a", G }, { 4, 0, "|", G } } },
		{ ".aaa", { { 1, UINT64_MAX, "a", G } } },
	};

	(void)state;
	for (size_t i = 0; i < 2 * OP_ARRAY_SIZE(cases); i++) {
		op_cleanup(op_symtab_freep) struct op_symtab *symtab =
			build(cases[i / 2].entries, i % 2);
		char cover[16] = "";

		for (size_t at = 0; cases[i / 2].cover[at]; at++)
			cover[at] = name_at(symtab, at)[0] ?: '.';
		assert_string_equal(cover, cases[i / 2].cover);
	}
}

static void one_alias_wins_in_any_order(void **state)
{
	static const struct {
		struct entry winner, loser;
	} cases[] = {
		{ { 8, 4, "malloc", G }, { 8, 4, "__libc_malloc", G } },
		{ { 8, 4, "nanosleep", W }, { 8, 4, "__nanosleep", G } },
		{ { 8, 4, "__x64_sys_getpid", G }, { 8, 4, "getpid", L } },
		{ { 8, 4, "strong", G }, { 8, 4, "weak", W } },
		{ { 8, 4, "free", G }, { 8, 4, "cfree", G } },
		{ { 8, 4, "a", G }, { 8, 4, "b", G } },
		{ { 8, 0, "__local_function", L }, { 8, 0, "_stext", G } },
		{ { 8, 0, "__local_function", L }, { 8, 0, "_text", G } },
		{ { 8, 0, "__local_function", L }, { 8, 0, "__pfx_f", G } },
		{ { 8, 0, "__local_function", L }, { 8, 0, "__thunk_end", G } },
		{ { 8, 0, "__stop_tty", G }, { 8, 0, "__lock_text_end", G } },
	};

	(void)state;
	for (size_t i = 0; i < 2 * OP_ARRAY_SIZE(cases); i++) {
		const struct entry *winner = &cases[i / 2].winner, *loser = &cases[i / 2].loser;
		struct entry entries[] = { *winner, *loser, { 12, 0, "|", G }, { 0 } };
		op_cleanup(op_symtab_freep) struct op_symtab *symtab = build(entries, i % 2);
		uint64_t address = 0;

		assert_string_equal(name_at(symtab, 11), winner->name);
		assert_true(op_symtab_address_of(symtab, loser->name, &address));
		assert_int_equal(address, 8);
		assert_true(op_symtab_has(symtab, 8, loser->name));
		assert_false(op_symtab_has(symtab, 9, loser->name));
	}
}

static void rebasing_drops_what_lies_below(void **state)
{
	op_cleanup(op_symtab_freep) struct op_symtab *symtab = op_symtab_new();
	size_t count;

	(void)state;
	assert_ok(op_symtab_add(symtab, 50, 0, op_span_of("below"), G));
	assert_ok(op_symtab_add(symtab, 110, 0, op_span_of("above"), G));
	assert_ok(op_symtab_add_boundary(symtab, 120));
	op_symtab_rebase(symtab, 100);
	assert_ok(op_symtab_finish(symtab));

	const struct op_symbol *symbols = op_symtab_list(symtab, &count);

	assert_int_equal(count, 1);
	assert_int_equal(symbols->start, 10);
	assert_int_equal(symbols->size, 10);
}

static void random_overlaps_agree_with_a_plain_search(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct entry entries[21] = { { 0 } };

		for (size_t i = 0; i < 20; i++)
			entries[i] = (struct entry){ op_hash(seed, i) % 100,
						     1 + op_hash(seed, i + 20) % 25, "f", G };

		op_cleanup(op_symtab_freep) struct op_symtab *symtab = build(entries, false);

		for (uint64_t at = 0; at < 128; at++) {
			const struct op_symbol *found = op_symtab_find(symtab, at);
			struct entry best = { 0 };

			for (const struct entry *e = entries; e->name; e++)
				if (at - e->start < e->size &&
				    (!best.name || e->start > best.start ||
				     (e->start == best.start && e->size < best.size)))
					best = *e;
			assert_int_equal(found ? found->start : 0, best.start);
			assert_int_equal(found ? found->size : 0, best.size);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_address_gets_its_function),
		cmocka_unit_test(one_alias_wins_in_any_order),
		cmocka_unit_test(rebasing_drops_what_lies_below),
		cmocka_unit_test(random_overlaps_agree_with_a_plain_search),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
