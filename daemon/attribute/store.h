// SPDX-License-Identifier: GPL-3.0-or-later
/* Counts a sample in the slice, under all that is known of it. */
#pragma once

#include "daemon/attribute/state.h"

/* @application may be NULL. The count reaches the slice only with the next sample. */
op_must_check bool op_store_sample(struct op_attributor *attributor,
				   const struct op_placing *sample,
				   const struct op_runner *application);

/* Adds the count of the latest sample now. */
op_must_check bool op_store_pending_count(struct op_attributor *attributor);
