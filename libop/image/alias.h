// SPDX-License-Identifier: GPL-3.0-or-later
/* Which of several names for one function to show. */
#pragma once

#include "libop/image/symtab.h"

/* A total order, best first. */
int op_alias_compare(const char *a, enum op_binding a_binding, const char *b,
		     enum op_binding b_binding);

/* Whether @name is certainly a linker script's mark of where a section starts or ends. */
bool op_alias_is_section_marker(const char *name);
