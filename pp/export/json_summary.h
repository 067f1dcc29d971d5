// SPDX-License-Identifier: GPL-3.0-or-later
/* What the JSON document and the page both say of a profile, apart from its samples. */
#pragma once

#include "pp/export/walk.h"

/* Appends members to an open object: where and when, events, domains, accounting and notes. */
op_must_check struct op_error *op_json_put_summary(struct op_buffer *out,
						   const struct op_slice *slice,
						   const struct op_walked_events *events);
