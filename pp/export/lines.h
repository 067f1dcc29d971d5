// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Sums by text. Samples that differ only in what a format leaves out, such as the address within a
 * function, give equal text and so become one line. A zeroed set is empty.
 */
#pragma once

#include "libutil/buffer.h"
#include "libutil/intern.h"

struct op_line {
	const char *text;
	uint64_t sums[2];
};

struct op_lines {
	/* In order of arrival; may be sorted after the last addition. */
	OP_VEC(struct op_line) list;
	struct op_buffer draft;
	struct op_strings texts;
};

/* Adds to the sums of the line whose text is in @lines->draft, and empties the draft. */
op_must_check struct op_error *op_lines_add(struct op_lines *lines, uint64_t first,
					    uint64_t second);

void op_lines_free(struct op_lines *lines);
#define op_autolines op_cleanup(op_lines_free)
