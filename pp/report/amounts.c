// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/amounts.h"

#include <math.h>

static struct op_error *check_comparable(const struct op_columns *columns,
					 const struct op_profile *baseline,
					 const struct op_notifier *notifier)
{
	bool some = false, all = true;

	op_vec_each(sample, &baseline->data->samples) {
		bool found = op_columns_find(columns, baseline, sample) != OP_NONE;

		some |= found;
		all &= found;
	}
	if (!some)
		return op_error_new(
			OP_ERR_USAGE,
			"the two profiles have no event, CPU or thread in common; compare "
			"recordings of the same event, and try --merge=cpu,tgid");
	if (!all)
		op_notify(notifier, OP_WARNING,
			  "the diff leaves out the events, CPUs and threads that only the old "
			  "profile has");
	return NULL;
}

struct op_error *op_ledger_init(struct op_ledger *ledger, const struct op_request *request)
{
	ledger->diff = request->baseline;
	OP_TRY(op_columns_build(&ledger->columns, request->profile));
	if (!ledger->diff)
		return NULL;
	return check_comparable(&ledger->columns, request->baseline, &request->progress.notifier);
}

void op_ledger_free(struct op_ledger *ledger)
{
	op_columns_free(&ledger->columns);
	op_arena_free(&ledger->arena);
}

bool op_ledger_add(struct op_ledger *ledger, struct op_amounts *amounts, enum op_side side,
		   size_t column, uint64_t count)
{
	if (!amounts->of[side])
		amounts->of[side] =
			op_arena_alloc(&ledger->arena, ledger->columns.list.count * sizeof(count));
	if (!amounts->of[side])
		return false;
	amounts->of[side][column] += count;
	return true;
}

bool op_ledger_add_all(struct op_ledger *ledger, struct op_amounts *sum,
		       const struct op_amounts *part)
{
	for (int side = 0; side < OP_NR_SIDES; side++)
		for (size_t i = 0; part->of[side] && i < ledger->columns.list.count; i++)
			if (!op_ledger_add(ledger, sum, side, i, part->of[side][i]))
				return false;
	return true;
}

static double share_on(enum op_side side, const struct op_amounts *amounts,
		       const struct op_amounts *whole, size_t column)
{
	return op_share(op_amount(amounts, side, column), op_amount(whole, side, column));
}

/* In percent of the old share. Infinite for what came or went. */
static double change_of(const struct op_amounts *amounts, const struct op_amounts *whole,
			size_t column)
{
	double now = share_on(OP_NEW, amounts, whole, column);
	double before = share_on(OP_OLD, amounts, whole, column);

	if (!amounts->of[OP_NEW])
		return -INFINITY;
	if (!amounts->of[OP_OLD] || (before == 0 && now > 0))
		return INFINITY;
	return before == 0 ? 0 : (now - before) / before * 100;
}

bool op_ledger_shows(const struct op_ledger *ledger, const struct op_amounts *amounts,
		     double threshold)
{
	if (ledger->diff)
		return fabs(change_of(amounts, &ledger->total, 0)) >= threshold;
	/* Multiplied out, so that 29 of 100 reach 29 %. */
	return (double)op_amount(amounts, OP_NEW, 0) * 100 >=
	       threshold * (double)op_amount(&ledger->total, OP_NEW, 0);
}

struct op_percent op_amounts_share(const struct op_amounts *amounts, const struct op_amounts *whole,
				   size_t column)
{
	if (!amounts->of[OP_NEW] && amounts->of[OP_OLD])
		return (struct op_percent){ "---" };
	return op_percent_of(op_amount(amounts, OP_NEW, column), op_amount(whole, OP_NEW, column));
}

struct op_percent op_amounts_change(const struct op_amounts *amounts,
				    const struct op_amounts *whole, size_t column)
{
	double change = change_of(amounts, whole, column);

	if (isinf(change))
		return change > 0 ? (struct op_percent){ "+++" } : (struct op_percent){ "---" };
	return op_percent_change(change);
}
