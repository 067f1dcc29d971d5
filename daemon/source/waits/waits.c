// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/waits/waits.h"

#define MAX_COPIED_BYTES (64 << 20)

/* Running earns a thread this many times as long to be blocked, before it counts as idle. */
#define CREDIT_FACTOR 1000
#define MAX_CREDIT_NS (60 * OP_NS_PER_S)

static void drop_next(struct op_waiter *thread)
{
	op_stop_release(op_steal(thread->next_stop));
	free(op_steal(thread->next_stack));
}

void op_waiter_enter(struct op_waiter *thread, enum op_waiter_state state, uint64_t time_ns,
		     struct op_stop *stop)
{
	op_stop_release(thread->stop);
	thread->stop = stop;
	thread->state = state;
	thread->changed_ns = thread->counted_ns = time_ns;
	thread->is_in_doubt = thread->was_peeked_at = thread->was_found = false;
	thread->peeked_ns = 0;
}

void op_waits_forget(struct op_waits *waits, struct op_waiter *thread)
{
	op_map_remove(&waits->threads, thread->tid);
	drop_next(thread);
	op_stop_release(thread->stop);
	op_wait_ledger_free(&thread->ledger);
	free(thread);
}

void op_waits_clear(struct op_waits *waits)
{
	for (size_t i = waits->threads.entries.count; i--;)
		op_waits_forget(waits, waits->threads.entries.items[i].value);
	op_map_free(&waits->threads);
}

bool op_waits_have_room(const struct op_waits *waits)
{
	return waits->copied_bytes < MAX_COPIED_BYTES;
}

/* NULL when out of memory. */
static struct op_waiter *find_thread(struct op_waits *waits, uint32_t pid, uint32_t tid,
				     uint64_t time_ns)
{
	struct op_waiter *thread = op_map_get(&waits->threads, tid);

	if (!thread) {
		thread = calloc(1, sizeof(*thread));
		if (!thread || !op_map_put(&waits->threads, tid, thread)) {
			free(thread);
			return NULL;
		}
		thread->tid = tid;
		thread->cpu = OP_NONE;
		op_waiter_enter(thread, OP_WAITER_UNKNOWN, time_ns, NULL);
	}
	thread->pid = pid;
	return thread;
}

bool op_waits_expect(struct op_waits *waits, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	return find_thread(waits, pid, tid, time_ns) != NULL;
}

bool op_waiter_count_until(struct op_waiter *thread, uint64_t time_ns)
{
	if (time_ns <= thread->counted_ns || thread->state == OP_WAITER_UNKNOWN ||
	    thread->is_in_doubt)
		return true;

	const struct op_wait wait = { .stop = thread->stop,
				      .cpu = thread->cpu,
				      .is_runnable = thread->state == OP_WAITER_RUNNABLE,
				      .since_ns = thread->counted_ns,
				      .until_ns = time_ns,
				      .count = thread->counted_ns == thread->changed_ns,
				      .weight = time_ns - thread->counted_ns };

	thread->counted_ns = time_ns;
	if (op_waiter_is_waiting(thread))
		return op_wait_ledger_add(&thread->ledger, wait, time_ns - thread->changed_ns);
	thread->credit_ns =
		OP_MIN(thread->credit_ns + OP_MIN(wait.weight, MAX_CREDIT_NS) * CREDIT_FACTOR,
		       MAX_CREDIT_NS);
	return true;
}

struct handover {
	const struct op_waits *waits;
	struct op_waiter *thread;
	const struct op_sink *sink;
	bool is_idle;
};

