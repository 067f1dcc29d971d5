// SPDX-License-Identifier: GPL-3.0-or-later
/* Asks the kernel what perf can count here. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "libutil/error.h"

/* Opens @attr for @pid on @cpu, either of which may be -1 for all. An error has its remedy. */
op_must_check struct op_error *op_perf_open_counter(const struct perf_event_attr *attr,
						    const char *name, pid_t pid, int cpu, int *ret);

/* OP_ERR_UNSUPPORTED, with the cause, unless this thread's cycles can really be counted. */
op_must_check struct op_error *op_perf_probe_counters(void);
