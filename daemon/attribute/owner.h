// SPDX-License-Identifier: GPL-3.0-or-later
/* Decides whose a sample is. */
#pragma once

#include "daemon/attribute/state.h"

/* Gives @sample the tasks that it may belong to. They are borrowed until the next call. */
op_must_check bool op_find_runners(struct op_attributor *attributor, struct op_placing *sample);

/* Sets @ret to one of its runners if all of them run the same program, and else to NULL. */
op_must_check bool op_find_application(struct op_attributor *attributor,
				       const struct op_placing *sample,
				       const struct op_runner **ret);
