// SPDX-License-Identifier: GPL-3.0-or-later
/* The value of "time:" in a profile specification. doc/reports.md gives the grammar. */
#pragma once

#include "libop/store/reader.h"
#include "libutil/text.h"

/* "FROM..TO", of which either side may be empty. A time without a zone is local. */
op_must_check struct op_error *op_time_range_parse(struct op_span text, uint64_t now_ns,
						   struct op_time_range *ret);

/* Says what @query has really read, if slices of format 1 made that differ from its ranges. */
op_must_check struct op_error *op_times_say_read(const struct op_query *query,
						 const struct op_notifier *notifier);
