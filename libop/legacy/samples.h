// SPDX-License-Identifier: GPL-3.0-or-later
/* The contents of one old sample file: a header, then a hash table of counts. */
#pragma once

#include "libutil/cursor.h"
#include "libutil/error.h"

struct op_legacy_samples {
	uint32_t version, cpu_type, event_code;
	bool is_kernel, callee_is_kernel;
	uint64_t cpu_khz;
	uint64_t mtime_ns; /* of the image; 0 if unknown */
	struct op_cursor nodes;
};

/* @ret points into @bytes. Another ABI or version is OP_ERR_UNSUPPORTED. Errors name no file. */
op_must_check struct op_error *op_legacy_parse_samples(const void *bytes, size_t size,
						       struct op_legacy_samples *ret);

/* The next entry, or false. A key may come more than once. */
bool op_legacy_next_entry(struct op_legacy_samples *samples, uint64_t *ret_key,
			  uint32_t *ret_count);
