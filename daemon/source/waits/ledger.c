// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/waits/ledger.h"

#define MAX_ENTRIES 256 /* in either list */

/*
 * Waits below twice this are all of one length. Copying stacks makes a wait some microseconds
 * longer, so in finer classes those with copies would stand for others than their like.
 */
#define SHORT_WAIT_NS (1 << 16)

static void add_to(struct op_wait *sum, const struct op_wait *part)
{
	sum->since_ns = OP_MIN(sum->since_ns, part->since_ns);
	sum->until_ns = OP_MAX(sum->until_ns, part->until_ns);
	sum->shortest_ns = OP_MIN(sum->shortest_ns, part->shortest_ns);
	sum->count += part->count;
	sum->weight += part->weight;
}

bool op_wait_ledger_add(struct op_wait_ledger *ledger, struct op_wait wait, uint64_t length_ns)
{
	bool unwinds = wait.stop && wait.stop->user_state.mask;
	op_wait_list *list =
		unwinds && !op_stop_lacks_stack(wait.stop) ? &ledger->copied : &ledger->sums;
	unsigned octave = unwinds ? __builtin_clzll(length_ns | SHORT_WAIT_NS) : 0;

	wait.shortest_ns = wait.weight;
	wait.kind = op_hash(op_hash(wait.stop ? wait.stop->place : 0, wait.cpu),
			    2 * octave + wait.is_runnable);
	for (size_t i = 0; list == &ledger->sums && i < list->count; i++) {
		if (list->items[i].kind == wait.kind) {
			add_to(&list->items[i], &wait);
			return true;
		}
	}
	if (!op_vec_push(list, wait))
		return false;
	op_stop_share(wait.stop);
	return true;
}

bool op_wait_ledger_is_full(const struct op_wait_ledger *ledger)
{
	return ledger->copied.count >= MAX_ENTRIES || ledger->sums.count >= MAX_ENTRIES;
}

static uint64_t blocked_ns(const op_wait_list *list)
{
	uint64_t sum = 0;

	op_vec_each(wait, list)
		sum += wait->is_runnable ? 0 : wait->weight;
	return sum;
}

uint64_t op_wait_ledger_blocked_ns(const struct op_wait_ledger *ledger)
{
	return blocked_ns(&ledger->copied) + blocked_ns(&ledger->sums);
}

/*
 * How much longer the waits of @sum would have been with copies. Those come in runs, so a wait that
 * has one also lasts through the copying for the threads that run meanwhile.
 */
static uint64_t cost_of_copies(const struct op_wait *sum, const op_wait_list *copied)
{
	uint64_t shortest_ns = UINT64_MAX;

	op_vec_each(wait, copied)
		if (wait->kind == sum->kind)
			shortest_ns = OP_MIN(shortest_ns, wait->shortest_ns);
	return shortest_ns < 2 * SHORT_WAIT_NS ? shortest_ns - OP_MIN(shortest_ns, sum->shortest_ns)
					       : 0;
}

/* Shares @sum among the waits of its kind in @copied, and tells whether there are any. */
static bool share_out(struct op_wait sum, op_wait_list *copied)
{
	const uint64_t cost_ns = cost_of_copies(&sum, copied);
	uint64_t left_ns = 0, nr_left = 0;

	op_vec_each(wait, copied) {
		left_ns += wait->kind == sum.kind ? wait->weight - cost_ns : 0;
		nr_left += wait->kind == sum.kind;
	}
	if (!left_ns)
		return false;
	op_vec_each(wait, copied) {
		const uint64_t own_ns = wait->weight - cost_ns;
		struct op_wait part = sum;

		if (wait->kind != sum.kind || !left_ns || !nr_left)
			continue;
		part.count = sum.count / nr_left--;
		part.weight = (unsigned __int128)sum.weight * own_ns / left_ns;
		sum.count -= part.count;
		sum.weight -= part.weight;
		left_ns -= own_ns;
		add_to(wait, &part);
	}
	return true;
}

static void remove_at(op_wait_list *list, size_t at)
{
	op_stop_release(list->items[at].stop);
	op_vec_swap_remove(list, at);
}

struct op_error *op_wait_ledger_drain(struct op_wait_ledger *ledger, bool all,
				      op_wait_visitor *visit, void *arg)
{
	op_wait_list *sums = &ledger->sums, *copied = &ledger->copied;

	all |= sums->count >= MAX_ENTRIES;
	for (size_t i = sums->count; i--;) {
		const struct op_wait *sum = &sums->items[i];
		bool lacks_stack = op_stop_lacks_stack(sum->stop);
		bool is_shared = lacks_stack && share_out(*sum, copied);

		if (lacks_stack && !is_shared && !all)
			continue;
		if (!is_shared)
			OP_TRY(visit(arg, sum));
		remove_at(sums, i);
	}
	for (size_t i = copied->count; i--;) {
		OP_TRY(visit(arg, &copied->items[i]));
		remove_at(copied, i);
	}
	return NULL;
}

static void free_list(op_wait_list *list)
{
	op_vec_each(wait, list)
		op_stop_release(wait->stop);
	op_vec_free(list);
}

void op_wait_ledger_free(struct op_wait_ledger *ledger)
{
	free_list(&ledger->copied);
	free_list(&ledger->sums);
}
