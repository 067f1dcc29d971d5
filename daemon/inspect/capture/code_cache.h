// SPDX-License-Identifier: GPL-3.0-or-later
/* The pieces of a binary's code that were read last. The unwinder asks for the same few again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/x86/calls.h"

/* To be free()d. */
struct op_code_cache;

/* The bytes at @offset in the local file @handle. *@cache is NULL at first. */
bool op_code_cache_read(struct op_code_cache **cache, int handle, uint64_t offset,
			uint8_t ret[OP_X86_LONGEST_CALL]);
