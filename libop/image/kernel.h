// SPDX-License-Identifier: GPL-3.0-or-later
/* The symbols of a kernel: this machine's Linux, a guest's, or Xen. */
#pragma once

#include "libop/image/build_id.h"
#include "libop/image/kallsyms.h"
#include "libop/image/symtab.h"
#include "libutil/notifier.h"

/* Owns its members. Any of the pointers may be NULL. */
struct op_kernel {
	/*
	 * A symbol's start is its distance from _stext, and so does not depend on where the kernel
	 * was loaded. Symbols of modules are left out.
	 */
	struct op_symtab *symbols;
	/* Where _stext is in the running kernel, or where a mere file says it is. 0 if unknown. */
	uint64_t base;
	uint64_t text_size; /* from @base to the end of the last function, init code included */
	struct op_build_id build_id;
	char *banner;	   /* "Linux version ..." */
	char *path;	   /* the file that the user named, even if it gave no symbols */
	char *why_unnamed; /* cause and remedy, when there are no symbols */
	bool stripped;	   /* a plain ELF file, of which only the kallsyms tables gave names */
};

void op_kernel_free(struct op_kernel *kernel);
OP_DEFINE_CLEANUP(struct op_kernel, op_kernel_free)

/*
 * Reads an ELF file with symbols (or with a split debug file), a System.map or kallsyms text, or
 * the kallsyms tables in a stripped vmlinux or a vmlinuz. A file with no symbols at all is
 * OP_ERR_UNSUPPORTED. Thread-safe.
 */
op_must_check struct op_error *op_kernel_read_file(const char *path, struct op_kernel **ret);

/* The same for a file's contents, with no search for a debug file. Errors do not name the file. */
op_must_check struct op_error *op_kernel_read_bytes(const void *bytes, size_t size,
						    struct op_kernel **ret);

/* By build-id if both have one, else by where their functions lie, else by banner. */
enum op_kernel_match {
	OP_KERNEL_SAME,
	OP_KERNEL_DIFFERENT,
	OP_KERNEL_UNDECIDED,
};

enum op_kernel_match op_kernel_compare(const struct op_kernel *a, const struct op_kernel *b);

/*
 * The running Linux and the running Xen, from @path (which may be NULL) and from /proc. A file that
 * is stripped, or of another build, is a warning and is not used if /proc can stand in, and else an
 * error, as is one that cannot be read. With no @path, hidden addresses give a kernel without
 * symbols.
 */
op_must_check struct op_error *op_kernel_read_running(const char *path,
						      const struct op_notifier *notifier,
						      struct op_kernel **ret);
op_must_check struct op_error *op_kernel_read_running_xen(const char *path,
							  const struct op_notifier *notifier,
							  struct op_kernel **ret);

/* How to read a running kernel, for a caller that needs more than the two above. */
struct op_running_options {
	const char *path;    /* the user's file, or NULL */
	uint64_t start, end; /* the user's range, or 0; ignored where /proc knows better */
	/* If set, gets the lines of modules and BPF programs, unless their addresses are hidden. */
	op_kallsyms_visitor *visit_module;
	void *arg;
	const char *root; /* the folder that holds proc and sys; NULL for / */
	bool xen;
};

op_must_check struct op_error *op_kernel_read_running_with(const struct op_running_options *options,
							   const struct op_notifier *notifier,
							   struct op_kernel **ret);
