// SPDX-License-Identifier: GPL-3.0-or-later
/* perf-probe self|system: succeeds if the kernel lets us sample that much, else prints why not. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	bool whole_system = argc > 1 && strcmp(argv[1], "system") == 0;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.exclude_kernel = !whole_system,
	};
	int pid = whole_system ? -1 : 0;
	int cpu = whole_system ? 0 : -1;

	if (syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0) >= 0)
		return 0;
	puts(strerror(errno));
	return 1;
}
