// SPDX-License-Identifier: GPL-3.0-or-later
/* The recorder's notes that concern a selection. */
#pragma once

#include "libop/store/slice.h"

/* Drops the warnings about missing copies of files that are not among the images of @data. */
op_must_check struct op_error *op_notes_keep_own(struct op_slice *data);
