// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Most kernels find user and system time by sampling at their own tick, so work that is in step
 * with it fools them too. Idle time and a task's time on a CPU are read off a clock. So the total
 * comes from those, and the ticks only say how it divides between the modes.
 */
#include "daemon/source/perf/account.h"

#include <sys/resource.h>

#include "libutil/clock.h"
#include "libutil/file.h"
#include "libutil/task_stat.h"

#define MAX_STAT_SIZE (64 << 20)
#define MAX_TASK_STAT_SIZE 4096

/* Later columns repeat a part of the first two. */
enum column {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IO_WAIT,
	IRQ,
	SOFT_IRQ,
	STEAL,
	NR_COLUMNS
};

static uint64_t ticks_to_ns(uint64_t ticks)
{
	return ticks * (OP_NS_PER_S / sysconf(_SC_CLK_TCK));
}

static bool parse_cpu(struct op_span line, struct op_cpu_ticks *ret)
{
	uint64_t cpu, ticks[NR_COLUMNS];
	struct op_span word;

	/* The first line, which has no number, is the sum of all. */
	if (!op_span_eat(&line, "cpu") || op_span_eat(&line, " ") || !op_next_word(&line, &word) ||
	    !op_span_number(word, 10, &cpu) || cpu > UINT32_MAX)
		return false;
	for (int column = 0; column < NR_COLUMNS; column++)
		if (!op_next_word(&line, &word) || !op_span_number(word, 10, &ticks[column]))
			return false;
	*ret = (struct op_cpu_ticks){ cpu, ticks[USER] + ticks[NICE],
				      ticks[SYSTEM] + ticks[IRQ] + ticks[SOFT_IRQ],
				      ticks[IDLE] + ticks[IO_WAIT], ticks[STEAL] };
	return true;
}

bool op_account_parse_cpus(struct op_span text, struct op_account_reading *out)
{
	struct op_cpu_ticks cpu;

	for (struct op_span line; op_next_line(&text, &line);)
		if (parse_cpu(line, &cpu) && !op_vec_push(&out->cpus, cpu))
			return false;
	return true;
}

/* With those of the children that it has waited for. */
static void add_process(pid_t pid, struct op_mode_times *sum)
{
	op_autobuffer struct op_buffer buffer = { 0 };
	uint64_t user, system, children_user, children_system;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	if (op_failed(op_file_read(AT_FDCWD, path, MAX_TASK_STAT_SIZE, &buffer)))
		return;

	struct op_span text = op_buffer_span(&buffer);

	if (!op_stat_number(text, OP_STAT_USER_TICKS, &user) ||
	    !op_stat_number(text, OP_STAT_SYSTEM_TICKS, &system) ||
	    !op_stat_number(text, OP_STAT_CHILDREN_USER_TICKS, &children_user) ||
	    !op_stat_number(text, OP_STAT_CHILDREN_SYSTEM_TICKS, &children_system))
		return;
	sum->user_ns += ticks_to_ns(user + children_user);
	sum->system_ns += ticks_to_ns(system + children_system);
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * OP_NS_PER_S + (uint64_t)time.tv_usec * 1000;
}

struct op_account_reading op_account_read(struct op_target target, uint64_t on_cpu_ns)
{
	struct op_account_reading reading = { .on_cpu_ns = on_cpu_ns };
	op_autobuffer struct op_buffer text = { 0 };
	struct rusage reaped;

	if (op_failed(op_file_read(AT_FDCWD, "/proc/stat", MAX_STAT_SIZE, &text)) ||
	    !op_account_parse_cpus(op_buffer_span(&text), &reading))
		reading.cpus.count = 0;
	reading.time_ns = op_clock_ns(CLOCK_MONOTONIC);
	/* A command is our child, so its times become ours when it has ended. */
	if (target.kind == OP_TARGET_COMMAND && !getrusage(RUSAGE_CHILDREN, &reaped))
		reading.modes = (struct op_mode_times){ timeval_ns(reaped.ru_utime),
							timeval_ns(reaped.ru_stime) };
	for (size_t i = 0; i < target.nr_pids; i++)
		add_process(target.pids[i], &reading.modes);
	return reading;
}

static uint64_t gain(uint64_t before, uint64_t after)
{
	return after - OP_MIN(before, after);
}

static void keep(struct op_perf_account *account, struct op_account_reading reading)
{
	op_vec_free(&account->last.cpus);
	account->last = reading;
}

void op_perf_account_begin(struct op_perf_account *account, struct op_account_reading reading)
{
	/* A shell that runs us by exec leaves us the times of all its earlier commands. */
	account->unfollowed_ns =
		gain(reading.on_cpu_ns, reading.modes.user_ns + reading.modes.system_ns);
	keep(account, reading);
}

