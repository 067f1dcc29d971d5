// SPDX-License-Identifier: GPL-3.0-or-later
/* Appends slices to the current profile of a locked session, and keeps it in bounds. One thread. */
#pragma once

#include "libop/store/late_names.h"
#include "libop/store/retention.h"
#include "libop/store/session.h"
#include "libop/store/slice.h"
#include "libutil/notifier.h"

struct op_writer;

/* Borrows @session and @notifier, which hears of each drop. Nothing is created before it is needed.
 */
op_must_check struct op_error *op_writer_open(const struct op_session *session,
					      struct op_retention retention,
					      const struct op_notifier *notifier,
					      struct op_writer **ret);

/* All that the writer needs of a slice, in a fraction of the memory. A zeroed one is empty. */
struct op_packed_slice {
	struct op_chunk about;
	uint64_t boot_ns; /* its end, on CLOCK_BOOTTIME */
	struct op_buffer payload;
	OP_VEC(struct op_identity) binaries;
};

/* For a @slice that has just ended. Free @packed even after a failure. It does no I/O. */
op_must_check struct op_error *op_slice_pack(const struct op_slice *slice,
					     struct op_packed_slice *packed);
size_t op_packed_slice_size(const struct op_packed_slice *packed);
void op_packed_slice_free(struct op_packed_slice *packed);

/* On failure nothing of the slice is in the profile, and the next call tries afresh. */
op_must_check struct op_error *op_writer_append_packed(struct op_writer *writer,
						       const struct op_packed_slice *packed);
/* Packs @slice and appends it. */
op_must_check struct op_error *op_writer_append(struct op_writer *writer,
						const struct op_slice *slice);

/* After a failure, the same @names may be given again. */
op_must_check struct op_error *op_writer_amend(struct op_writer *writer,
					       const struct op_late_names *names);

/* Returns when all that was appended would survive a power cut. */
op_must_check struct op_error *op_writer_sync(struct op_writer *writer);

/* Waits until all the merging is done that was due at the last slice. */
void op_writer_settle(struct op_writer *writer);

/* Stops merging, marks the segment complete, syncs it, and lets go of the profile, to be moved. */
void op_writer_release(struct op_writer *writer);

/* Releases the profile too. Accepts NULL. */
void op_writer_close(struct op_writer *writer);
OP_DEFINE_CLEANUP(struct op_writer, op_writer_close)
