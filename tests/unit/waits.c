// SPDX-License-Identifier: GPL-3.0-or-later
/* Threads' waits from scripted switches, with the losses and the orders that a real run seldom has.
 */
#include "daemon/source/waits/peek.h"
#include "daemon/x86/registers.h"
#include "tests/unit/unit.h"

#define TID 7
#define US UINT64_C(1000)
#define MS OP_NS_PER_MS
#define NR_CALLERS 3 /* the first stands for a stack that is missing */

struct bench {
	struct op_waits waits;
	struct op_sink sink;
	uint64_t now_ns;
	uint64_t weights[NR_CALLERS], count, idle_ns, runnable_ns, nr_samples;
};

/* The one word of a scripted stack is its caller. */
static struct op_error *take(void *arg, const struct op_record *record)
{
	const struct op_raw_sample *sample = &record->sample;
	const uint64_t *stack = sample->user_state ? sample->user_state->stack : NULL;
	struct bench *bench = arg;

	assert_int_equal(sample->tid, TID);
	assert_true(sample->weight <= record->time_ns - sample->since_ns);
	bench->weights[stack ? *stack : 0] += sample->weight;
	bench->count += sample->count;
	bench->nr_samples++;
	bench->runnable_ns += strcmp(sample->labels[0].value, "runnable") ? 0 : sample->weight;
	bench->idle_ns += strcmp(sample->labels[1].value, "idle") ? 0 : sample->weight;
	return NULL;
}

static int set_up(void **state)
{
	static const struct op_event event;
	struct bench *bench = calloc(1, sizeof(*bench));

	require(bench);
	*bench = (struct bench){ .waits = { .event = &event, .stack_size = 8 },
				 .sink = { take, bench },
				 .now_ns = OP_NS_PER_S };
	*state = bench;
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	op_waits_clear(&bench->waits);
	assert_int_equal(bench->waits.copied_bytes, 0);
	free(bench);
	return 0;
}

static void turn(struct bench *bench, enum op_turn_kind kind, const struct op_raw_sample *sample)
{
	assert_ok(op_waits_take_turn(&bench->waits,
				     &(struct op_turn){ kind, TID, TID, 0, bench->now_ns, sample },
				     &bench->sink));
}

static void run_for(struct bench *bench, uint64_t ns)
{
	turn(bench, OP_TURN_ON, NULL);
	bench->now_ns += ns;
}

/* Always at one address and with one stack pointer. With a @caller of 0 the copy is lost. */
static void stop_for(struct bench *bench, enum op_turn_kind kind, uint64_t caller, uint64_t ns)
{
	const uint64_t address = 0xffffffff81000000;
	uint64_t registers[OP_X86_NR_REGISTERS];
	const struct op_user_state user = { true, OP_X86_PERF_REGISTERS, registers, &caller,
					    .stack_size = sizeof(caller) };
	const struct op_raw_sample sample = { .chains = { { OP_MODE_KERNEL, 1, &address } },
					      .nr_chains = 1,
					      .user_state = &user };

	memset(registers, 1, sizeof(registers));
	if (caller)
		turn(bench, OP_TURN_STACK, &sample);
	turn(bench, OP_TURN_STOP, &sample);
	turn(bench, kind, NULL);
	bench->now_ns += ns;
}

static void settle(struct bench *bench)
{
	assert_ok(op_waits_settle(&bench->waits, bench->now_ns, &bench->sink));
}

static void a_wait_across_dumps_counts_once_and_in_full(void **state)
{
	struct bench *bench = *state;

	run_for(bench, 10 * MS);
	stop_for(bench, OP_TURN_BLOCKED, 1, 300 * MS);
	settle(bench);
	assert_int_equal(bench->weights[1], 300 * MS);
	settle(bench);
	bench->now_ns += 200 * MS;
	run_for(bench, MS);
	stop_for(bench, OP_TURN_PREEMPTED, 2, 4 * MS);
	settle(bench);
	assert_int_equal(bench->weights[1], 500 * MS);
	assert_int_equal(bench->weights[2], 4 * MS);
	assert_int_equal(bench->runnable_ns, 4 * MS);
	assert_int_equal(bench->count, 2);
	assert_int_equal(bench->idle_ns, 0);
}

/* Only the first tenth of each drain has copies, as when the ring for them is full. */
static void missing_copies_change_neither_the_time_nor_the_shares(void **state)
{
	struct bench *bench = *state;
	uint64_t truth[NR_CALLERS] = { 0 }, seed = 1;

	for (int i = 0; i < 100000; i++) {
		uint64_t caller = 1 + i % 2;
		uint64_t ns = caller == 1 ? 2 * US + random_below(&seed, 9 * US)
					  : 5 * US + random_below(&seed, 30 * US);

		run_for(bench, 2 * US);
		stop_for(bench, OP_TURN_BLOCKED, i % 1000 < 100 ? caller : 0, ns);
		truth[caller] += ns;
		if (i % 1000 == 999)
			assert_ok(op_waits_hand_over(&bench->waits, &bench->sink));
	}
	settle(bench);
	assert_int_equal(bench->count, 100000);
	assert_int_equal(bench->weights[0] + bench->weights[1] + bench->weights[2],
			 truth[1] + truth[2]);
	assert_in_range(bench->weights[0], 0, truth[1] / 1000);
	assert_in_range(bench->weights[1], truth[1] * 0.98, truth[1] * 1.02);
	assert_in_range(bench->nr_samples, 10000, 10010);
}

