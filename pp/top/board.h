// SPDX-License-Identifier: GPL-3.0-or-later
/* One list of the live view, as lines of text. It knows nothing of terminals. */
#pragma once

#include "pp/top/cell.h"

/* A list that was opened on the way to another. */
struct op_board_step {
	struct op_board_list list;
	char *chosen; /* the key of one of its rows, or NULL for all */
};

/* Which list. It goes by names, since positions differ from one profile to the next. */
struct op_board_query {
	struct op_board_list list;
	uint32_t event;
	const struct op_board_step *path; /* only the samples of the rows chosen there count */
	size_t nr_steps;
	const char *filter; /* text that a row's names must hold, in any case; or NULL */
};

struct op_board_row {
	const char *key;  /* unescaped; NULL in the first row, which sums the others */
	const char *text; /* escaped */
	const char *name, *origin;
	uint64_t count, weight;
	uint64_t by_mode[OP_NR_MODES];
	/* Only in the list of domains. */
	struct op_traced_sums traced;
	uint64_t cpu_ns;
};

/* A zeroed one is empty. It borrows nothing. */
struct op_board {
	const char *heading;
	OP_VEC(struct op_board_row) rows; /* the sum, then the largest first */
	struct op_strings keys;
	struct op_arena arena;
};

/* Fills the empty @board from @snapshot. Percentages are of all the event's samples. */
op_must_check struct op_error *op_board_fill(struct op_board *board,
					     const struct op_snapshot *snapshot,
					     const struct op_board_query *query);
void op_board_free(struct op_board *board);

/* Appends an escaped line on @profile: host, time, @event, and its samples and losses. */
void op_board_summary(struct op_buffer *out, const struct op_profile *profile, uint32_t event);
