// SPDX-License-Identifier: GPL-3.0-or-later
/* A made-up Linux guest with two programs, whose samples go through its inspector into a slice. */
#pragma once

#include "daemon/inspect/linux_guest/inspector.h"
#include "tests/unit/fake_process.h"
#include "tests/unit/replay.h"

#define WEB 7
#define KERNEL_BASE UINT64_C(0xffffffff9a000000)
#define IN_KERNEL (KERNEL_BASE + 4)
#define IN_PROGRAM (FAKE_CODE_START + 5)
#define LIBRARY UINT64_C(0x7f1200000000)

struct scene {
	struct replay *replay;
	struct fake_linux *fake;
	struct op_kernel *kernel;
	struct op_guest_inspector *inspector;
	struct fake_process miner, nginx;
};

int begin_pv(void **state);
int begin_hvm(void **state);
int end_scene(void **state);

#define pv_test(function) cmocka_unit_test_setup_teardown(function, begin_pv, end_scene)
#define hvm_test(function) cmocka_unit_test_setup_teardown(function, begin_hvm, end_scene)

/* Gives the guest a new inspector, which knows nothing of it yet. */
void inspect(struct scene *scene);

/* Of each sample: "PID THREAD CGROUP", with "?" for what is unknown. */
void assert_tasks(const struct scene *scene, const char *expected);