static struct op_error *put_wait(void *arg, const struct op_wait *wait)
{
	const struct handover *handover = arg;
	struct op_waiter *thread = handover->thread;
	/* A kernel thread blocks, as a rule, because it has no work. */
	bool is_idle = !wait->is_runnable && (handover->is_idle || (wait->stop && !wait->stop->ip));
	const struct op_raw_label labels[] = {
		{ OP_LABEL_STATE, wait->is_runnable ? "runnable" : "blocked" },
		{ OP_LABEL_ACTIVITY, is_idle ? OP_ACTIVITY_IDLE : "active" },
	};
	struct op_record record = {
		.type = OP_RECORD_SAMPLE,
		.time_ns = wait->until_ns,
		.sample = { .source = OP_SOURCE_SWITCHES,
			    .event = handover->waits->event,
			    .domain = OP_LOCAL_DOMAIN,
			    .cpu = wait->cpu,
			    .pid = thread->pid,
			    .tid = thread->tid,
			    .since_ns = wait->since_ns,
			    .count = wait->count,
			    .weight = wait->weight,
			    .labels = labels,
			    .nr_labels = OP_ARRAY_SIZE(labels) },
	};

	if (!wait->is_runnable)
		thread->credit_ns -= OP_MIN(thread->credit_ns, wait->weight);
	op_stop_describe(wait->stop, &record.sample);
	return op_sink_put(handover->sink, &record);
}

static bool seems_idle(const struct op_waiter *thread)
{
	return thread->credit_ns < op_wait_ledger_blocked_ns(&thread->ledger);
}

static struct op_error *hand_over(const struct op_waits *waits, struct op_waiter *thread, bool all,
				  const struct op_sink *sink)
{
	struct handover handover = { waits, thread, sink, seems_idle(thread) };

	return op_wait_ledger_drain(&thread->ledger, all, put_wait, &handover);
}

static bool take_stack(const struct op_waits *waits, struct op_waiter *thread,
		       const struct op_user_state *user)
{
	free(op_steal(thread->next_stack));
	if (!user || !user->stack_size || !op_waits_have_room(waits))
		return true;
	thread->next_stack = malloc(user->stack_size);
	thread->next_stack_size = user->stack_size;
	if (thread->next_stack)
		memcpy(thread->next_stack, user->stack, user->stack_size);
	return thread->next_stack != NULL;
}

static void leave_cpu(struct op_waits *waits, struct op_waiter *thread, const struct op_turn *turn)
{
	struct op_stop *stop = op_steal(thread->next_stop);

	if (thread->next_stack && op_stop_lacks_stack(stop))
		op_stop_take_stack(stop, op_steal(thread->next_stack), thread->next_stack_size,
				   &waits->copied_bytes);
	thread->cpu = waits->separates_cpus ? turn->cpu : OP_NONE;
	op_waiter_enter(thread,
			turn->kind == OP_TURN_PREEMPTED ? OP_WAITER_RUNNABLE : OP_WAITER_BLOCKED,
			turn->time_ns, stop);
}

/* Ends what @thread was doing, now that a switch shows whether that was a wait. */
static bool close_state(struct op_waiter *thread, const struct op_turn *turn)
{
	bool has_waited = turn->kind == OP_TURN_ON;

	if (thread->state == OP_WAITER_UNKNOWN && !has_waited)
		thread->state = OP_WAITER_RUNNING;
	/* The record of the switch in between is lost. */
	if (has_waited != op_waiter_is_waiting(thread))
		return true;
	if (turn->time_ns < thread->peeked_ns) {
		if (thread->was_found)
			return true;
		op_stop_drop_stack(thread->stop);
	}
	return op_waiter_count_until(thread, turn->time_ns);
}

/* The idle task is 0, as is a task outside our pid namespace. One that has been reaped has no id.
 */
static bool is_task(uint32_t pid, uint32_t tid)
{
	return pid && pid != OP_NONE && tid != OP_NONE;
}

