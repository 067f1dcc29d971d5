// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

static inline __attribute__((always_inline)) void innermost(void)
{
	for (volatile int i = 0; i < 1000000; i++) /* the line of the loop */
		;
}
