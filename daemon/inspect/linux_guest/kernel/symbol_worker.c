// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/kernel/symbol_worker.h"

struct op_symbol_worker {
	struct op_vmm *vmm; /* the thread's own */
	struct op_worker *thread;
};

static void run_search(void *vmm, struct op_errand *errand)
{
	struct op_kernel_search *search = (struct op_kernel_search *)errand;

	search->guest.vmm = vmm;
	op_kernel_search_run(search);
}

void op_symbol_worker_close(struct op_symbol_worker *worker)
{
	if (!worker)
		return;
	op_worker_stop(worker->thread);
	op_vmm_closep(&worker->vmm);
	free(worker);
}
OP_DEFINE_CLEANUP(struct op_symbol_worker, op_symbol_worker_close)

struct op_error *op_symbol_worker_open(const struct op_vmm_ops *ops, struct op_symbol_worker **ret)
{
	op_cleanup(op_symbol_worker_closep) struct op_symbol_worker *worker =
		calloc(1, sizeof(*worker));

	OP_TRY_ALLOC(worker);
	OP_TRY(ops->connect(&worker->vmm));

	struct op_error *err = op_worker_start(run_search, worker->vmm, &worker->thread);

	if (err)
		return op_error_wrap(err, "cannot look for guests' symbols");
	*ret = op_steal(worker);
	return NULL;
}

void op_symbol_worker_submit(struct op_symbol_worker *worker, struct op_kernel_search *search)
{
	op_worker_submit(worker->thread, &search->errand);
}

struct op_kernel_search *op_symbol_worker_collect(struct op_symbol_worker *worker, bool wait)
{
	return (struct op_kernel_search *)op_worker_collect(worker->thread, wait);
}
