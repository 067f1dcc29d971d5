// SPDX-License-Identifier: GPL-3.0-or-later
/* --image keeps the samples in a listed image, and all those of a listed application. */
#pragma once

#include "daemon/attribute/state.h"

/* @application may be NULL. */
op_must_check bool op_filter_keeps(struct op_attributor *attributor,
				   const struct op_placing *sample,
				   const struct op_runner *application, bool *ret);
