// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/pipeline/scribe.h"

#include "libop/store/merge.h"
#include "libutil/worker.h"

struct notice {
	enum op_level level;
	char *message;
};

struct task {
	struct op_errand errand;
	char *name;
	struct op_packed_slice packed;
	struct op_late_names names;
	size_t size; /* in memory, while it waits */
	struct op_receipt receipt;
	OP_VEC(struct notice) notices;
};

struct op_scribe {
	const struct op_session *session;
	const struct op_notifier *notifier;
	struct op_worker *worker;
	OP_VEC(struct task *) tasks; /* that the worker has */
	size_t waiting_bytes, max_waiting;
	/* Of slices that never reached the worker. They share one, since a disk may hang for days.
	 */
	struct op_receipt refused;

	/* The worker's. */
	struct op_writer *writer;
	struct op_late_names names; /* that are not yet written */
	struct op_notifier keeper;  /* keeps the writer's notices with @current */
	struct task *current;
};

static void keep_notice(void *arg, enum op_level level, const char *message)
{
	const struct op_scribe *scribe = arg;

	/* Between tasks, only op_scribe_close() uses the writer. */
	if (!scribe->current) {
		op_notify(scribe->notifier, level, "%s", message);
		return;
	}

	char *copy = strdup(message);

	if (copy && !op_vec_push(&scribe->current->notices, (struct notice){ level, copy }))
		free(copy);
}

/* A later name may replace an earlier one, so they must be written in order. */
static struct op_error *amend(struct op_scribe *scribe, const struct op_late_names *names)
{
	op_vec_each(name, &names->list)
		OP_TRY_ALLOC(op_late_names_add(&scribe->names, *name));
	OP_TRY(op_writer_amend(scribe->writer, &scribe->names));
	op_late_names_free(&scribe->names);
	return NULL;
}

static struct op_error *end_profile(struct op_scribe *scribe, const struct task *task)
{
	op_writer_release(scribe->writer);
	if (task->receipt.kind == OP_ORDER_SAVE)
		OP_TRY(op_session_save(scribe->session, task->name));
	else if (task->receipt.kind == OP_ORDER_RESET)
		OP_TRY(op_session_reset(scribe->session));
	else
		OP_TRY(op_session_rotate(scribe->session));
	op_late_names_free(&scribe->names);
	return NULL;
}

static struct op_error *carry_out(struct op_scribe *scribe, const struct task *task)
{
	switch (task->receipt.kind) {
	case OP_ORDER_APPEND:
		return op_writer_append_packed(scribe->writer, &task->packed);
	case OP_ORDER_AMEND:
		return amend(scribe, &task->names);
	case OP_ORDER_SYNC:
		return op_writer_sync(scribe->writer);
	default:
		return end_profile(scribe, task);
	}
}

static void run_task(void *arg, struct op_errand *errand)
{
	struct op_scribe *scribe = arg;
	struct task *task = scribe->current = (struct task *)errand;

	task->receipt.err = carry_out(scribe, task);
	op_packed_slice_free(&task->packed);
	scribe->current = NULL;
}

struct op_error *op_scribe_open(const struct op_session *session, struct op_retention retention,
				size_t max_waiting, const struct op_notifier *notifier,
				struct op_scribe **ret)
{
	op_cleanup(op_scribe_closep) struct op_scribe *scribe = malloc(sizeof(*scribe));

	OP_TRY_ALLOC(scribe);
	*scribe = (struct op_scribe){ .session = session,
				      .notifier = notifier,
				      .max_waiting = max_waiting,
				      .keeper = { keep_notice, scribe } };
	OP_TRY(op_writer_open(session, retention, &scribe->keeper, &scribe->writer));
	OP_TRY(op_worker_start(run_task, scribe, &scribe->worker));
	*ret = op_steal(scribe);
	return NULL;
}

void op_scribe_close(struct op_scribe *scribe)
{
	if (!scribe)
		return;
	for (struct op_receipt receipt;
	     scribe->worker && op_scribe_collect(scribe, true, &receipt);) {
		op_warn(scribe->notifier, receipt.err);
		op_slice_free(receipt.sums);
	}
	op_worker_stop(scribe->worker);
	op_writer_close(scribe->writer);
	op_late_names_free(&scribe->names);
	op_vec_free(&scribe->tasks);
	free(scribe);
}

