// SPDX-License-Identifier: GPL-3.0-or-later
/* The section that tells how each thread's samples divide among the seconds. */
#pragma once

#include "libop/store/sample_layout.h"

/* It sets the first and the last second of the threads in @layout. */
op_must_check struct op_error *op_encode_seconds(struct op_encoder *encoder,
						 const struct op_sample_layout *layout);