struct op_error *op_waits_take_turn(struct op_waits *waits, const struct op_turn *turn,
				    const struct op_sink *sink)
{
	if (!is_task(turn->pid, turn->tid))
		return NULL;

	struct op_waiter *thread = find_thread(waits, turn->pid, turn->tid, turn->time_ns);

	OP_TRY_ALLOC(thread);
	/* Its last switch would pass for the start of a wait without end. */
	if (thread->state == OP_WAITER_EXITED)
		return NULL;
	if (turn->kind == OP_TURN_STOP) {
		op_stop_release(thread->next_stop);
		OP_TRY_ALLOC(thread->next_stop = op_stop_new(turn->sample));
		return NULL;
	}
	if (turn->kind == OP_TURN_STACK) {
		OP_TRY_ALLOC(take_stack(waits, thread, turn->sample->user_state));
		return NULL;
	}
	OP_TRY_ALLOC(close_state(thread, turn));
	if (turn->kind == OP_TURN_ON)
		op_waiter_enter(thread, OP_WAITER_RUNNING, turn->time_ns, NULL);
	else
		leave_cpu(waits, thread, turn);
	drop_next(thread);
	return op_wait_ledger_is_full(&thread->ledger) ? hand_over(waits, thread, false, sink)
						       : NULL;
}

/* Hands over all that the thread of @task has waited, and leaves it in @state. */
static struct op_error *conclude(struct op_waits *waits, const struct op_raw_task *task,
				 uint64_t time_ns, enum op_waiter_state state,
				 const struct op_sink *sink)
{
	if (!is_task(task->pid, task->tid))
		return NULL;

	struct op_waiter *thread = find_thread(waits, task->pid, task->tid, time_ns);

	OP_TRY_ALLOC(thread &&
		     (op_waiter_is_waiting(thread) || op_waiter_count_until(thread, time_ns)));
	OP_TRY(hand_over(waits, thread, true, sink));
	op_wait_ledger_free(&thread->ledger);
	op_waiter_enter(thread, state, time_ns, NULL);
	return NULL;
}

struct op_error *op_waits_precede(struct op_waits *waits, const struct op_record *record,
				  const struct op_sink *sink)
{
	struct op_waiter *thread;

	switch (record->type) {
	case OP_RECORD_EXEC:
		return conclude(waits, &record->task, record->time_ns, OP_WAITER_RUNNING, sink);
	case OP_RECORD_EXIT:
		return conclude(waits, &record->task, record->time_ns, OP_WAITER_EXITED, sink);
	case OP_RECORD_FORK:
		thread = op_map_get(&waits->threads, record->task.tid);
		if (thread && thread->state == OP_WAITER_EXITED)
			op_waits_forget(waits, thread);
		return NULL;
	case OP_RECORD_COMM:
		thread = op_map_get(&waits->threads, record->task.tid);
		break;
	case OP_RECORD_MAP:
		/* This ends an exec, during which the user registers were those of the program
		 * before. */
		thread = strcmp(record->map.path, "[vdso]")
				 ? NULL
				 : op_map_get(&waits->threads, record->map.tid);
		break;
	default:
		return NULL;
	}
	return thread ? hand_over(waits, thread, true, sink) : NULL;
}

void op_waits_doubt(struct op_waits *waits, uint64_t time_ns)
{
	waits->lost_ns = time_ns;
	op_map_each(entry, &waits->threads) {
		struct op_waiter *thread = entry->value;

		drop_next(thread);
		thread->was_peeked_at = false;
		if (op_waiter_is_waiting(thread))
			thread->is_in_doubt = true;
		else if (thread->state != OP_WAITER_EXITED)
			op_waiter_enter(thread, OP_WAITER_UNKNOWN, time_ns, NULL);
	}
}

/* A thread that seems idle may be about to work, so its waits stay for as long as they can. */
struct op_error *op_waits_hand_over(struct op_waits *waits, const struct op_sink *sink)
{
	bool is_short_of_room = waits->copied_bytes > MAX_COPIED_BYTES / 2;

	op_map_each(entry, &waits->threads)
		if (is_short_of_room || !seems_idle(entry->value))
			OP_TRY(hand_over(waits, entry->value, false, sink));
	return NULL;
}

struct op_error *op_waits_settle(struct op_waits *waits, uint64_t now_ns,
				 const struct op_sink *sink)
{
	op_map_each(entry, &waits->threads) {
		struct op_waiter *thread = entry->value;

		OP_TRY_ALLOC(op_waiter_count_until(thread, now_ns));
		OP_TRY(hand_over(waits, thread, true, sink));
	}
	return NULL;
}
