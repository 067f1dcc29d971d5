// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Reads an x86-64 guest's memory by virtual address. The memory is hostile, and may change while it
 * is read. Nothing here knows of Xen.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OP_GUEST_PAGE_SIZE 4096

struct op_guest_frames {
	/*
	 * Copies @count frames, numbered as the guest's page tables number them, to @pages. Returns
	 * how many of the first were readable. A call is costly, and its count matters little.
	 */
	size_t (*read)(void *arg, const uint64_t *frames, size_t count, void *pages);
	void *arg;
};

struct op_guest_space {
	struct op_guest_frames frames;
	uint64_t cr3; /* as the register holds it; with page-table isolation, either half */
	bool five_levels;
	bool pv; /* so @cr3 is the kernel's own table, and its neighbour is not ours to read */
};

/* Returns how many of the first @size bytes at @address were readable. */
size_t op_guest_read(const struct op_guest_space *space, uint64_t address, void *to, size_t size);

/*
 * Follows kernel frame pointers from @bp, within the stack that @sp lies in, and stores return
 * addresses, innermost first. Returns how many; 0 unless @bp starts a chain of two frames or more.
 * Where the kernel's symbols are known, ask op_guest_keeps_frame_pointers() first.
 */
size_t op_guest_walk_frames(const struct op_guest_space *space, uint64_t sp, uint64_t bp,
			    uint64_t *callers, size_t max_callers);
