// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * xenoprof knows the domain and mode of a guest's sample, but never its process, and on AMD not
 * even its address in an HVM or PVH guest. The timer's samples of that guest, the guide, show where
 * its cycles went.
 */
#pragma once

#include "libop/store/slice.h"

/* Whether the guide of @slice has seen a process of any guest. */
bool op_guide_has_processes(const struct op_slice *slice);

/* Whether @key is of a guest's cycles, whose process a guide could tell. */
bool op_sample_lacks_process(const struct op_slice *slice, const struct op_sample_key *key);

/*
 * Shares cycles out over the guide's samples of the same domain and mode, keeping their total
 * exactly, and drops the guide's own. Stale ones and those of user space take the guide's stacks
 * and tasks. Those with a true address in a kernel keep it, and take the callers and tasks that the
 * guide saw in that function. Samples of other events, or with no guide, stay. Afterwards @slice is
 * for reading only.
 *
 * Its ticks stay as they were. Unless it is NULL, @ret_origins gets an array to be freed: for each
 * sample, the former position of the one whose stack or address it has, and so whose times.
 */
op_must_check struct op_error *op_stale_share(struct op_slice *slice, uint32_t **ret_origins);
