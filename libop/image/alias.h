// SPDX-License-Identifier: GPL-3.0-or-later
/* Which of several names for one function to show. */
#pragma once

#include <stdbool.h>

/*
 * Among aliases, a function beats a linker's marker and an exported name a local one. Then fewer
 * leading underscores win, then global over weak, then the shorter name.
 */
enum op_binding {
	OP_BIND_GLOBAL,
	OP_BIND_WEAK,
	OP_BIND_LOCAL,
};

/* A total order, best first. */
int op_alias_compare(const char *a, enum op_binding a_binding, const char *b,
		     enum op_binding b_binding);

/* Whether @name is certainly a linker script's mark of where a section starts or ends. */
bool op_alias_is_section_marker(const char *name);
