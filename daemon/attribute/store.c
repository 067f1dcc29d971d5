// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/store.h"

#include <inttypes.h>

#include "daemon/attribute/quota.h"
#include "daemon/attribute/stack.h"
#include "daemon/attribute/user_frames.h"
#include "libop/store/tally.h"

static uint32_t find_event(struct op_attributor *attributor, const struct op_event *event)
{
	op_vec_each(known, &attributor->events)
		if (known->event == event)
			return known->position;

	struct op_known_event known = { event, op_slice_event(attributor->output.slice, event) };

	return known.position != OP_NONE && op_vec_push(&attributor->events, known) ? known.position
										    : OP_NONE;
}

/* Credits the sample to the guest with this @id, if that is another machine that is followed. */
static bool credit_guest(struct op_attributor *attributor, const struct op_placing *sample,
			 uint32_t id, struct op_sample_key *key)
{
	struct op_machine *guest =
		id == OP_NONE ? NULL : op_machines_find(attributor->machines, id);

	if (!guest || guest == sample->machine)
		return true;
	key->serves = op_output_domain(&attributor->output, guest);
	return key->serves != OP_NONE;
}

static bool set_text(const struct op_output *output, const char *text, struct op_memo *memo,
		     uint32_t *ret)
{
	*ret = op_memoize(memo, output, op_slice_string(output->slice, text));
	return *ret != OP_NONE;
}

/* Users choose the paths of the cgroups that are delegated to them. */
static bool set_cgroup(const struct op_output *output, struct op_machine *machine,
		       struct op_process *process, struct op_cgroup *group, uint32_t *ret)
{
	if (!process || op_memo_holds(group->string, output))
		return set_text(output, group->path, &group->string, ret);
	if (!op_machine_find_share(machine, process))
		return false;

	const struct op_addition path = { OP_FLOW_PATHS, group->path, 0 };
	size_t known = output->slice->text_size;

	if (process->share && !op_share_affords(process->share, output->slice, path)) {
		op_share_exceed(process->share, OP_FLOW_PATHS);
		return true;
	}
	if (!set_text(output, group->path, &group->string, ret))
		return false;
	if (process->share && output->slice->text_size > known)
		op_share_pay(process->share, output->slice, path);
	return true;
}

static bool describe_process(struct op_attributor *attributor, const struct op_placing *sample,
			     struct op_process *process, struct op_sample_key *key)
{
	const struct op_output *output = &attributor->output;
	struct op_task_name *name = &process->name;
	struct op_task_name *thread =
		op_machine_thread_name(sample->machine, process, sample->runners->tid);

	if (thread && !set_text(output, thread->text, &thread->string, &key->thread))
		return false;
	if (!*name->text)
		return true;
	if (!set_text(output, name->text, &name->string, &key->comm))
		return false;
	/* Whom it serves is costly to find out, and matters only beside other machines. */
	return attributor->machines->all.count == 1 ||
	       credit_guest(attributor, sample,
			    op_machine_served_by(sample->machine, process, sample->time_ns), key);
}

/* Fills in what is known only if the sample can be of one process alone. */
static bool describe_task(struct op_attributor *attributor, const struct op_placing *sample,
			  struct op_sample_key *key)
{
	const struct op_output *output = &attributor->output;
	struct op_process *process = sample->runners->process;
	struct op_cgroup *group;

	key->tgid = process ? process->pid : 0;
	if (attributor->settings->separate & OP_SEPARATE_THREAD)
		key->tid = sample->runners->tid;
	if (!op_machine_cgroup(sample->machine, sample->raw->cgroup_id, process, &group) ||
	    (group && !set_cgroup(output, sample->machine, process, group, &key->cgroup)))
		return false;
	if (process)
		return describe_process(attributor, sample, process, key);
	/* In user mode or in a guest, pid 0 is not the idle task but one outside our namespace. */
	if (sample->mode == OP_MODE_USER || sample->raw->in_kvm_guest)
		return true;
	key->comm = key->thread = op_slice_string(output->slice, "swapper");
	return key->comm != OP_NONE;
}

static bool set_labels(struct op_slice *slice, const struct op_raw_sample *raw,
		       struct op_sample_key *key)
{
	for (size_t i = 0; i < raw->nr_labels; i++) {
		key->labels = op_slice_label(slice, key->labels, raw->labels[i].key,
					     raw->labels[i].value);
		if (key->labels == OP_NONE)
			return false;
	}
	return true;
}

static bool name_address_space(struct op_slice *slice, uint64_t space, struct op_sample_key *key)
{
	char name[40];

	snprintf(name, sizeof(name), "[address space %#" PRIx64 "]", space);
	key->comm = op_slice_string(slice, name);
	return key->comm != OP_NONE;
}

/* All of the key but its stack. */
static bool describe(struct op_attributor *attributor, const struct op_placing *sample,
		     const struct op_runner *application, struct op_sample_key *key)
{
	const struct op_raw_sample *raw = sample->raw;
	uint32_t event = find_event(attributor, raw->event);
	uint32_t served = sample->machine->domain.serves;

	key->domain = op_output_domain(&attributor->output, sample->machine);
	if (event == OP_NONE || key->domain == OP_NONE ||
	    !set_labels(attributor->output.slice, raw, key))
		return false;
	key->event = event;
	key->source = raw->source;
	key->mode = sample->mode;
	key->flags = raw->flags;
	if (served && !credit_guest(attributor, sample, served, key))
		return false;
	if (attributor->settings->separate & OP_SEPARATE_CPU)
		key->cpu = raw->cpu;
	if (application) {
		key->application = op_user_image(attributor, sample->machine, application->process,
						 application->process->program);
		if (key->application == OP_NONE)
			return false;
	}
	if (raw->address_space && sample->is_opaque && !op_quota_is_spent(sample->machine))
		return name_address_space(attributor->output.slice, raw->address_space, key);
	return sample->nr_runners != 1 || sample->runners->may_be_another ||
	       describe_task(attributor, sample, key);
}

static void count_look(struct op_domain *domain, uint64_t samples)
{
	op_looks_add(&domain->looks, &(struct op_looks){ 1, samples, samples * samples, samples });
}

bool op_store_sample(struct op_attributor *attributor, const struct op_placing *sample,
		     const struct op_runner *application)
{
	const struct op_raw_sample *raw = sample->raw;
	struct op_slice *slice = attributor->output.slice;
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	if (!describe(attributor, sample, application, &key))
		return false;
	if (op_source_class(raw->source) == OP_CLASS_LOOKS)
		count_look(&slice->domains.items[key.domain], raw->count);

	const struct op_occurrence occurrence = {
		sample->taken_ns + attributor->clock_offset_ns, raw->count, raw->weight,
		op_is_threads_wait(sample) ? sample->taken_ns - raw->since_ns : 0
	};

	return op_stack_build(attributor, sample, &key,
			      op_inflight_builder(attributor->inflight)) &&
	       op_inflight_add(attributor->inflight, &attributor->output, &key, occurrence);
}
