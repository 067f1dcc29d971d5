// SPDX-License-Identifier: GPL-3.0-or-later
/* The sections that hold a slice's samples. Each function reads the one that it is named for. */
#pragma once

#include "libop/store/decoder.h"

void op_decode_old_samples(struct op_decoder *decoder);

void op_decode_labels(struct op_decoder *decoder);
void op_decode_programs(struct op_decoder *decoder);
void op_decode_circumstances(struct op_decoder *decoder);
/* The totals become the slice's samples, */
void op_decode_totals(struct op_decoder *decoder);
/* until this replaces them by their parts. */
void op_decode_threads(struct op_decoder *decoder);
void op_decode_seconds(struct op_decoder *decoder);
