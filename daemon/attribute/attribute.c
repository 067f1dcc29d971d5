// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/attribute.h"

#include "daemon/attribute/scan.h"
#include "daemon/attribute/state.h"

static bool put_switch(struct op_attributor *attributor, const struct op_raw_task *task,
		       uint64_t time_ns)
{
	struct op_runner runner = { NULL, task->tid };

	/* A task that has released its pid is about to vanish, and can pass for the one before. */
	if (task->pid == OP_NONE)
		return true;
	if (task->pid) {
		runner.process = op_scan_find(&attributor->tasks, task->pid, time_ns);
		if (!runner.process)
			return false;
	}
	return op_switches_add(&attributor->switches, task->cpu, time_ns, runner);
}

static bool put_map(struct op_attributor *attributor, const struct op_record *record)
{
	if (!op_tasks_apply(&attributor->tasks, record))
		return false;
	if (!attributor->execs.samples.count)
		return true;

	const struct op_process *process = op_tasks_find(&attributor->tasks, record->map.pid);

	return !process || process->awaits_program || op_attribute_execs(attributor, process->pid);
}

static bool put_rescan(struct op_attributor *attributor, uint32_t pid, uint64_t time_ns)
{
	if (!op_bpf_scan(&attributor->kernels.bpf))
		return false;
	if (pid != OP_NONE)
		return op_scan_process(&attributor->tasks, pid, time_ns) != NULL;
	attributor->cgroups.walked = false;
	return op_scan_all(&attributor->tasks, time_ns);
}

static bool put_guest_kernel(struct op_attributor *attributor, const struct op_raw_kernel *news)
{
	struct op_known_domain *guest = op_map_get(&attributor->domains.guests, news->domain);

	if (!guest)
		return true;
	guest->kernel = news->kernel;
	guest->kernel_image = (struct op_memo){ 0 };
	return !op_kernel_has_names(guest->kernel) || op_attribute_backlog(attributor, guest);
}

static bool put_domain_gone(struct op_attributor *attributor, uint32_t id)
{
	struct op_known_domain *guest = op_map_get(&attributor->domains.guests, id);
	bool ok = !guest || op_attribute_backlog(attributor, guest);

	op_domains_remove(&attributor->domains, id);
	return ok;
}

static void put_xen(struct op_attributor *attributor, const struct op_raw_hypervisor *xen)
{
	attributor->kernels.xen = xen->image;
	attributor->kernels.xen_start = xen->start;
	attributor->kernels.xen_end = xen->end;
	attributor->domains.local.xen_image = (struct op_memo){ 0 };
	op_map_each(entry, &attributor->domains.guests)
		((struct op_known_domain *)entry->value)->xen_image = (struct op_memo){ 0 };
}

static bool dispatch(struct op_attributor *attributor, const struct op_record *record)
{
	switch (record->type) {
	case OP_RECORD_SAMPLE:
		return op_attribute_sample(attributor, &record->sample, record->time_ns);
	case OP_RECORD_TALLY:
		return op_attribute_tally(attributor, &record->tally);
	case OP_RECORD_NOTE:
		return op_slice_note(attributor->output.slice, record->note.kind, record->note.text,
				     record->note.amount);
	case OP_RECORD_MAP:
		return put_map(attributor, record);
	case OP_RECORD_FORK:
	case OP_RECORD_EXEC:
	case OP_RECORD_EXIT:
		/* Whatever this pid maps next is not the program that its samples wait for. */
		return (record->task.pid == OP_NONE ||
			op_attribute_execs(attributor, record->task.pid)) &&
		       op_tasks_apply(&attributor->tasks, record);
	case OP_RECORD_COMM:
		return op_tasks_apply(&attributor->tasks, record);
	case OP_RECORD_SWITCH:
		return put_switch(attributor, &record->task, record->time_ns);
	case OP_RECORD_RESCAN:
		return put_rescan(attributor, record->task.pid, record->time_ns);
	case OP_RECORD_KERNEL_CODE:
		return op_bpf_apply(&attributor->kernels.bpf, &record->code);
	case OP_RECORD_CGROUP:
		return op_cgroups_add(&attributor->cgroups, record->cgroup.id, record->cgroup.path);
	case OP_RECORD_DOMAIN:
		return op_domains_announce(&attributor->domains, &attributor->output,
					   record->domain);
	case OP_RECORD_DOMAIN_GONE:
		return put_domain_gone(attributor, record->kernel.domain);
	case OP_RECORD_GUEST_KERNEL:
		return put_guest_kernel(attributor, &record->kernel);
	case OP_RECORD_HYPERVISOR:
		put_xen(attributor, &record->hypervisor);
		return true;
	}
	return true;
}

