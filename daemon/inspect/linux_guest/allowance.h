// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The time that a guest's samples may spend on mapping its pages. It is earned steadily, and saved
 * up to a bound. So a guest that makes every sample costly loses names, and others lose nothing.
 */
#pragma once

#include "daemon/inspect/linux_guest/memory.h"

/* A zeroed one is full. */
struct op_allowance {
	uint64_t earned_until_ns;
	int64_t granted_ns; /* what the guest's memory was last given */
	uint64_t spent_ns;
	size_t nr_sharing; /* guests that spend any */
};

/* Counts what @memory has spent, and gives it what has been earned by @now_ns. */
void op_allowance_update(struct op_allowance *allowance, struct op_guest_memory *memory,
			 uint64_t now_ns);
