// SPDX-License-Identifier: GPL-3.0-or-later
/* A thread that runs errands in the order in which they were given. Call it from one thread. */
#pragma once

#include "libutil/error.h"

/* The first member of a structure that says what to do, and takes the result. */
struct op_errand {
	struct op_errand *next;
};

struct op_worker;

/* The thread calls @run with @arg for each errand. */
op_must_check struct op_error *op_worker_start(void (*run)(void *arg, struct op_errand *errand),
					       void *arg, struct op_worker **ret);
/* Waits for the errand under way, and forgets the others. Accepts NULL. */
void op_worker_stop(struct op_worker *worker);

/* Borrows @errand until op_worker_collect() returns it. */
void op_worker_submit(struct op_worker *worker, struct op_errand *errand);
/* The oldest finished errand, or NULL. With @wait, NULL only when none is left. */
struct op_errand *op_worker_collect(struct op_worker *worker, bool wait);

/* Readable while an errand waits to be collected. It is only for polling. */
int op_worker_fd(const struct op_worker *worker);
