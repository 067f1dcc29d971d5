// SPDX-License-Identifier: GPL-3.0-or-later
/* This kernel's modules, from /proc and /sys. @root is what comes before those: "" but in tests. */
#pragma once

#include "daemon/machine/modules.h"

/* Lists the modules. The new ones have yet to be given their symbols. */
op_must_check struct op_error *op_module_list_read(struct op_modules *modules, const char *root);

/* Lists them and, only if any is new, reads kallsyms, which is slow. */
op_must_check struct op_error *op_module_list_refresh(struct op_modules *modules, const char *root);

/* One line of /proc/modules. False if it is none, or hides the address. */
bool op_module_list_parse_line(struct op_span line, struct op_span *ret_name, uint64_t *ret_start,
			       uint64_t *ret_size);
