// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns the addresses of a sample into a stack of frames. */
#pragma once

#include "daemon/attribute/state.h"

/* Fills @builder with the frames of @sample, and adds to the flags of @key. */
op_must_check bool op_stack_build(struct op_attributor *attributor, const struct op_placing *sample,
				  struct op_sample_key *key, struct op_stack_builder *builder);
