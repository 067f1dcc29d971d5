// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A vDSO has symbols only for its exports, and the compiler often makes an export a mere jump to a
 * local function that does all the work.
 */
#pragma once

#include "pp/symbols/binutils.h"

/* Visits each function that just one export jumps to, under the names of that export. */
op_must_check struct op_error *op_vdso_visit_targets(const struct op_object *vdso,
						     op_symbol_visitor *visit, void *arg);
