// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Takes from a merged slice the detail that grows without end: rare stacks, and the pids of
 * short-lived processes. Every sample keeps its address, domain, program, cgroup and labels.
 */
#pragma once

#include "libop/store/slice.h"

/*
 * Replaces *@slice, which was filled by merging, by one with the same totals. A small one loses
 * nothing, and the setup's @thinned tells what a larger one has lost. After a failure *@slice is
 * only good for freeing.
 */
op_must_check struct op_error *op_slice_thin(struct op_slice **slice);
