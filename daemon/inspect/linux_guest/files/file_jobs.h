// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The slow reading of a guest's binaries: searches for names, and copies of unwind tables. One job
 * runs at a time, which bounds the memory, and it goes on over as many calls as it needs.
 */
#pragma once

#include "daemon/inspect/linux_guest/elf/unwind_copy.h"
#include "daemon/inspect/linux_guest/files/guest_binary.h"
#include "libutil/map.h"

#define OP_GUEST_NAMES_ROOM (2 << 20)
#define OP_GUEST_CFI_ROOM (16 << 20)

struct op_file_jobs {
	size_t names_room, cfi_room; /* the bytes that the results may still take */
	uint64_t round;		     /* how often all jobs have been done */
	size_t turn;		     /* the position of the binary to look at next */

	struct op_guest_binary *binary; /* of the job under way, with a reference; or NULL */
	struct op_function_search *search;
	struct op_unwind_copy *copy;
};

/* @binaries has a struct op_guest_binary for each value. False when out of memory. */
op_must_check bool op_file_jobs_run(struct op_file_jobs *jobs, const struct op_map *binaries,
				    const struct op_linux_view *view, bool *ret_has_more);
/* Ends the job that is under way, if any. */
void op_file_jobs_cancel(struct op_file_jobs *jobs);

/* The unwind tables that @binary has so far. If they may be bettered, a job will try. */
struct op_cfi *op_file_jobs_want_cfi(const struct op_file_jobs *jobs,
				     struct op_guest_binary *binary);

/* These free what has been found for @binary. It is looked for again when it is wanted again. */
void op_file_jobs_forget_names(struct op_file_jobs *jobs, struct op_guest_binary *binary);
void op_file_jobs_forget_cfi(struct op_file_jobs *jobs, struct op_guest_binary *binary);
