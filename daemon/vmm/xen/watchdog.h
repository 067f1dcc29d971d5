// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A child process that ends our pause of a guest if we die, or if the pause lasts longer than
 * OP_MAX_HOLD_NS. It sleeps until one of those happens, and ends with us.
 */
#pragma once

#include "daemon/vmm/xen/pause_file.h"

#define OP_WATCHDOG_NAME "domprof-unpause"

struct op_watchdog {
	pid_t pid;   /* 0 if there is none */
	int channel; /* each side learns of the other's end when this closes */
	int alarm;   /* a timer that we set, and it waits for */
};

#define OP_NO_WATCHDOG ((struct op_watchdog){ .channel = -1, .alarm = -1 })

/* Returns once it is on guard. Stop @watchdog even after a failure. */
op_must_check struct op_error *op_watchdog_start(const struct op_pause_file *file,
						 xencall_handle *xen, struct op_watchdog *watchdog);
/* Kills it, and waits for that. What it was doing is left to the caller. */
void op_watchdog_stop(struct op_watchdog *watchdog);

/* For a pause that has been announced at @began_ns, before it begins. */
bool op_watchdog_set_alarm(const struct op_watchdog *watchdog, uint64_t began_ns);
/* Waits up to @wait_ms for that. */
bool op_watchdog_is_gone(const struct op_watchdog *watchdog, int wait_ms);
