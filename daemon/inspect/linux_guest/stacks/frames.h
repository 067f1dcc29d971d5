// SPDX-License-Identifier: GPL-3.0-or-later
/* Follows the frame pointers of a guest's Linux kernel. */
#pragma once

#include "daemon/x86/paging.h"

/*
 * Follows kernel frame pointers from @bp, within the stack that @sp lies in, and stores return
 * addresses, innermost first. Returns how many; 0 unless @bp starts a chain of two frames or more.
 * Where the kernel's symbols are known, ask op_guest_keeps_frame_pointers() first.
 */
size_t op_guest_walk_frames(const struct op_guest_space *space, uint64_t sp, uint64_t bp,
			    uint64_t *callers, size_t max_callers);
