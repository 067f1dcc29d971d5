// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The resolutions at which history is kept. Each tier is merged from the one before, and the two
 * then exist side by side until the finer one is old enough to go. doc/history.md has this table.
 */
#pragma once

#include "libutil/cleanup.h"
#include "libutil/clock.h"

#define OP_HOUR_S 3600
#define OP_DAY_S (24 * OP_HOUR_S)
#define OP_SHORTEST_PERIOD_S 600

/* A period is merged this long after its end. By then most late names have come. */
#define OP_MERGE_DELAY_NS (OP_HOUR_S * OP_NS_PER_S)

struct op_tier {
	uint32_t period_s; /* 0 for the slices as they were recorded */
	uint32_t kept_s;   /* the last tier that a profile has is kept until it is dropped */
};

static const struct op_tier op_tiers[] = {
	{ 0, OP_DAY_S },
	{ OP_SHORTEST_PERIOD_S, 3 * OP_DAY_S },
	{ OP_HOUR_S, 14 * OP_DAY_S },
	{ 6 * OP_HOUR_S, 60 * OP_DAY_S },
	{ OP_DAY_S, 366 * OP_DAY_S },
	{ 7 * OP_DAY_S, 0 },
};

#define OP_NR_TIERS OP_ARRAY_SIZE(op_tiers)

/* Numbers the periods from 1 at the epoch. A slice belongs to the one in which it begins. */
static inline uint64_t op_period_of(uint64_t ns, uint32_t period_s)
{
	return ns / OP_NS_PER_S / period_s + 1;
}
