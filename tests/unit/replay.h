// SPDX-License-Identifier: GPL-3.0-or-later
/* Feeds made-up records to an attributor, and describes the slice that results. */
#pragma once

#include "daemon/attribute/attribute.h"
#include "libop/store/session.h"
#include "tests/unit/unit.h"

/* Above any real pid, so that /proc knows nothing of them. */
#define PID(n) (UINT32_C(5000000) + (n))

/* Made-up kernels have functions of 0x100 bytes each, from their base up. */
#define LINUX_BASE UINT64_C(0xffffffff81000000)
enum linux_function {
	SYS_READ = 0x000,
	COPY_PAGE = 0x100,
	SAFE_HALT = 0x200,
	DO_IDLE = 0x300,
	TIMER_INTERRUPT = 0x400,
	HYPERCALL = 0x500,
};

#define CHAIN(chain_mode, ...)                                                                     \
	{                                                                                          \
		chain_mode, OP_ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })), (const uint64_t[]) \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
#define USER(...) CHAIN(OP_MODE_USER, __VA_ARGS__)
#define KERNEL(...) CHAIN(OP_MODE_KERNEL, __VA_ARGS__)
#define XEN(...) CHAIN(OP_MODE_XEN, __VA_ARGS__)

struct replay {
	struct op_settings settings; /* most may be changed at any time */
	struct op_machines machines;
	struct op_machine *own;
	struct op_kernel *kernel;
	struct op_inspector_ops inspector_ops;
	struct op_attributor *attributor;
	struct op_slice *slice;
	uint64_t now_ns; /* each record advances it */
};

/* A cmocka set-up and tear-down. The test's state is a struct replay. */
int replay_setup(void **state);
int replay_teardown(void **state);
#define replay_test(function) \
	cmocka_unit_test_setup_teardown(function, replay_setup, replay_teardown)

/* Starts afresh with the settings as they are now. @session may be NULL. */
void replay_reopen(struct replay *replay, const struct op_session *session);
void replay_next_slice(struct replay *replay);

/* @names end with NULL. */
struct op_kernel *make_kernel(uint64_t base, const char *const *names);

void put(struct replay *replay, struct op_record record);
void put_task(struct replay *replay, enum op_record_type type, struct op_raw_task task);
void put_fork(struct replay *replay, uint32_t parent, uint32_t child);
void put_exit(struct replay *replay, uint32_t pid, uint32_t tid);
/* 0x1000 bytes of a file that does not exist, or of anonymous memory. */
void put_map(struct replay *replay, uint32_t pid, uint64_t start, const char *path);
/* An exec of @path, which is mapped at 0x1000. */
void put_exec(struct replay *replay, uint32_t pid, const char *path);

/* Supplies the event, count, weight and number of chains, and for 0 the thread and the domain. */
void put_sample(struct replay *replay, struct op_raw_sample sample);
#define SAMPLE(replay, task, ...) \
	put_sample(replay, (struct op_raw_sample){ .pid = (task), .chains = { __VA_ARGS__ } })

/*
 * Settles the slice, and checks that it adds up, and that it has these samples in this order:
 * "COUNT APPLICATION: FRAME < CALLER". A frame is "IMAGE+OFFSET" or "IMAGE:SYMBOL+OFFSET". The
 * application is in brackets if only the process's name is known, and "-" if nothing is.
 */
void assert_samples(struct replay *replay, const char *expected);
