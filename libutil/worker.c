// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/worker.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "libutil/thread.h"

struct queue {
	struct op_errand *first, *last;
};

struct op_worker {
	void (*run)(void *arg, struct op_errand *errand);
	void *arg;
	pthread_t thread;
	int fd; /* an eventfd that counts the finished errands */

	pthread_mutex_t mutex; /* guards the rest */
	pthread_cond_t changed;
	struct queue unfinished, finished; /* the first unfinished one may be under way */
	bool is_stopping;
};

static void push(struct queue *queue, struct op_errand *errand)
{
	errand->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = errand;
	queue->last = errand;
}

static struct op_errand *pop(struct queue *queue)
{
	struct op_errand *errand = queue->first;

	if (errand)
		queue->first = errand->next;
	return errand;
}

static void *work(void *arg)
{
	struct op_worker *worker = arg;

	pthread_mutex_lock(&worker->mutex);
	while (!worker->is_stopping) {
		struct op_errand *errand = worker->unfinished.first;

		if (!errand) {
			pthread_cond_wait(&worker->changed, &worker->mutex);
			continue;
		}
		pthread_mutex_unlock(&worker->mutex);
		worker->run(worker->arg, errand);
		pthread_mutex_lock(&worker->mutex);
		worker->unfinished.first = errand->next;
		push(&worker->finished, errand);
		eventfd_write(worker->fd, 1);
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->mutex);
	return NULL;
}

struct op_error *op_worker_start(void (*run)(void *arg, struct op_errand *errand), void *arg,
				 struct op_worker **ret)
{
	op_autofree struct op_worker *worker = malloc(sizeof(*worker));

	OP_TRY_ALLOC(worker);
	*worker = (struct op_worker){
		.run = run,
		.arg = arg,
		.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};

	int errnum = worker->fd < 0 ? errno : op_thread_start(work, worker, &worker->thread);

	if (errnum) {
		op_closep(&worker->fd);
		return op_error_from_errno(errnum, "cannot start a thread");
	}
	*ret = op_steal(worker);
	return NULL;
}

void op_worker_stop(struct op_worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->mutex);
	worker->is_stopping = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->mutex);
	pthread_join(worker->thread, NULL);
	close(worker->fd);
	free(worker);
}

void op_worker_submit(struct op_worker *worker, struct op_errand *errand)
{
	pthread_mutex_lock(&worker->mutex);
	push(&worker->unfinished, errand);
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->mutex);
}

struct op_errand *op_worker_collect(struct op_worker *worker, bool wait)
{
	pthread_mutex_lock(&worker->mutex);
	while (wait && worker->unfinished.first && !worker->finished.first)
		pthread_cond_wait(&worker->changed, &worker->mutex);

	struct op_errand *errand = pop(&worker->finished);

	if (errand)
		eventfd_read(worker->fd, &(eventfd_t){ 0 });
	pthread_mutex_unlock(&worker->mutex);
	return errand;
}

int op_worker_fd(const struct op_worker *worker)
{
	return worker->fd;
}
