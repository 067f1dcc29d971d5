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

/* Entry @index of the page table in @frame, or 0 if that cannot be read. The last @level is 0. */
typedef uint64_t op_entry_reader(void *arg, unsigned level, uint64_t frame, size_t index);

/* Finds the frame that @address lies in. False if it is not mapped. */
bool op_page_translate(struct op_page_root root, op_entry_reader *read_entry, void *arg,
		       uint64_t address, uint64_t *ret);

/* The frame of the top-level table. The rest of CR3 is flags, and a process's tag. */
uint64_t op_page_root_frame(struct op_page_root root);

/*
 * With page-table isolation a process has two top-level tables side by side, the kernel's first.
 * Only such a pair shares its tables of user space; without isolation the neighbour is anyone's.
 */
bool op_page_tables_are_twins(const uint8_t *first, const uint8_t *second);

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
	uint64_t frames[OP_MAX_TABLE_LEVELS];
	/* The top level is the last that is used. The spare one after it is for its twin. */
	uint8_t tables[OP_MAX_TABLE_LEVELS + 1][OP_GUEST_PAGE_SIZE];
};

/* Borrows @space. False if its top-level table cannot be read. */
bool op_page_walker_init(struct op_page_walker *walker, const struct op_guest_space *space);

bool op_page_walker_translate(struct op_page_walker *walker, uint64_t address, uint64_t *ret);

/* As op_guest_read(). */
size_t op_page_walker_read(struct op_page_walker *walker, uint64_t address, void *to, size_t size);

/* Reads up to 512 whole pages, with one call for them. Returns how many of the first were read. */
size_t op_page_walker_read_run(struct op_page_walker *walker, uint64_t address, void *to,
			       size_t count);
