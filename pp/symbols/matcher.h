// SPDX-License-Identifier: GPL-3.0-or-later
/* Picks, out of a stream of symbols, the functions that cover a set of addresses. */
#pragma once

#include "pp/symbols/addresses.h"
#include "pp/symbols/binutils.h"
#include "pp/symbols/unwind_ranges.h"

struct op_match {
	const char *name; /* borrowed from the matcher */
	uint64_t start, size;
	uint64_t padded_size; /* up to the next symbol, if there is one */
	/* All symbols with that start and size, the named one among them; borrowed likewise. */
	const struct op_code_symbol *aliases;
	size_t nr_aliases;
};

struct op_matcher;

/* Borrows the settled @wanted. NULL when out of memory. */
struct op_matcher *op_matcher_new(const struct op_addresses *wanted);
void op_matcher_free(struct op_matcher *matcher);
OP_DEFINE_CLEANUP(struct op_matcher, op_matcher_free)

/* An op_symbol_visitor. It copies only the symbols that may matter. */
op_must_check struct op_error *op_matcher_offer(void *matcher, const struct op_code_symbol *symbol);

/* Takes back all offers so far. */
void op_matcher_forget(struct op_matcher *matcher);

/* Fills the empty @starts with those of the sizeless symbols that may name a wanted address. */
op_must_check struct op_error *op_matcher_list_labels(const struct op_matcher *matcher,
						      struct op_addresses *starts);

/* After the offers: ends each symbol without a size where one of @ranges begins or ends. */
void op_matcher_bound_labels(struct op_matcher *matcher, const struct op_unwind_ranges *ranges);

/*
 * Ends the offers. If they were @complete, so that no function was stripped, a symbol without a
 * size reaches to the next one. Otherwise it names only its own address.
 */
op_must_check struct op_error *op_matcher_finish(struct op_matcher *matcher, bool complete);

/* @address must be a wanted one. */
bool op_matcher_find(const struct op_matcher *matcher, uint64_t address, struct op_match *ret);
