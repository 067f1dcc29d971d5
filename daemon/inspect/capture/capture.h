// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Knows the binaries that samples fall in, and keeps a copy of those that a report would not find,
 * or that are likely to be built again. One thread.
 */
#pragma once

#include "daemon/inspect/capture/locate.h"
#include "daemon/machine/inspector.h"
#include "libop/settings/settings.h"
#include "libop/store/session.h"
#include "libop/store/slice.h"
#include "libutil/notifier.h"

struct op_capture;
struct op_cfi;

/* Copies go into @session, if it is not NULL, and take at most half of @max_size, if not 0. */
op_must_check struct op_error *op_capture_open(const struct op_session *session, uint64_t max_size,
					       enum op_keeping keeping,
					       const struct op_notifier *notifier,
					       struct op_capture **ret);
void op_capture_close(struct op_capture *capture);

/*
 * Each gives a binary for the caller to release, or NULL when out of memory. One that cannot be
 * read has @why_unnamed, and as much of an identity as the mapping gave.
 */
struct op_binary *op_capture_file(struct op_capture *capture, const struct op_mapped_file *file);
/* @program is the process's executable, or NULL. */
struct op_binary *op_capture_vdso(struct op_capture *capture, const struct op_mapped_file *file,
				  const struct op_binary *program);

/* The ELF file that has code at @offset of @archive, which op_capture_file() gave. */
struct op_member_place op_capture_member(struct op_capture *capture, struct op_binary *archive,
					 uint64_t offset);

/* Borrowed, for as long as @facts live. -1 if the file is not held, or has been overwritten. */
int op_capture_handle(const struct op_binary *facts);

/* The unwind tables of a binary, which live as long as its @facts. NULL if it has none. */
struct op_cfi *op_capture_cfi(struct op_binary *facts);
/* Its bytes at @offset. False unless they can be read without waiting for a server. */
bool op_capture_code(struct op_binary *facts, uint64_t offset, uint8_t ret[OP_X86_LONGEST_CALL]);

/* Starts to copy the sampled binaries that are out of reach. @slice is told of any over a limit. */
op_must_check struct op_error *op_capture_settle(struct op_capture *capture,
						 struct op_slice *slice);
/* Whether a copy is under way. If none is, the notifier has heard of those that failed. */
bool op_capture_is_copying(struct op_capture *capture);

/* Starts a slice, and lets go of the binaries that no one else holds. */
void op_capture_sweep(struct op_capture *capture);
