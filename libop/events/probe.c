// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/probe.h"

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>

struct op_error *op_perf_open_counter(const struct perf_event_attr *attr, const char *name,
				      pid_t pid, int cpu, int *ret)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0) {
		*ret = fd;
		return NULL;
	}

	struct op_error *err = op_error_from_errno(errno, "cannot count %s", name);
	int paranoid = pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1;

	if (err->code == OP_ERR_DENIED && !geteuid())
		return op_error_advise(err,
				       "allow perf_event_open and CAP_PERFMON in this container");
	if (err->code == OP_ERR_DENIED)
		return op_error_advise(
			err, "run as root, or set the sysctl kernel.perf_event_paranoid to %d",
			paranoid);
	if (err->errnum == ENOSYS)
		return op_error_advise(err, "use a kernel built with CONFIG_PERF_EVENTS");
	if (err->errnum == EMFILE)
		return op_error_advise(err, "raise ulimit -n, or count fewer events");
	return op_error_advise(err, "opcontrol --check shows what this machine can do");
}

/* Under a hypervisor an event may open and never count. */
struct op_error *op_perf_probe_counters(void)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	op_autoclose int fd = -1;
	struct op_error *err = op_perf_open_counter(&attr, "cycles", 0, -1, &fd);
	uint64_t cycles = 0;

	if (err && (err->code == OP_ERR_DENIED || err->errnum == ENOSYS))
		return err;
	if (op_failed(err))
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "this machine offers perf no hardware counters");
	for (volatile unsigned spin = 0; spin < 100000;)
		spin = spin + 1;
	if (read(fd, &cycles, sizeof(cycles)) != sizeof(cycles) || !cycles)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "this machine's hardware counters open but do not count");
	return NULL;
}
