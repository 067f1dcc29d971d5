// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/switches.h"

#include "libutil/clock.h"

/* No source waits this long between drains. Only a CPU without samples gets so far behind. */
#define MAX_AGE_NS (5 * OP_NS_PER_S)

struct turn {
	uint64_t start_ns;
	struct op_runner runner;
};

struct history {
	OP_VEC(struct turn) turns;
	size_t first; /* the turns before it are forgotten */
};

static void forget_before(struct history *history, uint64_t time_ns)
{
	struct turn *turns = history->turns.items;

	while (history->first + 1 < history->turns.count &&
	       turns[history->first + 1].start_ns < time_ns)
		op_process_release(turns[history->first++].runner.process);
	if (history->first > history->turns.count / 2) {
		history->turns.count -= history->first;
		memmove(turns, turns + history->first, history->turns.count * sizeof(*turns));
		history->first = 0;
	}
}

void op_switches_free(struct op_switches *switches)
{
	op_map_each(entry, &switches->by_cpu) {
		struct history *history = entry->value;

		for (size_t i = history->first; i < history->turns.count; i++)
			op_process_release(history->turns.items[i].runner.process);
		op_vec_free(&history->turns);
		free(history);
	}
	op_map_free(&switches->by_cpu);
	*switches = (struct op_switches){ 0 };
}

bool op_switches_add(struct op_switches *switches, uint32_t cpu, uint64_t time_ns,
		     struct op_runner runner)
{
	struct history *history = op_map_get(&switches->by_cpu, cpu);

	if (!history) {
		history = calloc(1, sizeof(*history));
		if (!history || !op_map_put(&switches->by_cpu, cpu, history)) {
			free(history);
			return false;
		}
	}
	if (!op_vec_push(&history->turns, (struct turn){ time_ns, runner }))
		return false;
	if (runner.process)
		op_process_share(runner.process);
	if (time_ns > MAX_AGE_NS)
		forget_before(history, time_ns - MAX_AGE_NS);
	return true;
}

static bool add_runner(op_runners *runners, struct op_runner runner)
{
	op_vec_each(known, runners) {
		if (known->process != runner.process)
			continue;
		if (known->tid != runner.tid)
			known->tid = OP_NONE;
		return true;
	}
	return op_vec_push(runners, runner);
}

/* A task can run several programs in one turn. */
static bool add_programs(op_runners *runners, struct op_runner runner, uint64_t since_ns,
			 uint64_t until_ns)
{
	while (runner.process && runner.process->successor &&
	       runner.process->ended_ns <= until_ns) {
		if (runner.process->ended_ns >= since_ns && !add_runner(runners, runner))
			return false;
		runner =
			(struct op_runner){ runner.process->successor, .tid = runner.process->pid };
	}
	return add_runner(runners, runner);
}

bool op_switches_runners(struct op_switches *switches, uint32_t cpu, uint64_t since_ns,
			 uint64_t until_ns, op_runners *ret)
{
	struct history *history = op_map_get(&switches->by_cpu, cpu);

	ret->count = 0;
	if (!history)
		return true;
	forget_before(history, since_ns);

	const struct turn *end = history->turns.items + history->turns.count;

	for (const struct turn *turn = history->turns.items + history->first;
	     turn < end && turn->start_ns <= until_ns; turn++)
		if (!add_programs(ret, turn->runner, since_ns,
				  turn + 1 < end ? OP_MIN(turn[1].start_ns, until_ns) : until_ns))
			return false;
	return true;
}
