// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/pace.h"

#include "libutil/cleanup.h"

/* All guests together spend at most one part in this many of the time. */
#define DUTY_DIVISOR 5
/* Each wait pays only a part of the debt, so that the looks stay evenly spaced. */
#define INSTALMENTS 8

void op_pace_charge(struct op_pace *pace, uint64_t spent_ns, uint64_t now_ns)
{
	uint64_t divisor = DUTY_DIVISOR * OP_MAX(pace->nr_sharing, 1);
	uint64_t paid_ns = (now_ns - pace->paid_until_ns) / divisor;

	pace->debt_ns = pace->debt_ns - OP_MIN(pace->debt_ns, paid_ns) + spent_ns;
	pace->paid_until_ns = now_ns;
	pace->next_look_ns = now_ns + pace->debt_ns * divisor / INSTALMENTS;
}
