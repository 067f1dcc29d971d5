// SPDX-License-Identifier: GPL-3.0-or-later
/* Counts in OProfile's two layouts. */
#pragma once

#include "utils/ocount/meters.h"

struct op_table_style {
	const char *target; /* what was counted, in words */
	bool brief;
	bool by_place;	/* a row for each CPU or thread */
	bool intervals; /* one of a series */
};

/* Writes the recent counts. Those of an event that shared its counter are scaled up. */
void op_table_write(FILE *out, const struct op_meters *meters, struct op_table_style style);
