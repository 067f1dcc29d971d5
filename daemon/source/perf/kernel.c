// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/kernel.h"

#include <sys/syscall.h>

#include "libutil/file.h"

int op_perf_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	/* The kernel writes to an attribute whose size it rejects. */
	struct perf_event_attr copy = *attr;

	copy.size = sizeof(copy);
	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct op_perf_reading op_perf_read(int fd)
{
	struct op_perf_reading reading = { 0 };

	return read(fd, &reading, sizeof(reading)) < 0 ? (struct op_perf_reading){ 0 } : reading;
}

long op_perf_sysctl(const char *name, long fallback)
{
	op_autobuffer struct op_buffer text = { 0 };
	char path[96];
	uint64_t value;

	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	if (op_failed(op_file_read(AT_FDCWD, path, 64, &text)))
		return fallback;

	struct op_span digits = op_span_trim(op_buffer_span(&text));
	bool negative = op_span_eat(&digits, "-");

	if (!op_span_number(digits, 10, &value) || value > INT32_MAX)
		return fallback;
	return negative ? -(long)value : (long)value;
}
