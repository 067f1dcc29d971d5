// SPDX-License-Identifier: GPL-3.0-or-later
/* A recording's running totals, in words. */
#pragma once

#include "libop/store/slice.h"
#include "libutil/buffer.h"
#include "libutil/notifier.h"

/* Appends lines on each domain: what each source took there, at what rate, and what became of it.
 */
void op_status_describe(const struct op_slice *totals, struct op_buffer *out);

/* One warning for each kind of loss or incident, with what to do about it. */
void op_status_warn(const struct op_slice *totals, const struct op_notifier *notifier);