static void free_task(struct task *task)
{
	op_packed_slice_free(&task->packed);
	op_late_names_free(&task->names);
	free(task->name);
	op_slice_free(task->receipt.sums);
	op_vec_each(notice, &task->notices)
		free(notice->message);
	op_vec_free(&task->notices);
	free(task);
}
OP_DEFINE_CLEANUP(struct task, free_task)

static struct op_error *add_sums(struct op_receipt *receipt, const struct op_slice *slice)
{
	if (!receipt->sums)
		OP_TRY_ALLOC(receipt->sums = op_slice_new());
	return op_slice_merge_sums(receipt->sums, slice);
}

static struct op_error *pack(const struct op_scribe *scribe, const struct op_slice *slice,
			     struct task *task)
{
	if (scribe->waiting_bytes > scribe->max_waiting)
		return op_error_new(OP_ERR_LIMIT,
				    "the disk of %s is so slow that %zu MiB of samples wait for it",
				    scribe->session->path, scribe->waiting_bytes >> 20);
	OP_TRY(op_slice_pack(slice, &task->packed));
	task->size = op_packed_slice_size(&task->packed) + sizeof(*slice) +
		     slice->domains.count * sizeof(struct op_domain);
	return NULL;
}

/* Consumes @err. */
static struct op_error *refuse(struct op_scribe *scribe, const struct op_slice *slice,
			       struct op_error *err)
{
	op_autoerror struct op_error *cause = err;

	OP_TRY(add_sums(&scribe->refused, slice));
	op_error_free(scribe->refused.err);
	scribe->refused.err = op_steal(cause);
	return NULL;
}

struct op_error *op_scribe_order(struct op_scribe *scribe, struct op_order order)
{
	op_cleanup(free_taskp) struct task *task = calloc(1, sizeof(*task));

	OP_TRY_ALLOC(task);
	task->receipt.kind = order.kind;
	if (order.kind == OP_ORDER_APPEND) {
		struct op_error *err = pack(scribe, order.slice, task);

		if (err)
			return refuse(scribe, order.slice, err);
		OP_TRY(add_sums(&task->receipt, order.slice));
	} else if (order.kind == OP_ORDER_AMEND) {
		task->names = *order.names;
		*order.names = (struct op_late_names){ 0 };
		task->size = task->names.list.count * sizeof(struct op_late_name);
	} else if (order.kind == OP_ORDER_SAVE) {
		OP_TRY_ALLOC(task->name = strdup(order.name));
	}
	OP_TRY_ALLOC(op_vec_push(&scribe->tasks, task));
	scribe->waiting_bytes += task->size;
	op_worker_submit(scribe->worker, &op_steal(task)->errand);
	return NULL;
}

bool op_scribe_collect(struct op_scribe *scribe, bool wait, struct op_receipt *ret)
{
	if (scribe->refused.err) {
		*ret = scribe->refused;
		scribe->refused = (struct op_receipt){ .kind = OP_ORDER_APPEND };
		return true;
	}

	op_cleanup(free_taskp) struct task *task =
		(struct task *)op_worker_collect(scribe->worker, wait);

	if (!task)
		return false;
	for (size_t i = scribe->tasks.count; i--;)
		if (scribe->tasks.items[i] == task)
			op_vec_swap_remove(&scribe->tasks, i);
	scribe->waiting_bytes -= task->size;
	op_vec_each(notice, &task->notices)
		op_notify(scribe->notifier, notice->level, "%s", notice->message);
	*ret = task->receipt;
	task->receipt.sums = NULL;
	return true;
}

int op_scribe_fd(const struct op_scribe *scribe)
{
	return op_worker_fd(scribe->worker);
}

struct op_error *op_scribe_add_waiting(const struct op_scribe *scribe, struct op_slice *sums)
{
	op_vec_each(task, &scribe->tasks)
		if ((*task)->receipt.sums)
			OP_TRY(op_slice_merge_sums(sums, (*task)->receipt.sums));
	return scribe->refused.sums ? op_slice_merge_sums(sums, scribe->refused.sums) : NULL;
}
