// SPDX-License-Identifier: GPL-3.0-or-later
/* Files in the page cache of a made-up guest. */
#pragma once

#include "tests/unit/fake_linux.h"

struct fake_file {
	struct fake_linux *fake;
	uint64_t file, mapping, inode; /* their addresses */
	const uint8_t *bytes;
	size_t size;
};

/* It borrows @bytes. None of them is cached yet. */
struct fake_file fake_file_new(struct fake_linux *fake, uint64_t number, const void *bytes,
			       size_t size);

/* Caches the folio of 2^@order pages at @index, and returns its struct page. */
uint64_t fake_file_cache(const struct fake_file *file, uint64_t index, unsigned order);
void fake_file_cache_all(const struct fake_file *file);
/* Puts @entry into the xarray, for 2^@order pages. */
void fake_file_store(const struct fake_file *file, uint64_t index, unsigned order, uint64_t entry);
