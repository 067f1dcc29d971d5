// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/service/check.h"

#include <errno.h>
#include <sched.h>

#include "daemon/pipeline/xen.h"
#include "libop/events/pmu.h"
#include "libop/events/probe.h"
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

static struct op_error *try_timer(bool system_wide)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.exclude_kernel = !system_wide,
	};
	op_autoclose int fd = -1;

	return op_perf_open_counter(&attr, OP_TIMER_EVENT, system_wide ? -1 : 0,
				    system_wide ? sched_getcpu() : -1, &fd);
}

static struct op_error *try_counters(void)
{
	struct op_error *err = op_perf_probe_counters();

	if (!err || err->errnum)
		return err;
	return op_error_advise(err, "the timer stands in for cycles, and a virtual machine gets "
				    "other events if its hypervisor passes the PMU through");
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
