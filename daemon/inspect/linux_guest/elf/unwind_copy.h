// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Makes unwind tables of as much of a file's .eh_frame as is there. With the whole of its index,
 * that is every function whose entries are complete. Without, it is those before the first hole.
 */
#pragma once

#include "daemon/inspect/linux_guest/elf/head.h"
#include "daemon/unwind/cfi.h"

struct op_unwind_copy;

struct op_unwind_result {
	struct op_cfi *cfi; /* for the caller to free; NULL if nothing is usable */
	size_t size;	    /* the memory that it may come to need, but for its cache of rules */
	size_t coverage;    /* how many of the file's bytes were there */
	bool is_final;	    /* no page was missing */
};

/* Copies @head. The result's size is at most @limit. NULL when out of memory. */
struct op_unwind_copy *op_unwind_copy_new(const struct op_elf_head *head, size_t limit);
/* Accepts NULL. */
void op_unwind_copy_free(struct op_unwind_copy *copy);
OP_DEFINE_CLEANUP(struct op_unwind_copy, op_unwind_copy_free)

/* Goes on until it has ended, or until @file is put off. False when out of memory. */
op_must_check bool op_unwind_copy_run(struct op_unwind_copy *copy, struct op_sparse_file *file);
/* Once, when it has ended. */
struct op_unwind_result op_unwind_copy_finish(struct op_unwind_copy *copy);
