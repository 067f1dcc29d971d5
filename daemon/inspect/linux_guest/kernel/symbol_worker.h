// SPDX-License-Identifier: GPL-3.0-or-later
/* The thread that searches for guests' kernels, one after another, while sampling goes on. */
#pragma once

#include "daemon/inspect/linux_guest/kernel/search.h"

struct op_symbol_worker;

/* It makes a connection of its own to the VMM. */
op_must_check struct op_error *op_symbol_worker_open(const struct op_vmm_ops *ops,
						     struct op_symbol_worker **ret);
/* Waits for the search under way, and forgets the others. Accepts NULL. */
void op_symbol_worker_close(struct op_symbol_worker *worker);

/* Borrows @search until op_symbol_worker_collect() returns it. */
void op_symbol_worker_submit(struct op_symbol_worker *worker, struct op_kernel_search *search);
/* A finished search, or NULL. With @wait, NULL only when none is left. */
struct op_kernel_search *op_symbol_worker_collect(struct op_symbol_worker *worker, bool wait);
