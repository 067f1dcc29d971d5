// SPDX-License-Identifier: GPL-3.0-or-later
/* The sections that hold a slice's samples. */
#pragma once

#include "libop/store/encoder.h"

/* Writes the sections from OP_SECTION_PROGRAMS on. The earlier ones must have been written. */
op_must_check struct op_error *op_encode_samples(struct op_encoder *encoder);
