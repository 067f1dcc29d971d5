// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Merges the older history of the current profile, on a thread of its own. A merged segment gets
 * its name only when it is whole and synced, and finer ones are removed only after that. So a kill
 * at any point loses nothing, and leaves nothing to be counted twice.
 *
 * Call it from one thread. All functions but the first do nothing for NULL.
 */
#pragma once

#include "libop/store/retention.h"
#include "libop/store/session.h"

struct op_compactor;

/* Borrows @session, and @notifier, which is called only on the caller's thread. */
op_must_check struct op_error *op_compactor_open(const struct op_session *session,
						 struct op_retention retention,
						 const struct op_notifier *notifier,
						 struct op_compactor **ret);
void op_compactor_close(struct op_compactor *compactor);

/* A segment has begun, so there may be work. */
void op_compactor_remind(struct op_compactor *compactor);

/* If it has been reminded and is idle, it starts on the profile in @dir, judging ages by @now_ns.
 */
void op_compactor_run(struct op_compactor *compactor, int dir, uint64_t now_ns);

/* For a profile that is over --max-size: returns when merging has done what it can about that. */
void op_compactor_make_room(struct op_compactor *compactor, int dir, uint64_t now_ns);

/* Waits until the work is done that the last op_compactor_run() asked for. */
void op_compactor_settle(struct op_compactor *compactor, int dir);

/* Gives up the work under way, and returns when the profile is no longer touched. */
void op_compactor_halt(struct op_compactor *compactor);

/* No merged segment appears between these two, so that what is dropped does not come back. */
void op_compactor_hold(struct op_compactor *compactor);
void op_compactor_let_go(struct op_compactor *compactor);
