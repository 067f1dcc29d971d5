// SPDX-License-Identifier: GPL-3.0-or-later
/* Decides the next step in making a profile's history coarser. It does no I/O. */
#pragma once

#include "libop/store/history/survey.h"
#include "libop/store/retention.h"

enum op_chore_kind {
	OP_CHORE_NONE,
	/* Merge the segments from @at to @end, without the finer ones that they cover. */
	OP_CHORE_MERGE,
	/* Remove the finer segments that the one at @at covers. */
	OP_CHORE_REMOVE_FINER,
};

/* Positions are the survey's. A merge of one segment into its own period gives it late names. */
struct op_chore {
	enum op_chore_kind kind;
	size_t at, end;
	uint32_t period_s;
};

struct op_circumstances {
	struct op_retention retention;
	uint64_t now_ns;
	uint64_t binary_bytes; /* they count towards the bound */
	uint64_t bookmark_ns;  /* see OP_BOOKMARK; 0 if there is none */
	bool is_pinned;	       /* see op_segments_pin() */
	bool is_over_bound;    /* the writer waits, so do only what gets the profile within it */
};

struct op_chore op_chore_choose(const struct op_survey *survey,
				const struct op_circumstances *circumstances);
