// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A stamp shows that a file is still the very one that was read before, without reading it again.
 * It is a hash of where the inode is and of its time of change, which writing moves and no
 * owner can set. Stamps are stored, so what they hash must not change.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/*
 * Of a file on @disk, which had @status at @now_ns of CLOCK_REALTIME or later. 0 if it might change
 * and keep its stamp: it has only just changed, or its file system is not known to keep that time.
 */
uint32_t op_file_stamp(const struct statfs *disk, const struct stat *status, uint64_t now_ns);
