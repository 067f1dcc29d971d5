// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/allowance.h"

#include "libutil/clock.h"

/* One guest earns a tenth of the time, and all of them together a fifth. */
#define ONE_GUEST_DIVISOR 10
#define ALL_GUESTS_DIVISOR 5
#define MAX_SAVED_NS (200 * OP_NS_PER_MS)

void op_allowance_update(struct op_allowance *allowance, struct op_guest_memory *memory,
			 uint64_t now_ns)
{
	uint64_t divisor = OP_MAX(ONE_GUEST_DIVISOR, ALL_GUESTS_DIVISOR * allowance->nr_sharing);
	uint64_t earned_ns = allowance->earned_until_ns
				     ? (now_ns - allowance->earned_until_ns) / divisor
				     : MAX_SAVED_NS;
	int64_t left_ns = op_guest_memory_allow(memory, 0);

	allowance->spent_ns += allowance->granted_ns - left_ns;
	allowance->earned_until_ns = now_ns;
	allowance->granted_ns = OP_MIN(left_ns + (int64_t)earned_ns, (int64_t)MAX_SAVED_NS);
	op_guest_memory_allow(memory, allowance->granted_ns);
}
