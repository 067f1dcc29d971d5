// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Reads the kernel's own account of the CPU time of what is profiled. No sample goes into it, so a
 * report can hold the samples against it.
 */
#pragma once

#include "daemon/source/record.h"
#include "daemon/source/target.h"
#include "libutil/text.h"

/* One CPU's line of /proc/stat, in clock ticks since the boot. */
struct op_cpu_ticks {
	uint32_t cpu;
	uint64_t user, system, idle, stolen;
};

/* Since the boot, or since each process began. */
struct op_mode_times {
	uint64_t user_ns, system_ns;
};

struct op_account_reading {
	uint64_t time_ns;
	OP_VEC(struct op_cpu_ticks) cpus; /* those that are online, in rising order */
	/* The rest is only for processes. */
	uint64_t on_cpu_ns; /* with the time that a hypervisor has taken from them */
	struct op_mode_times modes;
};

/* A zeroed one is ready. */
struct op_perf_account {
	struct op_account_reading last;
	struct op_raw_account gained; /* and not yet handed over */
	uint64_t overdrawn_ns;	      /* idle time that rounding has shown too early */
	uint64_t unfollowed_ns;	      /* of a command, in all, and of children before it */
};

/* Appends the CPUs in the text of /proc/stat. False when out of memory. */
op_must_check bool op_account_parse_cpus(struct op_span text, struct op_account_reading *out);

/* What cannot be read is left out. @on_cpu_ns is the caller's to give. */
struct op_account_reading op_account_read(struct op_target target, uint64_t on_cpu_ns);

/* Both take over @reading. Only the second counts the time since the reading before. */
void op_perf_account_begin(struct op_perf_account *account, struct op_account_reading reading);
void op_perf_account_update(struct op_perf_account *account, enum op_target_kind kind,
			    struct op_account_reading reading);

op_must_check struct op_error *op_perf_account_hand_over(struct op_perf_account *account,
							 const struct op_sink *sink);
void op_perf_account_free(struct op_perf_account *account);
