// SPDX-License-Identifier: GPL-3.0-or-later
/* Percentages as text reports print them: seven characters wide, where that is enough. */
#pragma once

#include <stdint.h>

struct op_percent {
	char text[32];
};

/* In percent; 0 if @total is. */
static inline double op_share(uint64_t count, uint64_t total)
{
	return total ? (double)count / (double)total * 100 : 0;
}

/* "59.3490", " 0.0693", "100.000", "      0" or "9.5e-04". */
struct op_percent op_percent_of(uint64_t count, uint64_t total);

/* The same with a sign: "+19.4278". */
struct op_percent op_percent_change(double percent);
