// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/sample.h"

#include "daemon/attribute/domains.h"
#include "daemon/attribute/filter.h"
#include "daemon/attribute/owner.h"
#include "daemon/attribute/quota.h"
#include "daemon/attribute/store.h"
#include "daemon/machine/loader.h"

#define MAX_EXEC_SAMPLES 1024

static bool count_outcome(struct op_attributor *attributor, const struct op_placing *sample,
			  enum op_outcome outcome)
{
	return op_domain_count(&attributor->output, sample->machine, sample->raw->source, outcome,
			       sample->raw->count);
}

static bool is_idle(const struct op_placing *sample)
{
	struct op_machine *machine = sample->machine;

	/* A guest's idle loop takes the host's CPU like any other code. */
	if (machine->is_guest || sample->raw->in_kvm_guest)
		return false;
	for (size_t i = 0; sample->mode == OP_MODE_KERNEL && i < sample->nr_runners; i++)
		if (!sample->runners[i].process)
			return op_idle_is_waiting(&machine->idle, machine->kernel,
						  &sample->raw->chains[0], sample->nr_runners == 1);
	return false;
}

/* Tells whether @sample now waits for the names of its kernel. */
static bool hold_for_kernel(const struct op_placing *sample)
{
	const struct op_raw_sample *raw = sample->raw;

	return sample->machine->awaits_kernel &&
	       raw->chains[raw->nr_chains - 1].mode == OP_MODE_KERNEL &&
	       !(raw->flags & OP_SAMPLE_STALE) &&
	       op_backlog_add(&sample->machine->kernel_backlog, raw, sample->taken_ns);
}

/* During an exec, the user registers are those of the program before. */
static void drop_user_chains(struct op_raw_sample *sample)
{
	while (sample->nr_chains > 1 && sample->chains[sample->nr_chains - 1].mode == OP_MODE_USER)
		sample->nr_chains--;
}

/* An exec is reported before its program is. Tells whether @sample now waits for that. */
static bool hold_for_program(const struct op_placing *sample)
{
	const struct op_process *process = sample->nr_runners ? sample->runners->process : NULL;
	struct op_backlog *backlog = &sample->machine->exec_backlog;

	if (!process || !process->awaits_program || !process->is_loading ||
	    sample->raw->pid != process->pid || sample->raw->chains[0].mode == OP_MODE_USER ||
	    backlog->samples.count == MAX_EXEC_SAMPLES)
		return false;

	struct op_raw_sample held = *sample->raw;

	drop_user_chains(&held);
	return op_backlog_add(backlog, &held, sample->taken_ns);
}

/* A loader that was run as a program works for the one that it is about to map. */
static bool hold_for_loader(const struct op_placing *sample, bool *ret)
{
	struct op_process *process = sample->nr_runners ? sample->runners->process : NULL;
	struct op_backlog *backlog = &sample->machine->exec_backlog;

	*ret = false;
	if (!process || sample->raw->pid != process->pid || process->ended_ns ||
	    backlog->samples.count == MAX_EXEC_SAMPLES)
		return true;
	if (!op_loader_is_starting(sample->machine, process, ret))
		return false;
	if (!*ret)
		return true;

	struct op_raw_sample held = *sample->raw;

	if (process->is_loading)
		drop_user_chains(&held);
	else if (held.user_state && held.user_state->mask)
		held.flags |= OP_SAMPLE_TRUNCATED; /* the copy of its stack is not kept */
	*ret = op_backlog_add(backlog, &held, sample->taken_ns);
	return true;
}

static bool store(struct op_attributor *attributor, const struct op_placing *sample,
		  const struct op_runner *application)
{
	struct op_extent before;

	if (!sample->machine->is_guest)
		return op_store_sample(attributor, sample, application);
	if (op_quota_is_spent(sample->machine))
		return op_quota_warn(attributor->output.slice, sample->machine) &&
		       op_store_sample(attributor, sample, application);
	return op_quota_begin(attributor, &before) &&
	       op_store_sample(attributor, sample, application) &&
	       op_quota_end(attributor, sample->machine, before);
}

/* @sample has its raw record, its machine and its first two times. */
static bool place(struct op_attributor *attributor, struct op_placing *sample, bool may_wait)
{
	const struct op_chain *innermost = sample->raw->chains;
	const struct op_runner *application;
	bool is_wanted, is_held = false;

	if (sample->machine->is_guest)
		op_quota_check_room(sample->machine, attributor->output.slice);
	sample->earliest_ns = sample->time_ns;
	sample->is_opaque =
		op_machine_is_opaque(sample->machine) || op_quota_is_spent(sample->machine);
	sample->mode = op_machine_is_hypervisor_address(sample->machine, innermost->addresses[0])
			       ? OP_MODE_XEN
			       : innermost->mode;
	if (!op_find_runners(attributor, sample))
		return false;
	if (may_wait && (hold_for_kernel(sample) || hold_for_program(sample)))
		return true;
	if (may_wait && !hold_for_loader(sample, &is_held))
		return false;
	if (is_held)
		return true;
	if (is_idle(sample))
		return count_outcome(attributor, sample, OP_DISCARDED_IDLE);
	if (!op_find_application(attributor, sample, &application) ||
	    !op_filter_keeps(attributor, sample, application, &is_wanted))
		return false;
	if (!is_wanted)
		return count_outcome(attributor, sample, OP_DISCARDED_FILTER);
	return store(attributor, sample, application) &&
	       count_outcome(attributor, sample, OP_STORED);
}

bool op_attribute_sample(struct op_attributor *attributor, struct op_machine *machine,
			 const struct op_raw_sample *sample, uint64_t time_ns)
{
	struct op_placing placing = {
		.raw = sample, .machine = machine, .taken_ns = time_ns, .time_ns = time_ns
	};

	if (!sample->nr_chains || !sample->chains[0].depth)
		return count_outcome(attributor, &placing, OP_LOST_MALFORMED);
	return place(attributor, &placing, true);
}

/* Places the samples of @pid, or all if that is OP_NONE. */
static bool release(struct op_attributor *attributor, struct op_machine *machine,
		    struct op_backlog *backlog, uint32_t pid)
{
	size_t kept = 0;
	bool ok = true;

	op_vec_each(waiting, &backlog->samples) {
		struct op_placing placing = { .raw = &waiting->raw,
					      .machine = machine,
					      .taken_ns = waiting->time_ns,
					      .time_ns = attributor->latest_ns };

		if (pid != OP_NONE && waiting->raw.pid != pid)
			backlog->samples.items[kept++] = *waiting;
		else
			ok = ok && place(attributor, &placing, false);
	}
	backlog->samples.count = kept;
	if (!kept)
		op_backlog_free(backlog);
	return ok;
}

bool op_release_kernel_backlog(struct op_attributor *attributor, struct op_machine *machine)
{
	return release(attributor, machine, &machine->kernel_backlog, OP_NONE);
}

bool op_release_exec_backlog(struct op_attributor *attributor, struct op_machine *machine,
			     uint32_t pid)
{
	return release(attributor, machine, &machine->exec_backlog, pid);
}
