// SPDX-License-Identifier: GPL-3.0-or-later
/* Files. @dir is a folder's descriptor or AT_FDCWD, and every descriptor is close-on-exec. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "libutil/buffer.h"
#include "libutil/text.h"

/*
 * Opens a regular file for reading, and refuses anything else without opening it: opening a FIFO
 * blocks, and opening a device can have effects. @flags is 0 or O_NOFOLLOW. @ret_stat may be NULL.
 */
op_must_check struct op_error *op_file_open(int dir, const char *path, int flags,
					    struct stat *ret_stat, int *ret);

/* Appends the rest of @fd to @out. More than @limit bytes is OP_ERR_LIMIT. @name is for errors. */
op_must_check struct op_error *op_file_read_fd(int fd, const char *name, size_t limit,
					       struct op_buffer *out);

/* The same for a whole regular file; those of /proc and /sys included. */
op_must_check struct op_error *op_file_read(int dir, const char *path, size_t limit,
					    struct op_buffer *out);

static inline struct op_span op_buffer_span(const struct op_buffer *buffer)
{
	return (struct op_span){ op_buffer_text(buffer), buffer->size };
}

/* Reads @size bytes at @offset, or fewer at the end of the file. Returns how many, or -1. */
ssize_t op_file_pread(int fd, void *bytes, size_t size, uint64_t offset);

/* Writes all of @bytes, or returns false with errno set. */
op_must_check bool op_file_write(int fd, const void *bytes, size_t size);

/* Gives @path the new contents, synced, or leaves it as it was. */
op_must_check struct op_error *op_file_replace(const char *path, mode_t mode, const void *bytes,
					       size_t size);

/* Creates the folder @path with @mode, and missing parents with 0755. It may exist. */
op_must_check struct op_error *op_make_folders(const char *path, mode_t mode);

/* Lists the folder @name below @dir, following no link. NULL with errno set on failure. */
DIR *op_folder_list(int dir, const char *name);

/* The next entry other than "." and "..", or NULL. */
const char *op_folder_next(DIR *listing);

/* Removes @name and all below it, following no link. It need not exist. */
op_must_check struct op_error *op_remove_tree(int dir, const char *name);

/* What follows the last slash, in place. */
const char *op_path_base(const char *path);

/* Whether @name in @dir is certainly no longer the file that @known describes. */
bool op_file_is_gone(int dir, const char *name, const struct stat *known);
