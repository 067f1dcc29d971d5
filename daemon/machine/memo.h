// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <stdint.h>

/*
 * Where a thing stands in a table of the slice being filled. The attributor keeps it in the thing
 * itself, to spare each sample a lookup. A zeroed memo holds no position.
 */
struct op_memo {
	uint32_t epoch; /* which slice, counting from 1 */
	uint32_t id;
};
