// SPDX-License-Identifier: GPL-3.0-or-later
/* What tells one file's contents from another's, whatever its path. */
#pragma once

#include <stddef.h>

#include "libop/image/build_id.h"
#include "libop/image/fingerprint.h"
#include "libutil/error.h"

/* A field that is unknown is 0. */
struct op_identity {
	struct op_build_id build_id;
	uint64_t device, inode, size, mtime_ns;
	struct op_fingerprint fingerprint;
};

/* Of the regular file @fd, from bounded reads. A file that is not ELF has no build-id. */
op_must_check struct op_error *op_identity_of_file(int fd, const char *name,
						   struct op_identity *ret);

/* The same, but it takes the fingerprint from @earlier, unless NULL, if the stamp shows no change.
 */
op_must_check struct op_error *op_identity_recall(int fd, const char *name,
						  const struct op_identity *earlier,
						  struct op_identity *ret);

/* By device, inode, size and time. */
bool op_identity_is_same_file(const struct op_identity *a, const struct op_identity *b);

/* By build-id if @recorded has one, else by device, inode, size and time; and by fingerprint. */
bool op_identity_matches(const struct op_identity *recorded, const struct op_identity *found);

/* The GNU build-id in an ELF file that lies in memory, or in a run of ELF notes. */
bool op_build_id_from_elf(const void *bytes, size_t size, struct op_build_id *ret);
bool op_build_id_from_notes(const void *bytes, size_t size, struct op_build_id *ret);
