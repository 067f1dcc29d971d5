// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/owner.h"

#include "daemon/attribute/user_frames.h"
#include "daemon/machine/loader.h"
#include "libutil/clock.h"

#define RESCAN_INTERVAL_NS OP_NS_PER_S

/* Code can appear without a record, by mremap() for one. */
static bool needs_scan(const struct op_process *process, const struct op_placing *sample)
{
	return sample->mode == OP_MODE_USER && !sample->raw->in_kvm_guest && !process->ended_ns &&
	       sample->time_ns >= process->scanned_ns + RESCAN_INTERVAL_NS &&
	       !op_space_find(process->space, sample->raw->chains[0].addresses[0]);
}

static bool find_named_runner(const struct op_placing *sample, op_runners *runners)
{
	const struct op_raw_sample *raw = sample->raw;
	struct op_process *process = NULL;

	if (raw->pid) {
		process = op_machine_process(sample->machine, raw->pid, sample->time_ns);
		if (process && needs_scan(process, sample))
			process =
				op_machine_read_process(sample->machine, raw->pid, sample->time_ns);
		if (!process)
			return false;
		if (sample->mode == OP_MODE_USER)
			process->is_loading = false;
	}
	return op_vec_push(runners, (struct op_runner){ process, .tid = raw->tid });
}

/* A user address rules out the tasks that have no code there. */
static void narrow_runners(op_runners *runners, uint64_t address)
{
	size_t kept = 0;

	op_vec_each(runner, runners)
		if (runner->process && op_space_find(runner->process->space, address))
			runners->items[kept++] = *runner;
	runners->count = kept;
}

bool op_find_runners(struct op_attributor *attributor, struct op_placing *sample)
{
	const struct op_raw_sample *raw = sample->raw;
	struct op_inspector *inspector = sample->machine->inspector;
	op_runners *runners = &attributor->runners;

	runners->count = 0;
	if (sample->is_opaque || (raw->lacks_address && raw->pid == OP_NONE))
		return true;
	if (raw->pid == OP_NONE && op_is_traced(sample)) {
		sample->earliest_ns = raw->since_ns;
		if (op_machine_is_asked(sample->machine) &&
		    !inspector->ops->find_suspects(inspector, &sample->machine->tasks, raw,
						   sample->time_ns, runners))
			return false;
	} else if (op_machine_is_asked(sample->machine)) {
		if (raw->registers &&
		    !inspector->ops->find_runner(inspector, &sample->machine->tasks, raw, runners))
			return false;
	} else if (raw->pid != OP_NONE) {
		if (!find_named_runner(sample, runners))
			return false;
	} else if (raw->source != OP_SOURCE_PERF) { /* perf's is a task whose pid was released */
		sample->earliest_ns = raw->since_ns;
		if (!op_switches_runners(&sample->machine->switches, raw->cpu, raw->since_ns,
					 sample->time_ns, runners))
			return false;
		if (sample->mode == OP_MODE_USER)
			narrow_runners(runners, raw->chains[0].addresses[0]);
	}
	sample->runners = runners->items;
	sample->nr_runners = runners->count;
	return true;
}

bool op_find_application(struct op_attributor *attributor, const struct op_placing *sample,
			 const struct op_runner **ret)
{
	*ret = NULL;
	for (size_t i = 0; i < sample->nr_runners; i++) {
		struct op_process *process = sample->runners[i].process;

		if (!process || !process->program)
			return true;
		if (!op_loader_find_program(sample->machine, process))
			return false;
		if (i && !op_user_same_image(attributor, sample->runners->process->program,
					     process->program))
			return true;
	}
	*ret = sample->nr_runners ? sample->runners : NULL;
	return true;
}
