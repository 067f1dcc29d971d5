// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * How often a guest may be looked at. The time that is spent on inspecting its samples is a
 * debt, which it pays off by waiting. So a guest that makes every sample costly gets fewer looks,
 * which are as right as ever, and other guests lose nothing.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A zeroed one owes nothing. */
struct op_pace {
	uint64_t debt_ns, paid_until_ns;
	uint64_t next_look_ns;
	size_t nr_sharing; /* how many guests have been costly of late */
};

/* A look that ended at @now_ns has cost @spent_ns. */
void op_pace_charge(struct op_pace *pace, uint64_t spent_ns, uint64_t now_ns);
