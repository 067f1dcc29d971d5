// SPDX-License-Identifier: GPL-3.0-or-later
/* Counts a sample in the slice, under all that is known of it. */
#pragma once

#include "daemon/attribute/state.h"

/* @application may be NULL. The sample reaches the slice later: see inflight.h. */
op_must_check bool op_store_sample(struct op_attributor *attributor,
				   const struct op_placing *sample,
				   const struct op_runner *application);
