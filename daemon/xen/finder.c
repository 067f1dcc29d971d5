// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/xen/finder.h"

#include "daemon/xen/shim.h"
#include "libutil/thread.h"

struct op_finder {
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
	struct op_finder *finder = arg;

	pthread_mutex_lock(&finder->mutex);
	while (!finder->closing) {
		struct op_kernel_search *search = pop(&finder->waiting);

		if (!search) {
			pthread_cond_wait(&finder->changed, &finder->mutex);
			continue;
		}
		pthread_mutex_unlock(&finder->mutex);
		search->guest.hypervisor = finder->hypervisor;
		op_kernel_search_run(search);
		pthread_mutex_lock(&finder->mutex);
		append(&finder->finished, search);
		pthread_cond_broadcast(&finder->changed);
	}
	pthread_mutex_unlock(&finder->mutex);
	return NULL;
}

struct op_error *op_finder_open(struct op_finder **ret)
{
	op_cleanup(op_hypervisor_closep) struct op_hypervisor *hypervisor = NULL;
	op_autofree struct op_finder *finder = malloc(sizeof(*finder));

	OP_TRY_ALLOC(finder);
	OP_TRY(op_hypervisor_open(&hypervisor));
	*finder = (struct op_finder){
		.hypervisor = hypervisor,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};

	int errnum = op_thread_start(work, finder, &finder->thread);

	if (errnum)
		return op_error_from_errno(errnum,
					   "cannot start the thread that finds guests' symbols");
	hypervisor = NULL;
	*ret = op_steal(finder);
	return NULL;
}

void op_finder_close(struct op_finder *finder)
{
	if (!finder)
		return;
	pthread_mutex_lock(&finder->mutex);
	finder->closing = true;
	pthread_cond_broadcast(&finder->changed);
	pthread_mutex_unlock(&finder->mutex);
	pthread_join(finder->thread, NULL);
	op_hypervisor_close(finder->hypervisor);
	free(finder);
}

void op_finder_submit(struct op_finder *finder, struct op_kernel_search *search)
{
	pthread_mutex_lock(&finder->mutex);
	append(&finder->waiting, search);
	finder->outstanding++;
	pthread_cond_broadcast(&finder->changed);
	pthread_mutex_unlock(&finder->mutex);
}

struct op_kernel_search *op_finder_collect(struct op_finder *finder, bool wait)
{
	pthread_mutex_lock(&finder->mutex);
	while (wait && finder->outstanding && !finder->finished)
		pthread_cond_wait(&finder->changed, &finder->mutex);

	struct op_kernel_search *search = pop(&finder->finished);

	finder->outstanding -= search != NULL;
	pthread_mutex_unlock(&finder->mutex);
	return search;
}
