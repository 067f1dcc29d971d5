// SPDX-License-Identifier: GPL-3.0-or-later
/* The system calls and sysctls of perf events. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

/* Every event is opened with this read_format, and with PERF_FORMAT_LOST if the kernel has it. */
#define OP_PERF_READ_FORMAT PERF_FORMAT_TOTAL_TIME_RUNNING

struct op_perf_reading {
	uint64_t count, running_ns, lost;
};

/* perf_event_open(), close-on-exec. */
int op_perf_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu);

/* What cannot be read is 0. */
struct op_perf_reading op_perf_read(int fd);

/* The value of kernel.@name, or @fallback. */
long op_perf_sysctl(const char *name, long fallback);
