// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/symbol_worker.h"

#include "daemon/vmm/xen/shim.h"
#include "libutil/thread.h"

struct op_symbol_worker {
	struct op_hypervisor *hypervisor; /* the thread's own */
	pthread_t thread;
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	struct op_kernel_search *waiting, *finished;
	size_t outstanding;
	bool closing;
};

void op_kernel_search_clear(struct op_kernel_search *search)
{
	op_kernel_free(op_steal(search->kernel));
	op_error_free(op_steal(search->error));
	op_error_free(op_steal(search->image_error));
	search->image_unreadable = false;
}

static struct op_error *find_in_memory(const struct op_guest_ref *guest,
				       struct op_guest_entry entry, struct op_kernel **ret)
{
	struct op_vcpu_reading first = { .vcpu = 0 };

	if (entry.address)
		op_vcpus_read(guest, &first, 1);
	if (!first.found)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "it has no 64-bit system-call entry, so it is still booting, "
				    "or 32-bit, or not Linux");

	struct op_guest_space space = op_guest_space(guest, &first.registers);

	return op_guest_find_kernel(&space, entry, ret);
}

void op_kernel_search_run(struct op_kernel_search *search)
{
	op_cleanup(op_kernel_freep) struct op_kernel *image = NULL;
	struct op_guest_entry entry = op_guest_entry(&search->guest);

	search->entry = entry.address;
	if (search->known_entry && entry.address == search->known_entry)
		return;
	if (search->guest.type == OP_DOMAIN_PVH && op_is_shim_address(entry.address)) {
		search->error =
			op_error_new(OP_ERR_UNSUPPORTED,
				     "it runs under the PV shim, which hides where its kernel "
				     "is; boot it as a PVH or plain PV guest for names");
		return;
	}
	if (search->image && (entry.address || !search->image_tried)) {
		search->image_tried = true;
		search->image_error = op_kernel_read_file(search->image, &image);
		search->image_unreadable = search->image_error;
	}
	search->error = find_in_memory(&search->guest, entry, &search->kernel);
	if (!image || !entry.address)
		return;

	search->image_error = op_guest_place_kernel(entry, search->kernel, image);
	if (search->image_error)
		return;
	op_kernel_search_clear(search);
	search->kernel = op_steal(image);
}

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
		search->guest.hypervisor = worker->hypervisor;
		op_kernel_search_run(search);
		pthread_mutex_lock(&worker->mutex);
		append(&worker->finished, search);
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->mutex);
	return NULL;
}

struct op_error *op_symbol_worker_open(struct op_symbol_worker **ret)
{
	op_cleanup(op_hypervisor_closep) struct op_hypervisor *hypervisor = NULL;
	op_autofree struct op_symbol_worker *worker = malloc(sizeof(*worker));

	OP_TRY_ALLOC(worker);
	OP_TRY(op_hypervisor_open(&hypervisor));
	*worker = (struct op_symbol_worker){
		.hypervisor = hypervisor,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};

	int errnum = op_thread_start(work, worker, &worker->thread);

	if (errnum)
		return op_error_from_errno(errnum,
					   "cannot start the thread that finds guests' symbols");
	hypervisor = NULL;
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
	op_hypervisor_close(worker->hypervisor);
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
