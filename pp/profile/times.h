// SPDX-License-Identifier: GPL-3.0-or-later
/* The value of "time:" in a profile specification. doc/reports.md gives the grammar. */
#pragma once

#include "libop/store/reader.h"
#include "libutil/text.h"

/* "FROM..TO", of which either side may be empty. A time without a zone is local. */
op_must_check struct op_error *op_time_range_parse(struct op_span text, uint64_t now_ns,
						   struct op_time_range *ret);
