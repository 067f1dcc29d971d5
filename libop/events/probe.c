// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/events/probe.h"

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "libop/events/cores.h"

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

struct cycle_counters {
	int fds[OP_MAX_CORE_KINDS];
	size_t count;
};

static void close_counters(struct cycle_counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		close(counters->fds[i]);
}

/* One for each kind of core, since this thread may be on any. */
static struct op_error *open_counters(struct cycle_counters *counters)
{
	const struct op_core_code cycles = { PERF_TYPE_HARDWARE,
					     .config = PERF_COUNT_HW_CPU_CYCLES };
	const struct op_core_kinds kinds = op_core_kinds_here();

	for (; counters->count < OP_MAX(kinds.count, 1); counters->count++) {
		const struct perf_event_attr attr = op_attr_with_code(
			(struct perf_event_attr){ .size = sizeof(attr),
						  .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
						  .exclude_kernel = true,
						  .exclude_hv = true },
			kinds.count ? op_generic_code_on(&kinds.items[counters->count], cycles)
				    : cycles);

		OP_TRY(op_perf_open_counter(&attr, "cycles", 0, -1,
					    &counters->fds[counters->count]));
	}
	return NULL;
}

/* Under a hypervisor an event may open and never count. One that has not run proves nothing. */
static bool are_dead(const struct cycle_counters *counters)
{
	bool has_run = false;

	for (volatile unsigned spin = 0; spin < 100000;)
		spin = spin + 1;
	for (size_t i = 0; i < counters->count; i++) {
		struct {
			uint64_t cycles, running_ns;
		} reading;

		if (read(counters->fds[i], &reading, sizeof(reading)) != sizeof(reading))
			return true;
		if (reading.cycles)
			return false;
		has_run |= reading.running_ns > 0;
	}
	return has_run;
}

struct op_error *op_perf_probe_counters(void)
{
	op_cleanup(close_counters) struct cycle_counters counters = { 0 };
	struct op_error *err = open_counters(&counters);

	if (err && (err->code == OP_ERR_DENIED || err->errnum == ENOSYS))
		return err;
	if (op_failed(err))
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "this machine offers perf no hardware counters");
	if (are_dead(&counters))
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "this machine's hardware counters open but do not count");
	return NULL;
}
