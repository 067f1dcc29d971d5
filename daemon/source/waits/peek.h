// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Looks through /proc at the threads of which the records say too little: those that were waiting
 * before the recording or while records were lost, and those whose stack the kernel had no room to
 * copy. A thread's stack does not change while it waits. The reading is done on a thread of its
 * own, since a process can make it hang.
 */
#pragma once

#include "daemon/source/waits/waits.h"
#include "libutil/text.h"
#include "libutil/timed_call.h"

/* A zeroed one is ready. */
struct op_peeker {
	struct op_pending_call *pending;
	uint64_t begun_ns;
	struct op_backoff backoff;
	size_t next; /* where in the threads to go on, so that each has its turn */
};

/* After a drain: begins to look at some threads, unless that is still under way. */
op_must_check struct op_error *op_peeker_begin(struct op_peeker *peeker, struct op_waits *waits,
					       uint64_t now_ns);
/* Before a drain, whose records then confirm or void them: applies the findings, if they are in. */
op_must_check struct op_error *op_peeker_finish(struct op_peeker *peeker, struct op_waits *waits,
						const struct op_sink *sink);
void op_peeker_cancel(struct op_peeker *peeker);

/* After op_waits_settle(): forgets the threads that no longer exist, nor did the last time. */
void op_peek_for_ended(struct op_waits *waits);

/* From the text of /proc/TID/syscall. False for a thread that runs. */
bool op_peek_parse_place(struct op_span text, uint64_t *ret_sp, uint64_t *ret_ip);
/* From the text of /proc/TID/stat: whether it sleeps or is stopped. */
bool op_peek_parse_is_blocked(struct op_span text);
