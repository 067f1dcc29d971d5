// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells the idle task's waiting from the interrupts that are served on top of it. */
#pragma once

#include "daemon/source/record.h"

/* A zeroed one is ready. It serves one kernel. */
struct op_idle {
	uint8_t *roles; /* by symbol, found as needed */
};

void op_idle_free(struct op_idle *idle);

/*
 * Whether the kernel chain @chain shows waiting. @is_idle_task is false if the sample may also be
 * another task's; then only the idle loop itself counts.
 */
bool op_idle_is_waiting(struct op_idle *idle, const struct op_kernel *kernel,
			const struct op_chain *chain, bool is_idle_task);