static void a_long_wait_without_a_copy_gets_no_short_ones_callers(void **state)
{
	struct bench *bench = *state;

	run_for(bench, MS);
	stop_for(bench, OP_TURN_BLOCKED, 1, 10 * US);
	run_for(bench, MS);
	stop_for(bench, OP_TURN_BLOCKED, 0, 15 * MS);
	run_for(bench, MS);
	settle(bench);
	assert_int_equal(bench->weights[1], 10 * US);
	assert_int_equal(bench->weights[0], 15 * MS);
}

static void a_thread_is_idle_unless_it_works_before_or_soon_after(void **state)
{
	struct bench *bench = *state;

	run_for(bench, 50 * US);
	stop_for(bench, OP_TURN_BLOCKED, 1, 2000 * MS);
	run_for(bench, 0);
	assert_ok(op_waits_hand_over(&bench->waits, &bench->sink));
	bench->now_ns += 3 * MS;
	stop_for(bench, OP_TURN_BLOCKED, 1, 1000 * MS);
	settle(bench);
	assert_int_equal(bench->idle_ns, 0);
	bench->now_ns += 5000 * MS;
	settle(bench);
	assert_int_equal(bench->idle_ns, 5000 * MS);
}

static void tell(struct bench *bench, enum op_record_type type)
{
	assert_ok(op_waits_precede(&bench->waits,
				   &(struct op_record){ .type = type,
							.time_ns = bench->now_ns,
							.task = { .pid = TID, .tid = TID } },
				   &bench->sink));
}

static void an_exit_ends_the_waiting_until_the_id_is_used_again(void **state)
{
	struct bench *bench = *state;

	run_for(bench, MS);
	stop_for(bench, OP_TURN_BLOCKED, 1, 5 * MS);
	run_for(bench, MS);
	tell(bench, OP_RECORD_EXIT);
	assert_int_equal(bench->weights[1], 5 * MS);
	stop_for(bench, OP_TURN_BLOCKED, 1, 1000 * MS);
	settle(bench);
	assert_int_equal(bench->weights[1], 5 * MS);
	tell(bench, OP_RECORD_FORK);
	run_for(bench, MS);
	stop_for(bench, OP_TURN_BLOCKED, 2, 3 * MS);
	settle(bench);
	assert_int_equal(bench->weights[2], 3 * MS);
}

static void a_wait_whose_end_was_lost_is_not_guessed(void **state)
{
	struct bench *bench = *state;

	run_for(bench, MS);
	stop_for(bench, OP_TURN_BLOCKED, 1, 100 * MS);
	op_waits_doubt(&bench->waits, bench->now_ns);
	stop_for(bench, OP_TURN_BLOCKED, 2, 7 * MS);
	run_for(bench, MS);
	settle(bench);
	assert_int_equal(bench->weights[1], 0);
	assert_int_equal(bench->weights[2], 7 * MS);

	/* It may have woken, and stopped elsewhere, before either of these. */
	stop_for(bench, OP_TURN_BLOCKED, 1, 100 * MS);
	op_waits_doubt(&bench->waits, bench->now_ns);
	settle(bench);
	run_for(bench, MS);
	settle(bench);
	assert_int_equal(bench->weights[1], 0);
}

static void a_stack_that_was_read_after_the_thread_woke_is_void(void **state)
{
	struct bench *bench = *state;
	uint64_t *stack = malloc(sizeof(*stack));

	require(stack);
	*stack = 2;
	run_for(bench, MS);
	stop_for(bench, OP_TURN_BLOCKED, 0, 30 * MS);

	struct op_waiter *thread = op_map_get(&bench->waits.threads, TID);

	require(thread);
	op_stop_take_stack(thread->stop, stack, sizeof(*stack), &bench->waits.copied_bytes);
	thread->peeked_ns = bench->now_ns + 1;
	run_for(bench, MS);
	settle(bench);
	assert_int_equal(bench->weights[0], 30 * MS);
}

static void procs_files_tell_the_state_and_the_place(void **state)
{
	uint64_t sp = 0, ip = 0;

	(void)state;
	assert_true(op_peek_parse_place(op_span_of("0 0x3 0x0 0x1 0x0 0x0 0x0 0x7ffd10 0x7f1234\n"),
					&sp, &ip));
	assert_int_equal(sp, 0x7ffd10);
	assert_int_equal(ip, 0x7f1234);
	assert_true(op_peek_parse_place(op_span_of("-1 0x10 0x20\n"), &sp, &ip));
	assert_false(op_peek_parse_place(op_span_of("running\n"), &sp, &ip));
	assert_true(op_peek_parse_is_blocked(op_span_of("9 (a) R (b) S 1 9")));
	assert_false(op_peek_parse_is_blocked(op_span_of("9 (a) S (b) R 1 9")));
	assert_false(op_peek_parse_is_blocked(op_span_of("9 (a) Z 1 9")));
}

#define bench_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		bench_test(a_wait_across_dumps_counts_once_and_in_full),
		bench_test(missing_copies_change_neither_the_time_nor_the_shares),
		bench_test(a_long_wait_without_a_copy_gets_no_short_ones_callers),
		bench_test(a_thread_is_idle_unless_it_works_before_or_soon_after),
		bench_test(an_exit_ends_the_waiting_until_the_id_is_used_again),
		bench_test(a_wait_whose_end_was_lost_is_not_guessed),
		bench_test(a_stack_that_was_read_after_the_thread_woke_is_void),
		cmocka_unit_test(procs_files_tell_the_state_and_the_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
