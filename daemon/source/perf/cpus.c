// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/cpus.h"

#include <errno.h>
#include <sys/epoll.h>

#include "daemon/source/perf/ids.h"

/* Default rings that shrink this much still hold 60 ms of samples. */
#define NOTABLE_SHRINKING 8

/*
 * Edge-triggered, because the event of a thread that has ended stays ready for ever. With a @poll
 * of -1 it wakes no one.
 */
static struct op_error *watch(struct op_perf_cpus *cpus, struct op_perf_stream *stream, int poll)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (!stream->writers.count)
		return NULL;
	if (poll >= 0 && epoll_ctl(poll, EPOLL_CTL_ADD, stream->writers.items[0], &event))
		return op_error_from_errno(errno, "cannot watch the buffer of CPU %u",
					   stream->origin.cpu);
	OP_TRY_ALLOC(op_vec_push(&cpus->merger.streams, stream) &&
		     op_perf_rescuer_add(cpus->rescuer, &stream->ring));
	return NULL;
}

static void remove_cpu(struct op_perf_cpus *cpus, struct op_perf_cpu *cpu)
{
	for (size_t i = cpus->merger.streams.count; i--;) {
		const struct op_perf_stream *stream = cpus->merger.streams.items[i];

		if (stream->origin.cpu != (uint32_t)cpu->id)
			continue;
		op_perf_rescuer_remove(cpus->rescuer, &stream->ring);
		op_vec_swap_remove(&cpus->merger.streams, i);
	}
	op_perf_cpu_free(op_map_remove(&cpus->by_id, cpu->id));
}

/* A thread or the CPU itself may be gone by now; then there is less to add, or nothing. */
static struct op_error *add_cpu(struct op_perf_cpus *cpus, int id, const op_thread_ids *threads)
{
	op_cleanup(op_perf_cpu_freep) struct op_perf_cpu *fresh = op_perf_cpu_new(id, cpus->plan);

	OP_TRY_ALLOC(fresh);
	op_vec_each(thread, threads) {
		op_autoerror struct op_error *err =
			op_perf_cpu_attach(fresh, cpus->plan, &cpus->sizes, *thread);

		if (err && err->errnum == ENODEV)
			return NULL;
		if (err && err->errnum != ESRCH)
			return op_steal(err);
	}
	if (!fresh->side_band.writers.count)
		return NULL;
	OP_TRY_ALLOC(op_map_put(&cpus->by_id, id, fresh));

	struct op_perf_cpu *cpu = op_steal(fresh);
	struct op_error *err = watch(cpus, &cpu->side_band, cpus->side_band_poll);

	if (!err)
		err = watch(cpus, &cpu->samples, cpus->samples_poll);
	if (!err)
		err = watch(cpus, &cpu->switches, cpus->samples_poll);
	if (!err)
		err = watch(cpus, &cpu->stacks, -1);
	if (err)
		remove_cpu(cpus, cpu);
	return err;
}

static bool has_thread(const op_thread_ids *threads, size_t count, pid_t tid)
{
	for (size_t i = 0; i < count; i++)
		if (threads->items[i].tid == tid)
			return true;
	return false;
}

/* Listed once, before any is attached: a later thread inherits, and would count twice. */
static struct op_error *list_processes(struct op_target target, op_thread_ids *out)
{
	for (const pid_t *pid = target.pids; pid < target.pids + target.nr_pids; pid++) {
		size_t before = out->count;

		/* /proc takes a thread's id for its process. */
		if (has_thread(out, before, *pid))
			continue;
		OP_TRY(op_list_threads((struct op_target){ target.kind, pid, 1 }, out));
		if (out->count == before)
			return op_perf_refusal(ESRCH, target.kind, *pid);
	}
	return NULL;
}

static struct op_error *add_cpus(struct op_perf_cpus *cpus, const op_ids *ids)
{
	struct op_target target = cpus->plan->target;
	const pid_t first = target.nr_pids ? target.pids[0] : -1;
	op_thread_ids *threads = &cpus->threads;

	if (target.kind == OP_TARGET_PROCESS)
		OP_TRY(list_processes(target, threads));
	else
		OP_TRY_ALLOC(op_vec_push(threads, (struct op_thread_id){ first, first }));
	op_vec_each(id, ids)
		OP_TRY(add_cpu(cpus, *id, threads));
	if (!cpus->by_id.entries.count)
		return op_perf_refusal(target.kind == OP_TARGET_SYSTEM ? ENODEV : ESRCH,
				       target.kind, first);
	return NULL;
}

