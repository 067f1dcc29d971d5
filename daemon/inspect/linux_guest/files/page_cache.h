// SPDX-License-Identifier: GPL-3.0-or-later
/* The files of a Linux guest, as far as its page cache holds them. */
#pragma once

#include "daemon/inspect/linux_guest/elf/sparse_file.h"
#include "daemon/inspect/linux_guest/memory/view.h"

/* What tells a file from every other, and from itself before a change. It has no padding. */
struct op_file_stamp {
	uint64_t device, inode, generation, size, mtime_ns;
};

/* A struct file ends with its process. This lasts for as long as the guest caches the inode. */
struct op_cached_file {
	uint64_t mapping; /* its struct address_space */
	struct op_file_stamp stamp;
	bool is_unlinked;
};

struct op_cache_reader {
	struct op_sparse_file file;
	const struct op_linux_view *view;
	struct op_cached_file source;
};

/* Of the struct file at @file. False if it cannot be read. */
bool op_page_cache_identify(const struct op_linux_view *view, uint64_t file,
			    struct op_cached_file *ret);

/* Once the file has changed or its inode has gone, every page is missing. Set the @pages_left. */
struct op_cache_reader op_page_cache_reader(const struct op_linux_view *view,
					    const struct op_cached_file *source);
