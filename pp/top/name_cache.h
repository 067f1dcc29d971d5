// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Remembers the functions that were found in each image, from one refresh to the next. An image's
 * files are read again only for addresses outside all of those, and ever more rarely.
 */
#pragma once

#include "libutil/map.h"
#include "pp/symbols/names.h"

/* For a new address in an image that was read a moment ago. */
#define OP_NOT_NAMED_YET "(not named yet)"

/* A zeroed one is empty. */
struct op_name_cache {
	struct op_map images;
	uint64_t round;
};

/*
 * One refresh. Sets @names[i] to the function of frame i, or to NULL for unnamed code. The names
 * live in @strings.
 */
op_must_check struct op_error *op_name_cache_refresh(struct op_name_cache *cache,
						     const struct op_slice *slice,
						     const struct op_naming *naming,
						     struct op_strings *strings,
						     const char **names);

void op_name_cache_free(struct op_name_cache *cache);
