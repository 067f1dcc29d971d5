// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded, it gives the machine hardware counters, each of which is really the kernel's timer.
 * They follow Linux's rules for a hybrid Intel CPU, whose P-core is $P_CPU and whose E-core is
 * $E_CPU. The E-core lacks the generic cache events.
 *
 *	NOT_HYBRID=1	there is one kind of core, and a task gets a counter only on $P_CPU
 *	MODELS=1	libpfm4 knows both kinds; Skylake and Goldmont play them
 *
 * Each event that opens is logged in the file "opened", as "TYPE CONFIG CPU".
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <perfmon/pfmlib.h>

#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

#define P_TYPE PERF_TYPE_RAW
#define E_TYPE 10
#define DEVICES "/sys/bus/event_source/devices/"
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static int cpu_of(const char *variable)
{
	return (int)strtol(getenv(variable) ?: "0", NULL, 10);
}

/* The type of the PMU that takes @attr on @cpu, or 0. */
static unsigned find_pmu(const struct perf_event_attr *attr, int cpu)
{
	const bool is_generic =
		attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	const unsigned own = cpu < 0 || cpu == cpu_of("P_CPU") ? P_TYPE : E_TYPE;
	const unsigned type = !is_generic ? attr->type : attr->config >> 32 ?: own;

	if (getenv("NOT_HYBRID"))
		return P_TYPE;
	if ((cpu >= 0 && type != own) || (type == E_TYPE && attr->type == PERF_TYPE_HW_CACHE))
		return 0;
	return type == P_TYPE || type == E_TYPE ? type : 0;
}

static void log_event(const struct perf_event_attr *attr, int cpu)
{
	FILE *log = fopen("opened", "ae");

	if (!log)
		abort();
	fprintf(log, "%u %#llx %d\n", attr->type, attr->config, cpu);
	fclose(log);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
long syscall(long number, ...)
{
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	const void *first = va_arg(arguments, const void *);

	for (int i = 1; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);

	const struct perf_event_attr *attr = first;

	if (number != SYS_perf_event_open || attr->type == PERF_TYPE_SOFTWARE)
		return NEXT(syscall)(number, first, words[1], words[2], words[3], words[4],
				     words[5]);

	struct perf_event_attr timer = *attr;
	int cpu = (int)words[2];
	unsigned pmu = find_pmu(attr, cpu);

	if (!pmu) {
		errno = ENOENT;
		return -1;
	}
	log_event(attr, cpu);
	timer.type = PERF_TYPE_SOFTWARE;
	timer.config = PERF_COUNT_SW_CPU_CLOCK;
	timer.config1 = timer.config2 = 0;
	/* Bound to a CPU, a task's event is enabled all along and runs only there. */
	if (cpu < 0)
		cpu = cpu_of(pmu == P_TYPE ? "P_CPU" : "E_CPU");
	return NEXT(syscall)(number, &timer, words[1], cpu, words[3], words[4]);
}

/* The files of the PMUs are in the folder "devices". */
static int open_in_made_up_sysfs(int dir, const char *path, int flags, mode_t mode)
{
	char moved[256];

	if (!strncmp(path, DEVICES, strlen(DEVICES))) {
		snprintf(moved, sizeof(moved), "%s/%s", getenv("NOT_HYBRID") ? "none" : "devices",
			 path + strlen(DEVICES));
		path = moved;
	}
	return (int)NEXT(syscall)(SYS_openat, dir, path, flags, mode);
}

int openat(int dir, const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);
	mode_t mode = va_arg(arguments, mode_t);

	va_end(arguments);
	return open_in_made_up_sysfs(dir, path, flags, mode);
}

/* The names that openat() has with large files, and in a fortified program. */
int openat64(int dir, const char *path, int flags, ...) __attribute__((alias("openat")));
int fortified_openat(int dir, const char *path, int flags) __asm__("__openat_2");
int fortified_openat64(int dir, const char *path, int flags) __asm__("__openat64_2")
	__attribute__((alias("__openat_2")));
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int fortified_openat(int dir, const char *path, int flags)
{
	return open_in_made_up_sysfs(dir, path, flags, 0);
}

pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output)
{
	pfm_err_t result = NEXT(pfm_get_pmu_info)(pmu, output);

	if (getenv("MODELS") && (pmu == PFM_PMU_INTEL_SKL || pmu == PFM_PMU_INTEL_GLM))
		output->is_present = 1;
	return result;
}

pfm_err_t pfm_get_os_event_encoding(const char *str, int dfl_plm, pfm_os_t os, void *args)
{
	pfm_err_t result = NEXT(pfm_get_os_event_encoding)(str, dfl_plm, os, args);

	if (os == PFM_OS_PERF_EVENT && !strncmp(str, "glm::", strlen("glm::")))
		((pfm_perf_encode_arg_t *)args)->attr->type = E_TYPE;
	return result;
}
