// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells why generated code has no name, and what to do about it. */
#pragma once

#include "daemon/inspect/jit/runtime.h"

/* Fills the empty @out. It stays empty for a runtime that shows no sign of naming its code. */
void op_jit_explain(const struct op_jit_runtime *runtime, struct op_buffer *out);
