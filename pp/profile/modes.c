// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/modes.h"

/*
 * The timer has charged Xen's time to the code that exited, so it is taken from there. The samples
 * only estimate each part, so what is left of the two is scaled to fill what Xen has not used.
 */
static struct op_mode_split split_by_trace(const uint64_t counts[static OP_NR_MODES],
					   const struct op_traced_sums *traced, uint64_t cpu_ns)
{
	const double sampled = (double)counts[OP_MODE_USER] + (double)counts[OP_MODE_KERNEL];
	struct op_mode_split split = { .whole = cpu_ns, .is_seen[OP_MODE_XEN] = true };
	double own_ns[OP_MODE_KERNEL + 1] = { 0 };
	uint64_t xen_ns = 0;

	for (int mode = 0; mode < OP_NR_MODES; mode++)
		xen_ns += traced->exit_ns[mode];
	for (int mode = OP_MODE_USER; sampled > 0 && mode <= OP_MODE_KERNEL; mode++)
		own_ns[mode] = OP_MAX((double)cpu_ns * (double)counts[mode] / sampled -
					      (double)traced->exit_ns[mode],
				      0.0);
	split.parts[OP_MODE_XEN] = OP_MIN(xen_ns, cpu_ns);

	const uint64_t rest_ns = cpu_ns - split.parts[OP_MODE_XEN];
	const double both_ns = own_ns[OP_MODE_USER] + own_ns[OP_MODE_KERNEL];

	if (both_ns <= 0)
		return split;

	const double user_ns = (double)rest_ns * own_ns[OP_MODE_USER] / both_ns;

	split.parts[OP_MODE_USER] = user_ns < (double)rest_ns ? (uint64_t)user_ns : rest_ns;
	split.parts[OP_MODE_KERNEL] = rest_ns - split.parts[OP_MODE_USER];
	split.is_seen[OP_MODE_USER] = split.is_seen[OP_MODE_KERNEL] = true;
	return split;
}

struct op_mode_split op_mode_split(const uint64_t counts[static OP_NR_MODES], bool sees_xen,
				   const struct op_traced_sums *traced, uint64_t cpu_ns)
{
	struct op_mode_split split = { 0 };

	sees_xen |= counts[OP_MODE_XEN] > 0;
	if (!sees_xen && traced && traced->has_exits && !traced->lacks_exits && cpu_ns)
		return split_by_trace(counts, traced, cpu_ns);
	for (int mode = OP_MODE_USER; mode <= OP_MODE_XEN; mode++) {
		split.parts[mode] = counts[mode];
		split.whole += counts[mode];
		split.is_seen[mode] = mode != OP_MODE_XEN || sees_xen;
	}
	return split;
}
