// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Selects samples by their function. Slices hold addresses, and naming them one by one would read
 * each binary many times. So a profile is loaded and named once to make this filter, and is then
 * loaded again through it.
 */
#pragma once

#include "pp/profile/profile.h"

/* A zeroed one may be freed. */
struct op_function_filter {
	struct op_slice *known; /* its first @nr_wanted frames are the ones that pass */
	size_t nr_wanted;
	uint64_t end_ns; /* slices that were stored after this have not been named */
};

typedef bool op_function_test(const void *arg, const struct op_function *function);

/* Fills the zeroed @filter with the frames of the named @profile whose function passes @test. */
op_must_check struct op_error *op_function_filter_init(struct op_function_filter *filter,
						       const struct op_profile *profile,
						       op_function_test *test, const void *arg);
void op_function_filter_free(struct op_function_filter *filter);

/* Whether @filter can judge @slice. A running daemon may have stored it since. */
static inline bool op_function_filter_knows(const struct op_function_filter *filter,
					    const struct op_slice *slice)
{
	return slice->end_ns <= filter->end_ns;
}

/* Says for each frame of @slice whether it passes. The caller frees the array. */
op_must_check struct op_error *op_function_filter_apply(struct op_function_filter *filter,
							const struct op_slice *slice, bool **ret);
