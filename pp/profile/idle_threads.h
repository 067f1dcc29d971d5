// SPDX-License-Identifier: GPL-3.0-or-later
/* Keeps the waits of threads that only idle from burying those of the threads that work. */
#pragma once

#include "libop/store/slice.h"

/* Of the waits of threads that a specification selects. */
struct op_thread_waits {
	uint64_t idle_ns, active_ns;
};

/* Adds @sample of @slice to @sums if it is a thread's wait, and tells whether it is an idle one. */
bool op_thread_waits_add(struct op_thread_waits *sums, const struct op_slice *slice,
			 const struct op_sample *sample);
/* Whether many threads have idled in @sampled_ns, and others have waits that are worth seeing. */
bool op_idle_threads_bury(struct op_thread_waits sums, uint64_t sampled_ns);
/* Gives @data, from which they were left out, a note that says so. */
op_must_check struct op_error *op_idle_threads_note(struct op_thread_waits sums,
						    struct op_slice *data);
