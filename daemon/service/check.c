// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/service/check.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "daemon/xen/xen.h"
#include "libop/events/encode.h"
#include "libop/events/pmu.h"
#include "libutil/escape.h"
#include "libutil/file.h"

#define DEBUG_FOLDER "/usr/lib/debug/.build-id"

/* Consumes @obstacle. */
static void put_verdict(struct op_buffer *out, const char *name, struct op_error *obstacle,
			const char *detail)
{
	op_buffer_printf(out, "%s: %s: ", name, obstacle ? "not usable" : "usable");
	op_escape(out, obstacle ? obstacle->message : detail);
	op_buffer_puts(out, "\n");
	op_error_free(obstacle);
}

static struct op_error *open_event(const char *text, bool system_wide, int *ret)
{
	struct op_event_spec spec;
	struct perf_event_attr attr;
	struct op_event event;

	OP_TRY(op_event_spec_parse(op_span_of(text), true, &spec));
	OP_TRY(op_event_for_perf(&spec, NULL, &event, &attr));
	*ret = syscall(SYS_perf_event_open, &attr, system_wide ? -1 : 0,
		       system_wide ? sched_getcpu() : -1, -1, PERF_FLAG_FD_CLOEXEC);
	return *ret < 0 ? op_error_from_errno(errno, "the kernel refuses %s", spec.name) : NULL;
}

static struct op_error *try_timer(bool system_wide)
{
	op_autoclose int fd = -1;
	struct op_error *err =
		open_event(system_wide ? "TIMER:1000000" : "TIMER:1000000:0:0:1", system_wide, &fd);

	if (!err)
		return NULL;
	if (err->code != OP_ERR_DENIED)
		return op_error_advise(err, "use a kernel built with CONFIG_PERF_EVENTS");
	if (!geteuid())
		return op_error_advise(err,
				       "allow perf_event_open and CAP_PERFMON in this container");
	return op_error_advise(err,
			       "run as root, or set the sysctl kernel.perf_event_paranoid to %d",
			       system_wide ? 0 : 2);
}

/* Under a hypervisor an event may open and never count. */
static struct op_error *try_counters(void)
{
	op_autoclose int fd = -1;
	struct op_error *err = open_event("CPU_CLK_UNHALTED:1000000000:0:0:1", false, &fd);
	uint64_t cycles = 0;

	if (err && err->code == OP_ERR_DENIED)
		return op_error_advise(err, "see the lines on perf");
	for (volatile unsigned spin = 0; !err && spin < 100000;)
		spin = spin + 1;
	if (!err && read(fd, &cycles, sizeof(cycles)) == sizeof(cycles) && cycles)
		return NULL;

	const char *cause = err ? "this machine offers perf none" : "cycles open but do not count";

	op_error_free(err);
	return op_error_new(OP_ERR_UNSUPPORTED,
			    "%s, so the timer stands in for cycles; in a virtual machine, have the "
			    "hypervisor pass its PMU through",
			    cause);
}

static void check_counters(struct op_buffer *out)
{
	struct op_pmu pmu;
	char detail[160];

	op_pmu_find(NULL, &pmu);
	snprintf(detail, sizeof(detail), "%s; ophelp lists the events",
		 pmu.title ?: "a CPU that libpfm4 does not know, with the common events only");
	put_verdict(out, "hardware counters", try_counters(), detail);
}

static struct op_error *try_kallsyms(void)
{
	op_autoclose int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	op_autofclose FILE *file = fd < 0 ? NULL : fdopen(op_steal_fd(&fd), "r");
	char text[1024];

	if (!file)
		return op_error_advise(op_error_from_errno(errno, "cannot read /proc/kallsyms"),
				       "give --vmlinux");
	/* Per-CPU symbols come first, and their addresses may really be 0. */
	while (fgets(text, sizeof(text), file)) {
		struct op_span line = op_span_of(text), address, type;
		uint64_t value;

		if (!op_next_word(&line, &address) || !op_next_word(&line, &type) ||
		    !op_span_is(type, "T"))
			continue;
		if (op_span_number(address, 16, &value) && value)
			return NULL;
		break;
	}
	return op_error_new(OP_ERR_DENIED,
			    "/proc/kallsyms hides its addresses; run as root, with the sysctl "
			    "kernel.kptr_restrict below 2");
}

static struct op_error *try_debug_files(void)
{
	op_cleanup(closedirp) DIR *listing = opendir(DEBUG_FOLDER);

	if (listing && op_folder_next(listing))
		return NULL;
	return op_error_new(
		OP_ERR_NOT_FOUND,
		"there are none in " DEBUG_FOLDER ", so stripped programs show only exported "
		"functions; install their debug packages, or use opreport --debuginfod");
}

static void check_file(struct op_buffer *out, const char *option, const char *path)
{
	op_autoclose int fd = -1;
	struct op_error *err = path ? op_file_open(AT_FDCWD, path, 0, NULL, &fd) : NULL;

	if (err)
		err = op_error_advise(err, "give another file, or %s=none", option);
	if (path)
		put_verdict(out, option, err, path);
}

void op_check_machine(const struct op_settings *settings, struct op_buffer *out)
{
	put_verdict(out, "perf, system-wide", try_timer(true),
		    "opcontrol and operf --system-wide sample every CPU");
	put_verdict(out, "perf, own processes", try_timer(false), "operf samples a command");
	check_counters(out);
	put_verdict(out, "kernel symbols", try_kallsyms(),
		    "/proc/kallsyms names the kernel's and the modules' functions");
	put_verdict(out, "debug files", try_debug_files(),
		    "those in " DEBUG_FOLDER " name stripped programs' functions");
	check_file(out, "--vmlinux", settings->vmlinux);
	check_file(out, "--xen", settings->xen);
	if (settings->source == OP_CHOOSE_PERF)
		op_buffer_puts(
			out, "Xen: not checked: the source is forced to perf; add --source=auto\n");
	else
		op_xen_check(out);
}
