// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the symbols of the Linux kernel that a guest is running. Thread-safe. */
#pragma once

#include "daemon/inspect/linux_guest/memory/layout.h"
#include "daemon/vmm/vmm.h"
#include "libop/image/kernel.h"

/* Where the search for the rest of a kernel begins. */
struct op_guest_landmarks {
	uint64_t symbols[OP_NR_LINUX_SYMBOLS]; /* 0 for one that it lacks */
	struct op_page_root kernel_root; /* which outlives every process; zeroed if not found */
};

/*
 * Decodes the kallsyms tables in the guest's memory, within fixed bounds of time and size. The
 * error says why that is impossible, in words for the user.
 */
op_must_check struct op_error *op_guest_find_kernel(const struct op_guest_space *space,
						    struct op_guest_entry entry,
						    struct op_guest_landmarks *ret_landmarks,
						    struct op_kernel **ret);

/*
 * Moves @image, read from a file, to where the guest has it, by setting its base. Fails, and
 * changes nothing, if it is not the kernel that the guest runs. @found is what
 * op_guest_find_kernel() gave, or NULL if that failed.
 */
op_must_check struct op_error *op_guest_place_kernel(struct op_guest_entry entry,
						     const struct op_kernel *found,
						     struct op_kernel *image);

/* False for a kernel that unwinds by ORC tables, in which %rbp is just another register. Linear. */
bool op_guest_keeps_frame_pointers(const struct op_kernel *kernel);
