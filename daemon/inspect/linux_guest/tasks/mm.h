// SPDX-License-Identifier: GPL-3.0-or-later
/* A guest's address spaces, which Linux calls mm, and their mappings, which it calls VMAs. */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"

/* Zeroed for none. */
struct op_mm {
	uint64_t address; /* of its structure, which the next one may get */
	uint64_t serial;  /* Linux numbers them as they are made, from 1 */
};

struct op_vma {
	uint64_t start, end;
	uint64_t file, offset; /* its struct file, or 0; and where in that it begins */
	bool is_executable;
};

/* The one whose structure is at @address, which may be 0. */
struct op_mm op_mm_at(const struct op_linux_view *view, uint64_t address);

/* The one that has the page tables at @root now. They may have been another's a moment ago. */
struct op_mm op_mm_of_root(const struct op_linux_view *view, struct op_page_root root);

/* If it is, what was read of it before this call was not yet being torn down. */
bool op_mm_is_in_use(const struct op_linux_view *view, struct op_mm mm);

/* False if nothing is mapped at @address, or if the mappings changed under the search. */
bool op_mm_find_vma(const struct op_linux_view *view, struct op_mm mm, uint64_t address,
		    struct op_vma *ret);
