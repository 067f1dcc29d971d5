// SPDX-License-Identifier: GPL-3.0-or-later
/* The samples of a row, and how they compare with the old side of a diff. */
#pragma once

#include "pp/profile/columns.h"
#include "pp/profile/percent.h"
#include "pp/profile/request.h"

enum op_side {
	OP_NEW, /* the only one, outside a diff */
	OP_OLD,
	OP_NR_SIDES
};

struct op_amounts {
	uint64_t *of[OP_NR_SIDES]; /* by column; NULL for a side that the row is not on */
};

/* The profile of @side, or NULL. */
static inline const struct op_profile *op_side_profile(const struct op_request *request,
						       enum op_side side)
{
	return side == OP_NEW ? request->profile : request->baseline;
}

static inline uint64_t op_amount(const struct op_amounts *amounts, enum op_side side, size_t column)
{
	return amounts->of[side] ? amounts->of[side][column] : 0;
}

/* What a row shows and sorts by: its new count, or its old one if the row is gone. */
static inline uint64_t op_amount_shown(const struct op_amounts *amounts, size_t column)
{
	return op_amount(amounts, amounts->of[OP_NEW] ? OP_NEW : OP_OLD, column);
}

/* Where the amounts of one report live. */
struct op_ledger {
	struct op_columns columns;
	bool diff;
	struct op_amounts total;
	struct op_arena arena;
};

/* Fills the zeroed @ledger. A diff whose sides have no column in common is refused. */
op_must_check struct op_error *op_ledger_init(struct op_ledger *ledger,
					      const struct op_request *request);
void op_ledger_free(struct op_ledger *ledger);

/* False when out of memory. */
op_must_check bool op_ledger_add(struct op_ledger *ledger, struct op_amounts *amounts,
				 enum op_side side, size_t column, uint64_t count);
op_must_check bool op_ledger_add_all(struct op_ledger *ledger, struct op_amounts *sum,
				     const struct op_amounts *part);

/* Whether a row reaches @threshold percent: of the first column, or of change in a diff. */
bool op_ledger_shows(const struct op_ledger *ledger, const struct op_amounts *amounts,
		     double threshold);

/* The "%" cell: the share of @whole, or "---" for a row that is gone. */
struct op_percent op_amounts_share(const struct op_amounts *amounts, const struct op_amounts *whole,
				   size_t column);
/* The "diff %" cell: by how much that share changed, or "+++" or "---". */
struct op_percent op_amounts_change(const struct op_amounts *amounts,
				    const struct op_amounts *whole, size_t column);
