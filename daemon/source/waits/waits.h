// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Times each thread's waits from the kernel's records of its switches, and makes samples of them.
 * It calls no kernel: what the records leave open is for peek.h to find out.
 */
#pragma once

#include "daemon/source/waits/ledger.h"
#include "libutil/map.h"

/* What a record says of a thread. The first two, in either order, lead up to one of the next two.
 */
enum op_turn_kind {
	OP_TURN_STOP,  /* it is about to leave its CPU, at the place of the sample */
	OP_TURN_STACK, /* likewise, and the sample has a copy of its stack. Many are missing */
	OP_TURN_BLOCKED,
	OP_TURN_PREEMPTED,
	OP_TURN_ON,
};

struct op_turn {
	enum op_turn_kind kind;
	uint32_t pid, tid, cpu;
	uint64_t time_ns;
	const struct op_raw_sample *sample;
};

enum op_waiter_state {
	OP_WAITER_UNKNOWN,
	OP_WAITER_RUNNING,
	OP_WAITER_BLOCKED,
	OP_WAITER_RUNNABLE,
	OP_WAITER_EXITED,
};

/* A thread. */
struct op_waiter {
	uint32_t pid, tid;
	uint32_t cpu; /* the one that it has left, if CPUs are kept apart; else OP_NONE */
	enum op_waiter_state state;
	uint64_t changed_ns; /* since when it has been in that state */
	uint64_t counted_ns; /* up to when that time is in the ledger, or in its credit */
	struct op_stop *stop;

	bool seems_gone;    /* at the last settling. Its last records may have come after that */
	bool is_in_doubt;   /* records were lost during its wait */
	bool was_peeked_at; /* in this state */
	bool was_found;	    /* waiting, by a peek, so that no record vouches for its stop */
	uint64_t peeked_ns; /* when its stack was read, or 0. Void if it has run before then */

	/* What has come for the switch under way. */
	struct op_stop *next_stop;
	void *next_stack;
	size_t next_stack_size;

	uint64_t credit_ns; /* for how long it may block without counting as idle */
	struct op_wait_ledger ledger;
};

/* Set the first three members, and zero the rest. */
struct op_waits {
	const struct op_event *event;
	uint32_t stack_size; /* of a copy; 0 if none is taken */
	bool separates_cpus;

	struct op_map threads; /* of struct op_waiter, by tid */
	size_t copied_bytes;   /* of all stacks that are held */
	uint64_t lost_ns;      /* when records were last lost */
};

/* Forgets every thread. */
void op_waits_clear(struct op_waits *waits);
/* Forgets one, with what it has in its ledger. */
void op_waits_forget(struct op_waits *waits, struct op_waiter *thread);

/* A thread that exists at @time_ns, and may be waiting. False when out of memory. */
op_must_check bool op_waits_expect(struct op_waits *waits, uint32_t pid, uint32_t tid,
				   uint64_t time_ns);

/* These three take their records in the order of time. */
op_must_check struct op_error *
op_waits_take_turn(struct op_waits *waits, const struct op_turn *turn, const struct op_sink *sink);
/* Before @sink gets @record, which may end the thread or the program that its waits belong to. */
op_must_check struct op_error *op_waits_precede(struct op_waits *waits,
						const struct op_record *record,
						const struct op_sink *sink);
/* Some records before @time_ns were lost. */
void op_waits_doubt(struct op_waits *waits, uint64_t time_ns);

/* After each drain: hands over the waits that later records would not change. */
op_must_check struct op_error *op_waits_hand_over(struct op_waits *waits,
						  const struct op_sink *sink);
/* Hands over all waiting up to @now_ns, also of the waits that go on. */
op_must_check struct op_error *op_waits_settle(struct op_waits *waits, uint64_t now_ns,
					       const struct op_sink *sink);

/* Puts @thread in @state from @time_ns on, and takes @stop. A wait that it was in is not counted.
 */
void op_waiter_enter(struct op_waiter *thread, enum op_waiter_state state, uint64_t time_ns,
		     struct op_stop *stop);

/* Counts its time up to then, as credit or as waiting, unless in doubt. False when out of memory.
 */
op_must_check bool op_waiter_count_until(struct op_waiter *thread, uint64_t time_ns);

static inline bool op_waiter_is_waiting(const struct op_waiter *thread)
{
	return thread->state == OP_WAITER_BLOCKED || thread->state == OP_WAITER_RUNNABLE;
}

/* Whether the memory for copies of stacks allows another. */
bool op_waits_have_room(const struct op_waits *waits);
