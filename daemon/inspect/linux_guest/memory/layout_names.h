// SPDX-License-Identifier: GPL-3.0-or-later
/* What Linux calls the things that layout.h lists. Where it has renamed one, spaces part the names.
 */
#pragma once

#include "daemon/inspect/linux_guest/memory/layout.h"

struct op_linux_name {
	const char *names;
	bool is_required; /* without it, no process can be found */
};

/* STRUCT.MEMBER.MEMBER, through anonymous members, and through the first item of an array. */
extern const struct op_linux_name op_linux_field_names[OP_NR_LINUX_FIELDS];
extern const struct op_linux_name op_linux_constant_names[OP_NR_LINUX_CONSTANTS];
extern const struct op_linux_name op_linux_symbol_names[OP_NR_LINUX_SYMBOLS];
