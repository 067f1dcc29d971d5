// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A thread that keeps the rings from overflowing while their reader is held up, as by a file that
 * is slow to read. It sleeps on a timer which the reader keeps putting off, so it wakes only when
 * the reader is late. Call it from one thread.
 */
#pragma once

#include "daemon/source/perf/ring.h"
#include "libutil/error.h"

struct op_perf_rescuer;

/* It starts at rest. */
op_must_check struct op_error *op_perf_rescuer_start(struct op_perf_rescuer **ret);
/* Accepts NULL. */
void op_perf_rescuer_stop(struct op_perf_rescuer *rescuer);

/* Borrows @ring until it is removed. False when out of memory. */
op_must_check bool op_perf_rescuer_add(struct op_perf_rescuer *rescuer, struct op_perf_ring *ring);
/* Accepts a ring that was never added. */
void op_perf_rescuer_remove(struct op_perf_rescuer *rescuer, const struct op_perf_ring *ring);

/* Unless this is called again within about @away_ns, the rings are rescued until it is. */
void op_perf_rescuer_expect(struct op_perf_rescuer *rescuer, uint64_t away_ns);
/* For rings that no one writes to. */
void op_perf_rescuer_rest(struct op_perf_rescuer *rescuer);
