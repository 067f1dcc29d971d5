// SPDX-License-Identifier: GPL-3.0-or-later
/* One file or vDSO of a guest, and what has been read of it. */
#pragma once

#include "daemon/inspect/linux_guest/elf/known_names.h"
#include "daemon/inspect/linux_guest/files/page_cache.h"
#include "daemon/machine/binary.h"
#include "daemon/unwind/cfi.h"

/* When to look again for pages that were missing, in the rounds that file_jobs.c counts. */
struct op_retry {
	uint64_t round;
	unsigned delay;
};

struct op_guest_binary {
	struct op_binary facts;
	struct op_cached_file source; /* of a vDSO, only the size */
	uint64_t vdso;		      /* where the kernel keeps it; 0 for a file */
	bool is_listed;	      /* in its guest's table; only then is more read than its head */
	unsigned idle_slices; /* 0 if it has been asked about in this one */

	enum op_elf_presence head_state;
	struct op_elf_head head;

	struct op_known_names names;
	enum op_search_verdict verdict; /* of the last search */
	bool is_stripped;
	struct op_retry names_retry;

	struct op_cfi *cfi;
	size_t cfi_size, cfi_coverage;
	bool wants_cfi, is_cfi_final;
	struct op_retry cfi_retry;

	char path[];
};

static inline struct op_guest_binary *op_guest_binary_of(struct op_binary *binary)
{
	return (struct op_guest_binary *)binary;
}

/* It has one reference. NULL when out of memory. */
struct op_guest_binary *op_guest_binary_new(const char *path, const struct op_cached_file *source,
					    uint64_t vdso);

/* The file of the result reads @binary, and is put off after @max_pages. */
struct op_cache_reader op_guest_binary_reader(const struct op_guest_binary *binary,
					      const struct op_linux_view *view, size_t max_pages);
/* Completes its facts, unless that has been done. */
void op_guest_binary_read_head(struct op_guest_binary *binary, struct op_sparse_file *file);

/* Why a frame in it has no name. @was_searched says that a search has settled that frame. */
const char *op_guest_binary_why_unnamed(const struct op_guest_binary *binary, bool was_searched);
