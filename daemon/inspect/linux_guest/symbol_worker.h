// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the symbols of guests' kernels: at once, or on a thread of its own while sampling goes on.
 */
#pragma once

#include "daemon/vmm/xen/xen.h"

struct op_kernel_search {
	/* Asked. */
	struct op_guest_ref guest;
	const char *image;    /* the user's file for this guest, or NULL */
	bool image_tried;     /* it was read before, and need not be again until it can be placed */
	uint64_t known_entry; /* of the kernel already found, or 0 */

	/* Answered. With the entry that was known there is no kernel and no error: nothing changed.
	 */
	uint64_t entry;
	struct op_kernel *kernel;
	struct op_error *error;	      /* why there is no kernel */
	struct op_error *image_error; /* why @image was not used */
	bool image_unreadable;	      /* and that is the file's fault alone */

	struct op_kernel_search *next;
};

/* Frees the answer's parts. */
void op_kernel_search_clear(struct op_kernel_search *search);

void op_kernel_search_run(struct op_kernel_search *search);

struct op_symbol_worker;

op_must_check struct op_error *op_symbol_worker_open(struct op_symbol_worker **ret);
/* Waits for the search under way, and forgets the others. */
void op_symbol_worker_close(struct op_symbol_worker *worker);

/* Borrows @search until op_symbol_worker_collect() returns it. */
void op_symbol_worker_submit(struct op_symbol_worker *worker, struct op_kernel_search *search);
/* A finished search, or NULL. With @wait, NULL only when none is left. */
struct op_kernel_search *op_symbol_worker_collect(struct op_symbol_worker *worker, bool wait);
