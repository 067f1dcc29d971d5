// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Shows what is read from a kernel file.
 *
 *	kernel-symbols FILE		prints "ADDRESS SIZE NAME" for each function
 *	kernel-symbols FILE LIST	counts the symbols in LIST, written as by nm, that FILE
 *lacks
 */
#include <inttypes.h>

#include "libop/image/kernel.h"

struct check {
	const struct op_kernel *kernel;
	size_t found, missing;
};

static struct op_error *check_symbol(void *arg, const struct op_kallsyms_line *line)
{
	op_autofree char *name = op_span_dup(line->name);
	struct check *check = arg;

	OP_TRY_ALLOC(name);
	if (op_symtab_has(check->kernel->symbols, line->address - check->kernel->base, name)) {
		check->found++;
	} else {
		check->missing++;
		fprintf(stderr, "missing: %" PRIx64 " %s\n", line->address, name);
	}
	return NULL;
}

static struct op_error *show(const char *path, const char *list)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	size_t count;

	OP_TRY(op_kernel_read_file(path, &kernel));
	if (list) {
		struct check check = { .kernel = kernel };

		OP_TRY(op_kallsyms_read(list, check_symbol, &check));
		printf("%zu found, %zu missing\n%s\n%s\n", check.found, check.missing,
		       op_build_id_text(&kernel->build_id).hex, kernel->banner ?: "");
		return NULL;
	}
	for (const struct op_symbol *at = op_symtab_list(kernel->symbols, &count); count--; at++)
		printf("%" PRIx64 " %" PRIx64 " %s\n", kernel->base + at->start, at->size,
		       at->name);
	return NULL;
}

int main(int argc, char **argv)
{
	op_autoerror struct op_error *err =
		argc > 1 ? show(argv[1], argv[2]) : op_error_new(OP_ERR_USAGE, "name a file");

	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
