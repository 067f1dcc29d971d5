// SPDX-License-Identifier: GPL-3.0-or-later
/* Places raw samples in images and applications, and counts them in a slice. One thread. */
#pragma once

#include "daemon/source/record.h"
#include "libop/settings/settings.h"
#include "libop/store/session.h"

struct op_attributor;

/*
 * Borrows all three. Fails if the --vmlinux file is unusable, before anything is changed. Binaries
 * are captured into @session, or not at all if it is NULL.
 */
op_must_check struct op_error *op_attributor_open(const struct op_settings *settings,
						  const struct op_session *session,
						  const struct op_notifier *notifier,
						  struct op_attributor **ret);
void op_attributor_close(struct op_attributor *attributor);
OP_DEFINE_CLEANUP(struct op_attributor, op_attributor_close)

struct op_sink op_attributor_sink(struct op_attributor *attributor);

/*
 * Records go into @slice from now on. It is borrowed until the next call, and needed before any
 * record. If the slice before was not settled, as at a reset, the samples held back for it go too.
 */
op_must_check struct op_error *op_attributor_begin(struct op_attributor *attributor,
						   struct op_slice *slice);

/*
 * Makes the slice stand alone: captures the sampled symbols that will be gone at report time, and
 * starts copying such binaries. More records may follow, and another call.
 */
op_must_check struct op_error *op_attributor_settle(struct op_attributor *attributor);

/*
 * For when sampling has stopped and the last slice is settled. Drops what is known of processes,
 * which no record will keep true, and lets go of their files.
 */
void op_attributor_forget(struct op_attributor *attributor);

/* Returns when no copy is under way. */
void op_attributor_wait(struct op_attributor *attributor);
