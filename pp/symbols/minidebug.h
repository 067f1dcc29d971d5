// SPDX-License-Identifier: GPL-3.0-or-later
/* MiniDebugInfo: a packed ELF file in .gnu_debugdata, with the symbols that .dynsym lacks. */
#pragma once

#include "pp/symbols/object.h"

/* Sets @ret to NULL if @binary has none. */
op_must_check struct op_error *op_minidebug_open(const struct op_object *binary,
						 struct op_object **ret);