/* Of the CPUs that were online at both readings. Its CPU time is all their time, idle or not. */
static struct op_raw_account machine_gain(const struct op_account_reading *before,
					  const struct op_account_reading *after)
{
	struct op_raw_account sum = { 0 };
	size_t at = 0;

	op_vec_each(now, &after->cpus) {
		while (at < before->cpus.count && before->cpus.items[at].cpu < now->cpu)
			at++;
		if (at == before->cpus.count || before->cpus.items[at].cpu != now->cpu)
			continue;

		const struct op_cpu_ticks *then = &before->cpus.items[at];

		sum.cpu_ns += gain(before->time_ns, after->time_ns);
		sum.parts[OP_ACCOUNT_USER_NS] += ticks_to_ns(gain(then->user, now->user));
		sum.parts[OP_ACCOUNT_SYSTEM_NS] += ticks_to_ns(gain(then->system, now->system));
		sum.parts[OP_ACCOUNT_IDLE_NS] += ticks_to_ns(gain(then->idle, now->idle));
		sum.parts[OP_ACCOUNT_STOLEN_NS] += ticks_to_ns(gain(then->stolen, now->stolen));
	}
	return sum;
}

static void add_machine(struct op_perf_account *account, const struct op_raw_account *machine)
{
	uint64_t unworked_ns = machine->parts[OP_ACCOUNT_IDLE_NS] +
			       machine->parts[OP_ACCOUNT_STOLEN_NS] + account->overdrawn_ns;
	/* More than a tick for each CPU is no rounding: an idle CPU's time can be stolen too. */
	uint64_t rounding_ns = ticks_to_ns(2 * account->last.cpus.count);

	account->gained.cpu_ns += gain(unworked_ns, machine->cpu_ns);
	account->overdrawn_ns = OP_MIN(gain(machine->cpu_ns, unworked_ns), rounding_ns);
	for (int part = 0; part < OP_NR_ACCOUNT_PARTS; part++)
		account->gained.parts[part] += machine->parts[part];
}

/* The kernel does not say from whom a hypervisor took time, so all that ran share it evenly. */
static void add_processes(struct op_perf_account *account, const struct op_raw_account *machine,
			  const struct op_account_reading *now)
{
	const struct op_account_reading *last = &account->last;
	uint64_t *parts = account->gained.parts;
	uint64_t on_cpu_ns = gain(last->on_cpu_ns, now->on_cpu_ns);
	uint64_t all_stolen_ns = machine->parts[OP_ACCOUNT_STOLEN_NS];
	uint64_t all_ns = OP_MAX(gain(machine->parts[OP_ACCOUNT_IDLE_NS], machine->cpu_ns),
				 OP_MAX(on_cpu_ns, all_stolen_ns));
	uint64_t stolen_ns = all_ns ? (unsigned __int128)on_cpu_ns * all_stolen_ns / all_ns : 0;

	account->gained.cpu_ns += on_cpu_ns - stolen_ns;
	parts[OP_ACCOUNT_STOLEN_NS] += stolen_ns;
	parts[OP_ACCOUNT_USER_NS] += gain(last->modes.user_ns, now->modes.user_ns);
	parts[OP_ACCOUNT_SYSTEM_NS] += gain(last->modes.system_ns, now->modes.system_ns);
}

/*
 * Perf events leave a task before it frees its memory, and when it runs a set-user-ID program. The
 * times by mode include all that. They are those of the command's own tasks, but may come late.
 */
static void add_unfollowed(struct op_perf_account *account, const struct op_account_reading *now)
{
	uint64_t news_ns = gain(now->on_cpu_ns + account->unfollowed_ns,
				now->modes.user_ns + now->modes.system_ns);

	account->unfollowed_ns += news_ns;
	account->gained.cpu_ns += news_ns;
	account->gained.parts[OP_ACCOUNT_UNFOLLOWED_NS] += news_ns;
}

void op_perf_account_update(struct op_perf_account *account, enum op_target_kind kind,
			    struct op_account_reading reading)
{
	const struct op_raw_account machine = machine_gain(&account->last, &reading);

	if (kind == OP_TARGET_SYSTEM)
		add_machine(account, &machine);
	else
		add_processes(account, &machine, &reading);
	if (kind == OP_TARGET_COMMAND)
		add_unfollowed(account, &reading);
	keep(account, reading);
}

struct op_error *op_perf_account_hand_over(struct op_perf_account *account,
					   const struct op_sink *sink)
{
	static const struct op_raw_account nothing;
	struct op_record record = { .type = OP_RECORD_KERNEL_ACCOUNT, .account = account->gained };

	if (!record.account.cpu_ns &&
	    !memcmp(record.account.parts, nothing.parts, sizeof(nothing.parts)))
		return NULL;
	record.account.domain = OP_LOCAL_DOMAIN;
	account->gained = nothing;
	return op_sink_put(sink, &record);
}

void op_perf_account_free(struct op_perf_account *account)
{
	op_vec_free(&account->last.cpus);
}
