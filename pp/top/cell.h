// SPDX-License-Identifier: GPL-3.0-or-later
/* Which row of a list a sample belongs in. */
#pragma once

#include "libutil/buffer.h"
#include "pp/top/feed.h"

/* What the rows of a list are. */
struct op_board_list {
	enum op_by key;
	uint32_t depth; /* for the function: 0 for the sampled one, 1 for its caller, and so on */
};

/* A zeroed one is ready. All of it is unescaped. */
struct op_cell {
	struct op_buffer key; /* tells the row from every other */
	struct op_buffer name;
	const char *image;    /* of a function; else "" */
	bool is_inside_guest; /* that image is */
};

/* Replaces @cell. */
op_must_check struct op_error *op_cell_find(struct op_cell *cell,
					    const struct op_snapshot *snapshot,
					    const struct op_sample *sample,
					    struct op_board_list list);
void op_cell_free(struct op_cell *cell);

/* The part of the @key of a row that is its name. */
const char *op_cell_name_in(const char *key, struct op_board_list list);
