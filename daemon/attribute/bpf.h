// SPDX-License-Identifier: GPL-3.0-or-later
/* Code that the kernel generates while it runs: BPF programs, and trampolines. */
#pragma once

#include "daemon/source/record.h"
#include "libop/image/kallsyms.h"

struct op_bpf_function {
	uint64_t start, end;
	char *name;
	bool is_loaded;
};

/* A zeroed table is empty. All that return bool give false when out of memory. */
struct op_bpf {
	OP_VEC(struct op_bpf_function) functions; /* by address, and disjoint */
};

void op_bpf_free(struct op_bpf *bpf);

op_must_check bool op_bpf_apply(struct op_bpf *bpf, const struct op_raw_kernel_code *code);

/*
 * Asks the kernel for the programs of which no record has told, if we may. kallsyms lists them too,
 * but without the sizes that keep a name from spilling on to unlisted code.
 */
op_must_check bool op_bpf_scan(struct op_bpf *bpf);
/* Takes a program's full name from kallsyms. The scan gives only its first 15 characters. */
op_must_check bool op_bpf_visit(struct op_bpf *bpf, const struct op_kallsyms_line *line);

/* Borrowed until the table changes. NULL if there is none. */
const struct op_bpf_function *op_bpf_find(const struct op_bpf *bpf, uint64_t address);
