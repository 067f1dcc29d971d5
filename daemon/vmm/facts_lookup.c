// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/facts_lookup.h"

struct job {
	const struct op_vmm_ops *ops;
	op_facts_list list;
};

static void run(void *arg)
{
	struct job *job = arg;

	op_error_free(job->ops->read_facts(&job->list));
}

static void discard(void *arg)
{
	struct job *job = arg;

	op_facts_list_free(&job->list);
	free(job);
}

struct op_pending_call *op_facts_lookup_begin(const struct op_vmm_ops *ops, op_facts_list *list)
{
	static const struct op_timed_call call = { .run = run, .discard = discard };
	struct job *job = malloc(sizeof(*job));

	if (!job) {
		op_facts_list_free(list);
		return NULL;
	}
	*job = (struct job){ ops, *list };
	*list = (op_facts_list){ 0 };
	return op_timed_call_begin(&call, job);
}

bool op_facts_lookup_finish(struct op_pending_call *lookup, uint64_t wait_ns, op_facts_list *ret)
{
	op_autofree struct job *job = op_timed_call_finish(lookup, wait_ns);

	if (job)
		*ret = job->list;
	return job;
}
