// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/attribute.h"

#include "daemon/attribute/domains.h"
#include "daemon/attribute/quota.h"
#include "daemon/attribute/sample.h"
#include "daemon/machine/loader.h"
#include "libop/store/tally.h"

static bool put_sample(struct op_attributor *attributor, const struct op_raw_sample *sample,
		       uint64_t time_ns)
{
	struct op_machine *known = op_machines_find(attributor->machines, sample->domain);
	struct op_machine *machine = known ?: op_machines_own(attributor->machines);
	const struct op_output *output = &attributor->output;

	if (!op_domain_count(output, machine, sample->source, OP_TAKEN, sample->count))
		return false;
	if (!known)
		return op_domain_count(output, machine, sample->source, OP_DISCARDED_FOREIGN,
				       sample->count);
	return op_attribute_sample(attributor, machine, sample, time_ns);
}

static bool put_tally(struct op_attributor *attributor, const struct op_raw_tally *tally)
{
	struct op_machine *machine = op_machines_find(attributor->machines, tally->domain)
					     ?: op_machines_own(attributor->machines);
	const struct op_output *output = &attributor->output;
	bool is_of_samples =
		op_outcome_is_loss(tally->outcome) || op_outcome_is_discard(tally->outcome);

	return op_domain_count(output, machine, tally->source, tally->outcome, tally->count) &&
	       (!is_of_samples ||
		op_domain_count(output, machine, tally->source, OP_TAKEN, tally->count));
}

static bool release_all(struct op_attributor *attributor, struct op_machine *machine)
{
	return op_release_kernel_backlog(attributor, machine) &&
	       op_release_exec_backlog(attributor, machine, OP_NONE);
}

static bool put_domain(struct op_attributor *attributor, const struct op_domain *domain)
{
	struct op_machine *machine = op_machines_admit(attributor->machines, domain);

	/* Waiting samples must end in the entry that has counted them as taken. */
	return machine &&
	       (!op_machine_is_renamed(machine, domain) || release_all(attributor, machine)) &&
	       op_domain_announce(&attributor->output, machine, domain);
}

static bool put_account(struct op_attributor *attributor, const struct op_raw_account *account)
{
	struct op_machine *machine = op_machines_find(attributor->machines, account->domain);

	return !machine || op_domain_add_account(&attributor->output, machine, account);
}

/* Before the machine's inspector goes, with the names that it has found. */
static bool take_last_names(struct op_attributor *attributor, struct op_machine *machine)
{
	return op_inflight_land(attributor->inflight, &attributor->output) &&
	       !op_failed(op_machine_settle(machine, attributor->output.slice));
}

static bool put_domain_gone(struct op_attributor *attributor, uint32_t id)
{
	struct op_machine *machine = op_machines_find(attributor->machines, id);

	if (!machine)
		return true;

	bool ok = release_all(attributor, machine) && take_last_names(attributor, machine);

	op_machines_remove(attributor->machines, machine);
	return ok;
}

static bool put_kernel(struct op_attributor *attributor, const struct op_raw_kernel *news)
{
	struct op_machine *machine = op_machines_find(attributor->machines, news->domain);

	if (!machine || !machine->is_guest) {
		if (news->inspector)
			news->inspector->ops->close(news->inspector);
		return true;
	}

	bool ok = take_last_names(attributor, machine);

	op_machine_set_inspector(machine, news->inspector);
	op_machine_set_kernel(machine, news->kernel);
	machine->why_opaque = news->why_opaque;
	machine->awaits_kernel = !op_kernel_has_names(news->kernel);
	return ok && (machine->awaits_kernel || op_release_kernel_backlog(attributor, machine));
}

static bool put_map(struct op_attributor *attributor, struct op_machine *machine,
		    const struct op_record *record)
{
	if (!op_machine_apply(machine, record))
		return false;
	if (!machine->exec_backlog.samples.count)
		return true;

	struct op_process *process = op_tasks_find(&machine->tasks, record->map.pid);
	bool is_starting;

	if (!process || process->awaits_program)
		return true;
	return op_loader_is_starting(machine, process, &is_starting) &&
	       (is_starting || op_release_exec_backlog(attributor, machine, process->pid));
}

