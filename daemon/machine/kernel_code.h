// SPDX-License-Identifier: GPL-3.0-or-later
/* Code that a kernel generates while it runs: BPF programs, and trampolines. */
#pragma once

#include "daemon/source/record.h"

struct op_kernel_function {
	uint64_t start, end;
	char *name;
	bool is_loaded; /* an inspector clears this, and sets it again for each that it finds */
};

/* A zeroed table is empty. */
struct op_kernel_code {
	OP_VEC(struct op_kernel_function) functions; /* by address, and disjoint */
};

void op_kernel_code_free(struct op_kernel_code *code);

/* False when out of memory. */
op_must_check bool op_kernel_code_apply(struct op_kernel_code *code,
					const struct op_raw_kernel_code *news);
void op_kernel_code_drop_unloaded(struct op_kernel_code *code);

/* Borrowed until the table changes. NULL if there is none. */
struct op_kernel_function *op_kernel_code_find(const struct op_kernel_code *code, uint64_t address);
