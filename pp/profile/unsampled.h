// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Holds each domain's samples against the CPU time that Xen has accounted to it. What no sample
 * explains becomes samples of its own, so that a domain's share is its share of the CPUs.
 */
#pragma once

#include "libop/store/slice.h"

#define OP_UNSAMPLED "[unsampled]"

/*
 * The event whose samples in @slice should add up to each domain's CPU time, or OP_NONE. Only time
 * can, and only if nothing was left out on purpose.
 */
uint32_t op_timed_event(const struct op_slice *slice);

/*
 * Sets @ret_ns, by domain of @slice, to the CPU time less the time of the samples of @event. It can
 * be negative: the timer may hand a sample over in the slice after the one in which it was earned.
 */
void op_unsampled_time(const struct op_slice *slice, uint32_t event, int64_t *ret_ns);

/* The key, without a stack, that the unsampled time of @domain has in @slice. */
struct op_sample_key op_unsampled_key(const struct op_slice *slice, uint32_t event,
				      uint32_t domain);

/* Adds @count unsampled periods to @slice. False when out of memory. */
op_must_check bool op_unsampled_add(struct op_slice *slice, uint32_t event, uint32_t domain,
				    uint64_t count);

static inline bool op_image_is_unsampled(const struct op_image *image)
{
	return image->kind == OP_IMAGE_UNPLACED && !strcmp(image->path, OP_UNSAMPLED);
}
