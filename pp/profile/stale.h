// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * On AMD, xenoprof knows the domain and mode of a sample in an HVM or PVH guest, but not its
 * address. The timer's samples of that guest, the guide, show where its cycles went.
 */
#pragma once

#include "libop/store/slice.h"

/*
 * Shares the stale cycles of each domain and mode out over the guide's stacks of that domain and
 * mode, keeping their total exactly, and drops the guide's own samples. Stale samples of other
 * events, or with no guide, stay. Afterwards @slice is for reading only.
 */
op_must_check struct op_error *op_stale_share(struct op_slice *slice);
