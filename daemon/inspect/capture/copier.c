// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/copier.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "daemon/inspect/capture/budget.h"
#include "daemon/inspect/capture/handle.h"
#include "libutil/file.h"
#include "libutil/thread.h"
#include "libutil/timed_call.h"
#include "libutil/vec.h"

struct copy {
	struct op_copy_order order; /* owns its name and handle */
	struct op_error *err;
};

struct op_copier {
	const struct op_session *session;
	const struct op_notifier *notifier;
	struct op_copy_budget budget; /* the caller's thread's */
	pthread_t thread;
	bool joinable;

	pthread_mutex_t lock; /* guards the rest */
	OP_VEC(struct copy) copies;
	size_t done; /* the copies before this one */
	bool working;
};

struct fetch {
	int handle, to;
	uint64_t left;
};

static void run_fetch(void *job)
{
	struct fetch *fetch = job;
	op_autoclose int from = op_handle_open(fetch->handle);

	for (ssize_t sent;
	     fetch->left && (sent = sendfile(fetch->to, from, NULL, fetch->left)) > 0;)
		fetch->left -= sent;
}

static void discard_fetch(void *job)
{
	struct fetch *fetch = job;

	op_closep(&fetch->handle);
	op_closep(&fetch->to);
	free(fetch);
}

