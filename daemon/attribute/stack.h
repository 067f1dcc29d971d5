// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns the addresses of a sample into a stack of frames. */
#pragma once

#include "daemon/attribute/state.h"

/*
 * The position of the slice's sample with the stack of @sample and the rest of @key, to whose flags
 * it adds. OP_NONE when out of memory.
 */
uint32_t op_stack_find_sample(struct op_attributor *attributor, const struct op_placing *sample,
			      struct op_sample_key *key);