static bool dispatch(struct op_attributor *attributor, const struct op_record *record)
{
	struct op_machine *own = op_machines_own(attributor->machines);

	switch (record->type) {
	case OP_RECORD_SAMPLE:
		return put_sample(attributor, &record->sample, record->time_ns);
	case OP_RECORD_TALLY:
		return put_tally(attributor, &record->tally);
	case OP_RECORD_NOTE:
		return op_slice_note(attributor->output.slice, record->note.kind, record->note.text,
				     record->note.amount);
	case OP_RECORD_MAP:
		return put_map(attributor, own, record);
	case OP_RECORD_FORK:
	case OP_RECORD_EXEC:
	case OP_RECORD_EXIT:
		/* Whatever this pid maps next is not the program that its samples wait for. */
		return (record->task.pid == OP_NONE ||
			op_release_exec_backlog(attributor, own, record->task.pid)) &&
		       op_machine_apply(own, record);
	case OP_RECORD_COMM:
	case OP_RECORD_SWITCH:
	case OP_RECORD_RESCAN:
	case OP_RECORD_KERNEL_CODE:
	case OP_RECORD_CGROUP:
		return op_machine_apply(own, record);
	case OP_RECORD_DOMAIN:
		return put_domain(attributor, record->domain);
	case OP_RECORD_KERNEL_ACCOUNT:
		return put_account(attributor, &record->account);
	case OP_RECORD_DOMAIN_GONE:
		return put_domain_gone(attributor, record->gone_domain);
	case OP_RECORD_GUEST_KERNEL:
		return put_kernel(attributor, &record->kernel);
	case OP_RECORD_HYPERVISOR:
		op_machines_set_hypervisor(attributor->machines, &record->hypervisor);
		return true;
	}
	return true;
}

/* After such a record, a source may free the symbols that samples in flight refer to. */
static bool may_retire_symbols(enum op_record_type type)
{
	return type == OP_RECORD_DOMAIN || type == OP_RECORD_DOMAIN_GONE ||
	       type == OP_RECORD_GUEST_KERNEL || type == OP_RECORD_HYPERVISOR;
}

static struct op_error *put(void *arg, const struct op_record *record)
{
	struct op_attributor *attributor = arg;

	attributor->latest_ns = OP_MAX(attributor->latest_ns, record->time_ns);
	OP_TRY_ALLOC(dispatch(attributor, record));
	if (may_retire_symbols(record->type))
		OP_TRY_ALLOC(op_inflight_land(attributor->inflight, &attributor->output));
	return NULL;
}

struct op_sink op_attributor_sink(struct op_attributor *attributor)
{
	return (struct op_sink){ put, attributor };
}

void op_attributor_begin(struct op_attributor *attributor, struct op_slice *slice)
{
	attributor->output.slice = slice;
	attributor->output.epoch++;
	attributor->events.count = 0;
	op_inflight_forget(attributor->inflight);
	op_vec_each(machine, &attributor->machines->all) {
		op_backlog_free(&(*machine)->kernel_backlog);
		op_backlog_free(&(*machine)->exec_backlog);
		op_quota_earn(*machine, attributor->latest_ns);
		op_machine_sweep(*machine, attributor->latest_ns);
	}
}

void op_attributor_set_clock(struct op_attributor *attributor, uint64_t offset_ns)
{
	attributor->clock_offset_ns = offset_ns;
}

struct op_error *op_attributor_settle(struct op_attributor *attributor)
{
	op_vec_each(machine, &attributor->machines->all)
		OP_TRY_ALLOC(release_all(attributor, *machine));
	OP_TRY_ALLOC(op_inflight_land(attributor->inflight, &attributor->output));
	return NULL;
}

static bool discount(const struct op_machine *machine, const struct op_backlog *backlog,
		     struct op_slice *sums)
{
	if (!backlog->samples.count)
		return true;

	uint32_t position = op_slice_domain(sums, &machine->domain);

	if (position == OP_NONE)
		return false;
	op_vec_each(waiting, &backlog->samples)
		sums->domains.items[position].tally[waiting->raw.source].of[OP_TAKEN] -=
			waiting->raw.count;
	return true;
}

struct op_error *op_attributor_discount_waiting(const struct op_attributor *attributor,
						struct op_slice *sums)
{
	op_vec_each(machine, &attributor->machines->all)
		OP_TRY_ALLOC(discount(*machine, &(*machine)->kernel_backlog, sums) &&
			     discount(*machine, &(*machine)->exec_backlog, sums));
	return NULL;
}

struct op_attributor *op_attributor_new(const struct op_settings *settings,
					struct op_machines *machines)
{
	op_autofree struct op_attributor *attributor = calloc(1, sizeof(*attributor));

	if (!attributor)
		return NULL;
	attributor->settings = settings;
	attributor->machines = machines;
	attributor->inflight = op_inflight_new();
	return attributor->inflight ? op_steal(attributor) : NULL;
}

void op_attributor_free(struct op_attributor *attributor)
{
	if (!attributor)
		return;
	op_vec_free(&attributor->events);
	op_vec_free(&attributor->runners);
	op_inflight_free(attributor->inflight);
	free(attributor);
}
