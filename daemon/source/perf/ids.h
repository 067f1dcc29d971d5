// SPDX-License-Identifier: GPL-3.0-or-later
/* The CPUs and threads to open events on. */
#pragma once

#include <sys/types.h>

#include "daemon/source/target.h"
#include "libutil/error.h"
#include "libutil/text.h"
#include "libutil/vec.h"

#define OP_MAX_CPUS 65536

typedef OP_VEC(int) op_ids;

/* Appends the CPUs of a rising list such as "0-3,8". */
op_must_check struct op_error *op_cpu_list_parse(struct op_span text, op_ids *out);

/* Appends the CPUs that are online; with @offline_too, all that are plugged in. */
op_must_check struct op_error *op_list_cpus(bool offline_too, op_ids *out);

struct op_thread_id {
	pid_t pid, tid;
};

typedef OP_VEC(struct op_thread_id) op_thread_ids;

/* Appends the threads that @target has now. A process that is gone has none. */
op_must_check struct op_error *op_list_threads(struct op_target target, op_thread_ids *out);
