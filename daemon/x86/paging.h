// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Reads an x86-64 guest's memory by virtual address, through its page tables. The memory is
 * hostile, and may change while it is read.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OP_GUEST_PAGE_SIZE 4096
#define OP_MAX_TABLE_LEVELS 5

struct op_guest_frames {
	/*
	 * Copies @count frames, numbered as the guest's page tables number them, to @pages. Returns
	 * how many of the first were readable. A call is costly, and its count matters little.
	 */
	size_t (*read)(void *arg, const uint64_t *frames, size_t count, void *pages);
	void *arg;
};

/* Where a vCPU's page tables begin. */
struct op_page_root {
	uint64_t cr3; /* as the register holds it; with page-table isolation, either half */
	bool five_levels;
	/* @cr3 is known to be the kernel's own table, so the page beside it is not read. */
	bool is_kernels;
};

struct op_guest_space {
	struct op_guest_frames frames;
	struct op_page_root root;
};

/* Returns how many of the first @size bytes at @address were readable. */
size_t op_guest_read(const struct op_guest_space *space, uint64_t address, void *to, size_t size);

/*
 * For many reads. It keeps a copy of the latest table of each level, so the kernel stays readable
 * even after the process that CR3 belonged to has ended.
 */
struct op_page_walker {
	const struct op_guest_space *space;
	unsigned levels;
	uint64_t root;
	uint64_t frames[OP_MAX_TABLE_LEVELS];
	/* The top level is at [levels - 1]. The spare one after it is for its twin. */
	uint8_t tables[OP_MAX_TABLE_LEVELS + 1][OP_GUEST_PAGE_SIZE];
};

/* Borrows @space. False if its top-level table cannot be read. */
bool op_page_walker_init(struct op_page_walker *walker, const struct op_guest_space *space);

/* As op_guest_read(). */
size_t op_page_walker_read(struct op_page_walker *walker, uint64_t address, void *to, size_t size);

/* Reads up to 512 whole pages, with one call for them. Returns how many of the first were read. */
size_t op_page_walker_read_run(struct op_page_walker *walker, uint64_t address, void *to,
			       size_t count);
