// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/kernel/symbol_worker.h"

#include "libutil/thread.h"

struct op_symbol_worker {
	struct op_vmm *vmm; /* the thread's own */
	pthread_t thread;
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	struct op_kernel_search *waiting, *finished;
	size_t outstanding;
	bool closing;
};

static struct op_kernel_search *pop(struct op_kernel_search **list)
{
	struct op_kernel_search *search = *list;

	if (search)
		*list = search->next;
	return search;
}

static void append(struct op_kernel_search **list, struct op_kernel_search *search)
{
	while (*list)
		list = &(*list)->next;
	search->next = NULL;
	*list = search;
}

static void *work(void *arg)
{
	struct op_symbol_worker *worker = arg;

	pthread_mutex_lock(&worker->mutex);
	while (!worker->closing) {
		struct op_kernel_search *search = pop(&worker->waiting);

		if (!search) {
			pthread_cond_wait(&worker->changed, &worker->mutex);
			continue;
		}
		pthread_mutex_unlock(&worker->mutex);
		search->guest.vmm = worker->vmm;
		op_kernel_search_run(search);
		pthread_mutex_lock(&worker->mutex);
		append(&worker->finished, search);
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->mutex);
	return NULL;
}

struct op_error *op_symbol_worker_open(const struct op_vmm_ops *ops, struct op_symbol_worker **ret)
{
	op_cleanup(op_vmm_closep) struct op_vmm *vmm = NULL;
	op_autofree struct op_symbol_worker *worker = malloc(sizeof(*worker));

	OP_TRY_ALLOC(worker);
	OP_TRY(ops->connect(&vmm));
	*worker = (struct op_symbol_worker){
		.vmm = vmm,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};

	int errnum = op_thread_start(work, worker, &worker->thread);

	if (errnum)
		return op_error_from_errno(errnum,
					   "cannot start the thread that finds guests' symbols");
	vmm = NULL;
	*ret = op_steal(worker);
	return NULL;
}

void op_symbol_worker_close(struct op_symbol_worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->mutex);
	worker->closing = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->mutex);
	pthread_join(worker->thread, NULL);
	op_vmm_close(worker->vmm);
	free(worker);
}

void op_symbol_worker_submit(struct op_symbol_worker *worker, struct op_kernel_search *search)
{
	pthread_mutex_lock(&worker->mutex);
	append(&worker->waiting, search);
	worker->outstanding++;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->mutex);
}

struct op_kernel_search *op_symbol_worker_collect(struct op_symbol_worker *worker, bool wait)
{
	pthread_mutex_lock(&worker->mutex);
	while (wait && worker->outstanding && !worker->finished)
		pthread_cond_wait(&worker->changed, &worker->mutex);

	struct op_kernel_search *search = pop(&worker->finished);

	worker->outstanding -= search != NULL;
	pthread_mutex_unlock(&worker->mutex);
	return search;
}
