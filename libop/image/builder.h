// SPDX-License-Identifier: GPL-3.0-or-later
/* Makes a struct op_kernel of symbols at their absolute addresses, wherever they were read. */
#pragma once

#include "libop/image/kernel.h"

/* A zeroed builder is empty. */
struct op_kernel_builder {
	struct op_symtab *symtab;
	uint64_t lowest;  /* of the functions; 0 if there are none */
	size_t nr_hidden; /* functions at address 0 */
};

void op_kernel_builder_free(struct op_kernel_builder *builder);

op_must_check struct op_error *op_kernel_builder_add(struct op_kernel_builder *builder,
						     const struct op_kallsyms_line *symbol,
						     uint64_t size);

/* An op_kallsyms_visitor whose argument is a builder. */
op_must_check struct op_error *op_kernel_builder_visit(void *builder,
						       const struct op_kallsyms_line *line);

/* With no functions, fails with OP_ERR_DENIED if they were hidden, else OP_ERR_UNSUPPORTED. */
op_must_check struct op_error *op_kernel_builder_finish(struct op_kernel_builder *builder,
							struct op_kernel **ret);
