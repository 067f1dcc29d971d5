// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A guest's memory, for many small reads. Pages stay mapped until the next renewal, so a read that
 * is repeated asks nothing of the VMM. The memory is hostile, and changes while it is read: every
 * read is a copy, and no pointer into the guest leaves this file.
 *
 * What is not mapped yet costs CPU time, which is taken from an allowance. Once that is used up,
 * such reads fail. So one guest cannot keep the daemon from the others.
 */
#pragma once

#include "daemon/vmm/vmm.h"

struct op_guest_memory;

/* @kernel_root maps the kernel for as long as it runs. NULL when out of memory. */
struct op_guest_memory *op_guest_memory_new(const struct op_guest_ref *guest,
					    struct op_page_root kernel_root);
/* Accepts NULL. */
void op_guest_memory_free(struct op_guest_memory *memory);

/* Each returns how many of the first @size bytes at @address were readable. */
size_t op_guest_memory_read(struct op_guest_memory *memory, uint64_t address, void *to,
			    size_t size);
/* Through the page tables of a process. */
size_t op_guest_memory_read_in(struct op_guest_memory *memory, struct op_page_root root,
			       uint64_t address, void *to, size_t size);
/* The same, where the kernel has the top-level table at the address @table. */
size_t op_guest_memory_read_under(struct op_guest_memory *memory, uint64_t table, uint64_t address,
				  void *to, size_t size);
/* For much that is read once: it maps many pages at a time, and keeps none. */
size_t op_guest_memory_copy(struct op_guest_memory *memory, uint64_t address, void *to,
			    size_t size);
/* The same for @count whole pages, each at an address of its own. Returns a number of pages. */
size_t op_guest_memory_gather(struct op_guest_memory *memory, const uint64_t *addresses,
			      size_t count, void *to);

/* The eight bytes at @address, or 0 if they cannot be read. */
uint64_t op_guest_memory_word(struct op_guest_memory *memory, uint64_t address);
/* False, with "" in @to, unless the string at @address ends within @size bytes. */
bool op_guest_memory_string(struct op_guest_memory *memory, uint64_t address, char *to,
			    size_t size);

/* The frame behind a kernel @address, as page tables number it. */
bool op_guest_memory_frame_of(struct op_guest_memory *memory, uint64_t address, uint64_t *ret);
/* The number by which the kernel itself knows such a @frame. */
bool op_guest_memory_physical_frame(struct op_guest_memory *memory, uint64_t frame, uint64_t *ret);
/* Copies the page with that number. */
bool op_guest_memory_read_frame(struct op_guest_memory *memory, uint64_t frame,
				uint8_t to[static OP_GUEST_PAGE_SIZE]);

/* Counts the small reads that fell short. If it stays the same, no 0 meant "unreadable". */
uint64_t op_guest_memory_failures(const struct op_guest_memory *memory);

/* Sets the allowance, and returns what was left of it. That is negative if it was overdrawn. */
int64_t op_guest_memory_allow(struct op_guest_memory *memory, int64_t ns);
/* Enough to map @count pages one by one on this host, but at most @limit_ns. */
int64_t op_guest_memory_time_for(const struct op_guest_memory *memory, unsigned count,
				 uint64_t limit_ns);
/* Then a read that has failed says nothing about the guest, and may be tried again later. */
bool op_guest_memory_is_exhausted(const struct op_guest_memory *memory);

/*
 * Unmaps everything, and then maps it anew in one call. With @trims, that is only the pages that
 * were read again and again since the last trim.
 */
void op_guest_memory_renew(struct op_guest_memory *memory, bool trims);
/* Unmaps everything. */
void op_guest_memory_unmap(struct op_guest_memory *memory);
