// SPDX-License-Identifier: GPL-3.0-or-later
/* The BPF programs that this kernel has loaded. Both give false when out of memory. */
#pragma once

#include "daemon/machine/kernel_code.h"
#include "libop/image/kallsyms.h"

/*
 * Asks the kernel for the programs of which no record has told, if we may. kallsyms lists them too,
 * but without the sizes that keep a name from spilling on to unlisted code.
 */
op_must_check bool op_bpf_scan(struct op_kernel_code *code);
/* Takes a program's full name from kallsyms. The scan gives only its first 15 characters. */
op_must_check bool op_bpf_visit(struct op_kernel_code *code, const struct op_kallsyms_line *line);
