// SPDX-License-Identifier: GPL-3.0-or-later
/* Appends slices to the current profile of a locked session. One thread. */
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

/* On failure nothing of @slice is in the profile, and the next call tries afresh. */
op_must_check struct op_error *op_writer_append(struct op_writer *writer,
						const struct op_slice *slice);

/* After a failure, the same @names may be given again. */
op_must_check struct op_error *op_writer_amend(struct op_writer *writer,
					       const struct op_late_names *names);

/* Returns when all that was appended would survive a power cut. */
op_must_check struct op_error *op_writer_sync(struct op_writer *writer);

/* Marks the segment complete, and syncs it. */
void op_writer_close(struct op_writer *writer);
OP_DEFINE_CLEANUP(struct op_writer, op_writer_close)