static struct op_error *put(void *arg, const struct op_record *record)
{
	struct op_attributor *attributor = arg;

	attributor->latest_ns = OP_MAX(attributor->latest_ns, record->time_ns);
	OP_TRY_ALLOC(dispatch(attributor, record));
	return NULL;
}

struct op_sink op_attributor_sink(struct op_attributor *attributor)
{
	return (struct op_sink){ put, attributor };
}

struct op_error *op_attributor_begin(struct op_attributor *attributor, struct op_slice *slice)
{
	attributor->output.slice = slice;
	attributor->output.epoch++;
	attributor->events.count = 0;
	attributor->debt = (struct op_debt){ 0 };
	op_backlog_free(&attributor->execs);
	op_map_each(entry, &attributor->domains.guests)
		op_backlog_free(&((struct op_known_domain *)entry->value)->backlog);
	op_tasks_reap(&attributor->tasks, attributor->latest_ns);
	op_cgroups_trim(&attributor->cgroups);
	op_modules_sweep(&attributor->kernels.modules);
	op_anon_sweep(&attributor->user.anon);
	op_capture_sweep(attributor->user.capture);
	return NULL;
}

struct op_error *op_attributor_settle(struct op_attributor *attributor)
{
	op_map_each(entry, &attributor->domains.guests)
		OP_TRY_ALLOC(op_attribute_backlog(attributor, entry->value));
	OP_TRY_ALLOC(op_attribute_execs(attributor, OP_NONE));
	op_attribute_pay_debt(attributor);
	OP_TRY_ALLOC(op_anon_settle(&attributor->user.anon, attributor->output.slice));
	return op_capture_settle(attributor->user.capture, attributor->output.slice);
}

void op_attributor_forget(struct op_attributor *attributor)
{
	op_switches_free(&attributor->switches);
	op_tasks_free(&attributor->tasks);
	op_anon_sweep(&attributor->user.anon);
	op_capture_sweep(attributor->user.capture);
}

void op_attributor_wait(struct op_attributor *attributor)
{
	op_capture_wait(attributor->user.capture);
}

struct op_error *op_attributor_open(const struct op_settings *settings,
				    const struct op_session *session,
				    const struct op_notifier *notifier, struct op_attributor **ret)
{
	op_cleanup(op_attributor_closep) struct op_attributor *attributor =
		calloc(1, sizeof(*attributor));

	OP_TRY_ALLOC(attributor && op_domains_init(&attributor->domains));
	attributor->trails = op_trail_cache_new();
	OP_TRY_ALLOC(attributor->trails);
	attributor->settings = settings;
	attributor->user = (struct op_user){
		.tasks = &attributor->tasks,
		.output = &attributor->output,
		.separate_threads = settings->separate & OP_SEPARATE_THREAD,
	};
	attributor->model_users = OP_NO_MODEL_USERS;
	if (settings->passive_domains.count)
		attributor->model_users = op_model_users_find(notifier);
	OP_TRY(op_kernels_init(&attributor->kernels, settings, notifier));
	OP_TRY(op_capture_open(session, settings->max_size, notifier, &attributor->user.capture));
	*ret = op_steal(attributor);
	return NULL;
}

void op_attributor_close(struct op_attributor *attributor)
{
	if (!attributor)
		return;
	op_anon_free(&attributor->user.anon);
	op_switches_free(&attributor->switches);
	op_tasks_free(&attributor->tasks);
	op_capture_close(attributor->user.capture);
	op_cgroups_free(&attributor->cgroups);
	op_idle_free(&attributor->idle);
	op_kernels_free(&attributor->kernels);
	op_domains_free(&attributor->domains);
	op_backlog_free(&attributor->execs);
	op_vec_free(&attributor->events);
	op_vec_free(&attributor->runners);
	free(attributor->trails);
	free(attributor);
}