void op_perf_cpus_close(struct op_perf_cpus *cpus)
{
	op_vec_each(stream, &cpus->merger.streams)
		op_perf_rescuer_remove(cpus->rescuer, &(*stream)->ring);
	op_map_each(entry, &cpus->by_id)
		op_perf_cpu_free(entry->value);
	op_map_free(&cpus->by_id);
	op_vec_free(&cpus->threads);
	op_map_free(&cpus->plan->format.events_by_id);
	op_perf_merger_free(&cpus->merger);
}

struct op_error *op_perf_cpus_open(struct op_perf_cpus *cpus, const struct op_perf_request *request,
				   const struct op_notifier *notifier)
{
	op_autovec op_ids ids = { 0 };

	/* A task's events can wait on an offline CPU, and could not be handed down later. */
	OP_TRY(op_list_cpus(request->target.kind != OP_TARGET_SYSTEM, &ids));
	cpus->sizes = op_perf_sizes(cpus->plan, request, OP_MAX(ids.count, 1));

	uint32_t wanted = cpus->sizes.samples.size;
	struct op_error *err;

	while ((err = add_cpus(cpus, &ids))) {
		if (err->errnum != ENOMEM || !op_perf_sizes_shrink(&cpus->sizes))
			return err;
		op_error_free(err);
		op_perf_cpus_close(cpus);
	}
	if (cpus->sizes.samples.size < wanted)
		op_notify(notifier,
			  cpus->sizes.samples.size < wanted / NOTABLE_SHRINKING ? OP_NOTICE
										: OP_DEBUG,
			  "Using buffers of %u KiB, not %u: if samples are lost, raise "
			  "kernel.perf_event_mlock_kb or `ulimit -l`.",
			  cpus->sizes.samples.size / 1024, wanted / 1024);
	return NULL;
}

struct op_error *op_perf_cpus_enable(const struct op_perf_cpus *cpus, bool on)
{
	op_map_each(entry, &cpus->by_id) {
		struct op_perf_cpu *cpu = entry->value;

		if (!(on ? op_perf_cpu_enable(cpu) : op_perf_cpu_disable(cpu)))
			return op_error_from_errno(errno, "cannot %s sampling on CPU %d",
						   on ? "start" : "stop", cpu->id);
	}
	return NULL;
}

bool op_perf_cpus_set_wide(struct op_perf_cpus *cpus, bool wide)
{
	bool any = false;

	op_map_each(entry, &cpus->by_id) {
		struct op_perf_cpu *cpu = entry->value;

		op_perf_cpu_set_wide(cpu, cpus->plan, &cpus->sizes, wide);
		any |= cpu->is_wide;
	}
	return any;
}

uint64_t op_perf_cpus_time(const struct op_perf_cpus *cpus)
{
	uint64_t sum = 0;

	op_map_each(entry, &cpus->by_id)
		sum += op_perf_cpu_time(entry->value);
	return sum;
}

static bool is_read(const struct op_perf_stream *stream)
{
	return !stream->ring.control || op_perf_ring_written(&stream->ring) == stream->ring.tail;
}

static struct op_error *welcome(struct op_perf_cpus *cpus, const struct op_notifier *notifier)
{
	const op_thread_ids every_task = { &(struct op_thread_id){ -1, -1 }, 1, 1 };
	op_autovec op_ids online = { 0 };

	OP_TRY(op_list_cpus(false, &online));
	op_vec_each(id, &online) {
		if (op_map_get(&cpus->by_id, *id))
			continue;
		OP_TRY(add_cpu(cpus, *id, &every_task));

		struct op_perf_cpu *cpu = op_map_get(&cpus->by_id, *id);

		if (cpu && !op_perf_cpu_enable(cpu))
			return op_error_from_errno(errno, "cannot start sampling on CPU %d", *id);
		if (cpu)
			op_notify(notifier, OP_NOTICE, "CPU %d came online, and is sampled.", *id);
	}
	return NULL;
}

bool op_perf_cpus_follow(struct op_perf_cpus *cpus, const struct op_notifier *notifier)
{
	for (size_t i = cpus->by_id.entries.count; i--;) {
		struct op_perf_cpu *cpu = cpus->by_id.entries.items[i].value;

		if (!op_perf_cpu_is_alive(cpu) && is_read(&cpu->side_band) &&
		    is_read(&cpu->samples) && is_read(&cpu->switches))
			remove_cpu(cpus, cpu);
	}

	size_t before = cpus->by_id.entries.count;

	op_warn(notifier, welcome(cpus, notifier));
	return cpus->by_id.entries.count > before;
}
