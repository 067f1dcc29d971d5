// SPDX-License-Identifier: GPL-3.0-or-later
/* One search for a guest's kernel: its symbols, in its memory and in the user's file, and its
 * layout. */
#pragma once

#include "daemon/inspect/linux_guest/kernel/kernel.h"
#include "libutil/worker.h"

struct op_kernel_search {
	struct op_errand errand; /* for the symbol worker */

	/* Asked. */
	struct op_guest_ref guest;
	const char *image;    /* the user's file for this guest, or NULL */
	bool image_tried;     /* it was read before, and need not be again until it can be placed */
	uint64_t known_entry; /* the system-call entry of the kernel already found, or 0 */
	bool wants_layout;

	/* Answered. If the entry is the known one, there is no kernel and no error. */
	uint64_t entry;
	bool under_shim;
	struct op_kernel *kernel;
	struct op_error *error;		 /* why there is no kernel */
	struct op_error *image_error;	 /* why @image was not used */
	bool image_unreadable;		 /* and that is the file's fault alone */
	struct op_linux_layout *layout;	 /* NULL unless it was wanted, and found in memory */
	struct op_page_root kernel_root; /* with @layout */
	struct op_error *layout_error;	 /* why there is none, though there is a kernel */
};

/* Frees the answer's parts. */
void op_kernel_search_clear(struct op_kernel_search *search);

/* Slow, unless the entry is the known one. */
void op_kernel_search_run(struct op_kernel_search *search);