/* A server may stall for ever, so its file goes into a nameless one first, by a timed call. */
static int fetch_from_server(struct op_copier *copier, const struct op_copy_order *order)
{
	static const struct op_timed_call call = { run_fetch, discard_fetch, 20 * OP_NS_PER_S };
	struct fetch *fetch = malloc(sizeof(*fetch));

	if (!fetch)
		return -1;
	fetch->handle = op_handle_copy(order->handle);
	fetch->to = openat(copier->session->dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (fetch->to < 0)
		fetch->to = memfd_create("binary", MFD_CLOEXEC);
	fetch->left = order->identity.size;
	if (!op_timed_call_run(&call, fetch, &order->share->copy_backoff)) {
		errno = ETIMEDOUT;
		return -1;
	}

	int fd = fetch->left ? -1 : op_steal_fd(&fetch->to);

	discard_fetch(fetch);
	errno = EIO;
	return fd;
}

/* A file that was overwritten in place must not be kept under its old identity. */
static struct op_error *check_unchanged(int fd, const struct op_copy_order *order)
{
	struct op_identity now;

	OP_TRY(op_identity_of_file(fd, order->name, &now));
	/* A fetched file has a time of its own. */
	if (!order->is_local)
		now.mtime_ns = order->identity.mtime_ns;
	if (strcmp(op_binary_name(&now).text, op_binary_name(&order->identity).text) != 0)
		return op_error_new(OP_ERR_NOT_FOUND, "it has been overwritten");
	return NULL;
}

static struct op_error *make_copy(struct op_copier *copier, const struct op_copy_order *order)
{
	op_autoclose int fd =
		order->is_local ? op_handle_open(order->handle) : fetch_from_server(copier, order);

	if (fd < 0)
		return op_error_from_errno(errno, "cannot read it");
	/* A fetched file has only its build-id and fingerprint to be known by. */
	if (!order->is_ours && (order->is_local || order->identity.build_id.size))
		OP_TRY(check_unchanged(fd, order));
	return op_binaries_add(copier->session, &order->identity, fd);
}

static void *work(void *arg)
{
	struct op_copier *copier = arg;

	pthread_mutex_lock(&copier->lock);
	while (copier->done < copier->copies.count) {
		struct op_copy_order order = copier->copies.items[copier->done].order;

		pthread_mutex_unlock(&copier->lock);

		struct op_error *err = make_copy(copier, &order);

		close(order.handle);
		pthread_mutex_lock(&copier->lock);
		copier->copies.items[copier->done++].err = err;
	}
	copier->working = false;
	pthread_mutex_unlock(&copier->lock);
	return NULL;
}

static void join(struct op_copier *copier)
{
	if (copier->joinable)
		pthread_join(copier->thread, NULL);
	copier->joinable = false;
}

static struct op_error *check_limits(struct op_copier *copier, const struct op_copy_order *order)
{
	struct op_copy_budget *budget = &copier->budget;
	const uint64_t size = order->identity.size;

	if (size > OP_MAX_COPY_SIZE)
		return op_error_new(OP_ERR_LIMIT,
				    "it is larger than the limit of %" PRIu64
				    " MiB; keep the file, and give its folder to --image-path",
				    OP_MAX_COPY_SIZE >> 20);
	if (!budget->is_counted) {
		for (size_t i = copier->done; i < copier->copies.count; i++)
			op_copy_budget_expect(budget, &copier->copies.items[i].order.identity);
		op_copy_budget_count(budget, copier->session);
	}
	/* If the user holds none and it would not fit anyway, no share is to blame. */
	if (size > op_copy_budget_room(budget, order->share) &&
	    (order->share->used[OP_POOL_COPIES] || budget->used + size <= budget->size))
		return op_error_new(OP_ERR_DENIED, "%s",
				    op_share_excess(order->share, OP_POOL_COPIES).text);
	if (budget->used + size > budget->size)
		return op_error_new(OP_ERR_LIMIT,
				    "the profile's binaries would exceed %" PRIu64
				    " KiB; raise --max-size, or give its folder to --image-path",
				    budget->size >> 10);
	return NULL;
}

static struct op_error *enqueue(struct op_copier *copier, const struct op_copy_order *order)
{
	struct op_binary_name name = op_binary_name(&order->identity);

	for (size_t i = copier->done; i < copier->copies.count; i++) {
		const struct op_identity *other = &copier->copies.items[i].order.identity;

		if (!strcmp(op_binary_name(other).text, name.text))
			return NULL;
	}

	bool exists = op_binaries_has(copier->session, &order->identity);

	if (!exists)
		OP_TRY(check_limits(copier, order));
	OP_TRY_ALLOC(op_copy_budget_claim(&copier->budget, &order->identity, order->share));
	if (exists)
		return NULL;
	copier->budget.used += order->identity.size;

	op_autofree char *label = strdup(order->name);
	struct copy copy = { .order = *order };

	OP_TRY_ALLOC(label && op_vec_reserve(&copier->copies, copier->copies.count + 1));
	copy.order.handle = op_handle_copy(order->handle);
	if (copy.order.handle < 0)
		return op_error_from_errno(errno, "cannot hold on to it");
	if (!copier->working) {
		join(copier);
		copier->joinable = copier->working =
			op_thread_start(work, copier, &copier->thread) == 0;
	}
	if (!copier->working) {
		close(copy.order.handle);
		return op_error_new(OP_ERR_SYSTEM, "cannot start a thread to copy it");
	}
	copy.order.name = op_steal(label);
	copier->copies.items[copier->copies.count++] = copy;
	return NULL;
}

struct op_error *op_copier_add(struct op_copier *copier, const struct op_copy_order *order)
{
	pthread_mutex_lock(&copier->lock);

	struct op_error *err = enqueue(copier, order);

	pthread_mutex_unlock(&copier->lock);
	return err;
}

bool op_copier_poll(struct op_copier *copier)
{
	copier->budget.is_counted = false;
	pthread_mutex_lock(&copier->lock);

	bool is_busy = copier->working;

	if (!is_busy) {
		op_vec_each(copy, &copier->copies) {
			if (copy->err)
				op_warn(copier->notifier,
					op_error_wrap(copy->err, OP_NO_COPY_NOTE "%s was kept",
						      copy->order.name));
			free((char *)copy->order.name);
		}
		copier->copies.count = copier->done = 0;
	}
	pthread_mutex_unlock(&copier->lock);
	return is_busy;
}

struct op_copier *op_copier_new(const struct op_session *session, uint64_t budget,
				const struct op_notifier *notifier)
{
	struct op_copier *copier = malloc(sizeof(*copier));

	if (copier)
		*copier = (struct op_copier){
			.session = session,
			.notifier = notifier,
			.budget.size = budget,
			.lock = PTHREAD_MUTEX_INITIALIZER,
		};
	return copier;
}

void op_copier_free(struct op_copier *copier)
{
	if (!copier)
		return;
	join(copier);
	op_copier_poll(copier);
	op_copy_budget_free(&copier->budget);
	op_vec_free(&copier->copies);
	free(copier);
}
