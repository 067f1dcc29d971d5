// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The binaries that one guest's programs run, as far as its page cache holds them: their build-ids,
 * the names of the functions that were sampled, and their unwind tables. The paths are only text.
 */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"
#include "daemon/machine/binary.h"
#include "daemon/unwind/cfi.h"

struct op_guest_files;

/* Borrows @view. NULL when out of memory. */
struct op_guest_files *op_guest_files_new(struct op_linux_view *view);
/* Accepts NULL. Reads nothing of the guest. Binaries that others still hold outlive it. */
void op_guest_files_free(struct op_guest_files *files);

/* Differs between any two files, and changes when a file does. 0 if @file cannot be read. */
uint64_t op_guest_file_version(const struct op_linux_view *view, uint64_t file);

/*
 * The binary behind the struct file at @file, whose path is @path, for the caller to release. NULL
 * when out of memory. One that cannot be read has no build-id, and says why it has no names.
 */
struct op_binary *op_guest_files_find(struct op_guest_files *files, uint64_t file,
				      const char *path);
/* The same for the struct vdso_image at @image. */
struct op_binary *op_guest_files_find_vdso(struct op_guest_files *files, uint64_t image);

/* A frame of the slice is at @offset in @binary, and wants a name. False when out of memory. */
op_must_check bool op_guest_files_want_name(struct op_guest_files *files, struct op_binary *binary,
					    uint64_t offset);
/*
 * Looks for the names that are wanted, until the allowance for reading the guest is used up. Sets
 * @ret_has_more if it should soon be called again. False when out of memory.
 */
op_must_check bool op_guest_files_work(struct op_guest_files *files, bool *ret_has_more);
/*
 * Gives the names that have been found to the frames of @slice that lie in the binaries of the
 * slice's @domain, and says in the images why any are missing. Reads nothing of the guest.
 */
op_must_check struct op_error *op_guest_files_settle(struct op_guest_files *files,
						     struct op_slice *slice, uint32_t domain);

/* Borrowed until the next work or sweep. NULL if it has none, or none yet: asking has them read. */
struct op_cfi *op_guest_files_unwind_tables(struct op_guest_files *files, struct op_binary *binary);

/* Between slices: lets go of the binaries that have not been sampled for a while. */
void op_guest_files_sweep(struct op_guest_files *files);
