// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Turns a minute's profile into parts: pprof files that are each within Pyroscope's default limits.
 * Unlike opreport's, they have no addresses, one value for each sample, and few sets of labels,
 * because the server makes a series of each set for each kind of value.
 */
#pragma once

#include "libutil/buffer.h"
#include "pp/profile/profile.h"
#include "pp/push/settings.h"

/* @bytes is borrowed for the call. @number counts from 0. An error ends the encoding. */
typedef struct op_error *op_part_visitor(void *arg, unsigned number, const struct op_buffer *bytes);

/* Visits the parts of the named @profile, which holds the samples of @minute. */
op_must_check struct op_error *op_parts_encode(const struct op_profile *profile,
					       struct op_time_range minute,
					       const struct op_push_settings *settings,
					       op_part_visitor *visit, void *arg);
