// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The captured binaries of a profile, one for each identity. Thread-safe, but calls must not
 * overlap a save or a reset. The writer keeps a binary while any segment has its image.
 */
#pragma once

#include <sys/stat.h>

#include "libop/image/identity.h"
#include "libop/store/session.h"

/* Of a copy, unpacked. */
#define OP_MAX_COPY_SIZE (UINT64_C(256) << 20)

struct op_binary_name {
	char text[2 * OP_BUILD_ID_MAX + 48];
};

/*
 * The file's name in the folder. Stripping keeps a build-id, and so may building again, so the size
 * is part of it. If there is a fingerprint, a hyphen and its digest follow.
 */
struct op_binary_name op_binary_name(const struct op_identity *identity);

bool op_binaries_has(const struct op_session *session, const struct op_identity *identity);

/* How a warning about a missing copy begins. The binary's path follows. */
#define OP_NO_COPY_NOTE "no copy of "

/* Packs the first @identity->size bytes of @fd into the current profile, whole or not at all. */
op_must_check struct op_error *op_binaries_add(const struct op_session *session,
					       const struct op_identity *identity, int fd);

/* Where the profile in @folder has, or would have, the copy. To be freed; NULL when out of memory.
 */
char *op_binaries_path(const char *folder, const struct op_identity *identity);

/*
 * Opens the copy at @path as op_file_open() does, but as the binary that it was: a packed one is
 * unpacked into memory. *@ret_stat is then that of the copy, with the binary's size.
 */
op_must_check struct op_error *op_binaries_open(const char *path, struct stat *ret_stat, int *ret);

/* For the writer: a copy's modification time is the end of the last slice that needs it. */
void op_binaries_touch(int binaries, const struct op_identity *identity, uint64_t ns);
