// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Places raw samples in their machines, and counts them in a slice. It is the same for every
 * machine, and reads nothing itself: what a machine lacks, its inspector finds out. One thread.
 */
#pragma once

#include "daemon/machine/machines.h"
#include "libop/settings/settings.h"

struct op_attributor;

/* Borrows both, and keeps @machines up to date. NULL when out of memory. */
struct op_attributor *op_attributor_new(const struct op_settings *settings,
					struct op_machines *machines);
/* Accepts NULL. */
void op_attributor_free(struct op_attributor *attributor);

struct op_sink op_attributor_sink(struct op_attributor *attributor);

/*
 * Records go into @slice from now on. It is borrowed until the next call, and needed before any
 * record. If the slice before was not settled, as at a reset, the samples held back for it go too.
 */
void op_attributor_begin(struct op_attributor *attributor, struct op_slice *slice);

/* @offset_ns is what to add to a record's time to get the time since the epoch. */
void op_attributor_set_clock(struct op_attributor *attributor, uint64_t offset_ns);

/* Places the samples that still wait, so that the slice adds up. More records may follow. */
op_must_check struct op_error *op_attributor_settle(struct op_attributor *attributor);

/* Makes @sums, into which an unsettled slice was merged, add up: without the samples that wait. */
op_must_check struct op_error *
op_attributor_discount_waiting(const struct op_attributor *attributor, struct op_slice *sums);
