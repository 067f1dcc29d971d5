// SPDX-License-Identifier: GPL-3.0-or-later
/* Takes the place of libxencall: a Xen with one guest, which several processes share. */
#pragma once

#include "tests/unit/files.h"

#include <limits.h>

#include "daemon/vmm/xen/pause_file.h"

#define GUEST 7

struct scripted_xen {
	char prefix[PATH_MAX]; /* for pause files, in the test's folder */

	/* The guest. */
	bool is_gone;
	uint8_t uuid;
	_Atomic uint64_t cpu_ns;
	_Atomic unsigned pauses;
	_Atomic unsigned stray_unpauses; /* that found it running */

	bool refuses_multicalls;
	/* The next call with this command faults: before it is made, or before its result is
	 * written. */
	uint32_t faults_before, faults_after;
	/* The next process to unpause the guest raises this signal: just before, or just after. */
	int signal_before, signal_after;
	/* A process is in an entry of a multicall, where nothing interrupts it; or in the
	 * multicall. */
	_Atomic bool in_entry, in_multicall;
};

extern struct scripted_xen *xen; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/* cmocka's set-up and tear-down. The test runs in an empty folder, and adopts orphans. */
int pauses_begin(void **state);
int pauses_end(void **state);
#define pauses_test(function) cmocka_unit_test_setup_teardown(function, pauses_begin, pauses_end)
