// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Walks a guest's page tables for many reads. It keeps a copy of the latest table of each level, so
 * the kernel stays readable even after the process that CR3 belonged to has ended.
 */
#pragma once

#include "daemon/x86/paging.h"

#define OP_GUEST_MAX_LEVELS 5

struct op_guest_walker {
	const struct op_guest_space *space;
	unsigned levels;
	uint64_t root;
	uint64_t frames[OP_GUEST_MAX_LEVELS];
	/* The top level is at [levels - 1]. The spare one after it is for its twin. */
	uint8_t tables[OP_GUEST_MAX_LEVELS + 1][OP_GUEST_PAGE_SIZE];
};

/* Borrows @space. False if its top-level table cannot be read. */
bool op_guest_walker_init(struct op_guest_walker *walker, const struct op_guest_space *space);

/* As op_guest_read(). */
size_t op_guest_walker_read(struct op_guest_walker *walker, uint64_t address, void *to,
			    size_t size);

/* Reads up to 512 whole pages, with one call for them. Returns how many of the first were read. */
size_t op_guest_walker_read_run(struct op_guest_walker *walker, uint64_t address, void *to,
				size_t count);
