// SPDX-License-Identifier: GPL-3.0-or-later
/* Replays rings and readings of counters through the intake. No counter is needed for that. */
#include "daemon/source/perf/intake.h"
#include "daemon/source/perf/kernel.h"
#include "libutil/clock.h"
#include "tests/unit/perf_rings.h"
#include "tests/unit/unit.h"

#define MS OP_NS_PER_MS
#define KERNEL_IP UINT64_C(0xffffffff81000010)
#define COUNT 1000
#define CPUS 2

enum {
	COMMAND = 7,
	CHILD = 8,
	STRANGER = 9
};

/* The descriptor of a CPU's tracker is twice its number, and that of its sampler one more. */
struct bench {
	struct op_perf_plan plan;
	struct op_perf_cpus cpus;
	struct op_perf_cpu cpu[CPUS];
	struct op_perf_stream *samples[CPUS], *side_band;
	struct op_perf_intake intake;
	uint64_t running_ns[2 * CPUS];
	uint64_t time_ns;

	uint64_t by_cpu[CPUS], by_pid[STRANGER + 1], weight;
	uint64_t thinned, noted_ns;
};

struct op_perf_reading __wrap_op_perf_read(int fd);
struct op_perf_reading __wrap_op_perf_read(int fd)
{
	const struct bench *bench = mock_ptr_type(const struct bench *);

	return (struct op_perf_reading){ .running_ns = bench->running_ns[fd] };
}

static struct op_error *add_up(void *arg, const struct op_record *record)
{
	struct bench *bench = arg;

	if (record->type == OP_RECORD_SAMPLE) {
		bench->by_cpu[record->sample.cpu] += record->sample.count;
		bench->by_pid[record->sample.pid] += record->sample.count;
		bench->weight += record->sample.weight;
	} else if (record->type == OP_RECORD_TALLY) {
		assert_int_equal(record->tally.outcome, OP_DISCARDED_THINNED);
		bench->thinned += record->tally.count;
	} else if (record->type == OP_RECORD_NOTE) {
		assert_non_null(strstr(record->note.text, "LLC_MISSES had to take turns"));
		bench->noted_ns += record->note.amount;
	}
	return NULL;
}

static int set_up(void **state)
{
	const struct op_perf_sampler sampler = { .needs_counter = true };
	struct bench *bench = calloc(1, sizeof(*bench));

	require(bench);
	bench->plan = (struct op_perf_plan){
		.target.kind = OP_TARGET_COMMAND,
		.events = { { .name = "LLC_MISSES", .count = COUNT } },
		.samplers = { { .type = PERF_TYPE_HARDWARE } },
		.periods = { { { COUNT }, 1 } },
		.nr_events = 1,
		.format.event = bench->plan.events,
	};
	bench->cpus.plan = &bench->plan;
	for (int id = 0; id < CPUS; id++) {
		struct op_perf_cpu *cpu = &bench->cpu[id];
		const struct op_perf_origin origin = { &bench->plan.format, .cpu = id };

		cpu->witness = -1;
		require(op_vec_push(&cpu->side_band.writers, 2 * id));
		require(op_vec_push(&cpu->samplers, sampler));
		cpu->samplers.items[0].fd = 2 * id + 1;
		require(op_map_put(&bench->cpus.by_id, id, cpu));
		bench->samples[id] = fake_stream(&bench->cpus.merger, origin, 1 << 20);
	}
	bench->side_band = fake_stream(
		&bench->cpus.merger,
		(struct op_perf_origin){ &bench->plan.format, .side_band = true }, 1 << 12);
	require(op_vec_push(&bench->cpus.threads, (struct op_thread_id){ COMMAND, COMMAND }));
	assert_ok(op_perf_intake_open(&bench->intake, &bench->cpus, 1));
	bench->intake.eager_until_ns = UINT64_MAX;
	*state = bench;
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	op_perf_intake_close(&bench->intake);
	fake_streams_free(&bench->cpus.merger);
	for (int id = 0; id < CPUS; id++) {
		op_vec_free(&bench->cpu[id].side_band.writers);
		op_vec_free(&bench->cpu[id].samplers);
	}
	op_map_free(&bench->cpus.by_id);
	op_vec_free(&bench->cpus.threads);
	free(bench);
	return 0;
}

static void put_samples(struct bench *bench, int cpu, uint32_t pid, uint64_t ip, int count)
{
	uint16_t mode = ip == KERNEL_IP ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

	while (count--) {
		bench->time_ns++;
		fake_record(bench->samples[cpu], PERF_RECORD_SAMPLE, mode,
			    FAKE_WORDS(ip, fake_pair(pid, pid), bench->time_ns));
	}
}

/* The command has been on @cpu for @wanted_ms more, and the event had a counter for @counted_ms. */
static void run_on(struct bench *bench, size_t cpu, uint64_t wanted_ms, uint64_t counted_ms)
{
	bench->running_ns[2 * cpu] += wanted_ms * MS;
	bench->running_ns[2 * cpu + 1] += counted_ms * MS;
	put_samples(bench, (int)cpu, COMMAND, FAKE_CODE, (int)counted_ms);
}

static void drain(struct bench *bench)
{
	/* One reading for each tracker, and one for each sampler. */
	will_return_count(__wrap_op_perf_read, bench, 2 * CPUS);
	bench->intake.next_turns_ns = 0;
	op_perf_merger_mark(&bench->cpus.merger);
	assert_ok(op_perf_intake_drain(&bench->intake, &(struct op_sink){ add_up, bench }, true));
}

static void an_event_that_keeps_its_counter_is_not_scaled(void **state)
{
	struct bench *bench = *state;

	run_on(bench, 0, 1000, 1000);
	run_on(bench, 1, 1001, 1000); /* two clocks drift this much */
	drain(bench);
	assert_int_equal(bench->by_pid[COMMAND], 2000);
	assert_int_equal(bench->noted_ns, 0);
}

static void turns_are_scaled_on_each_cpu_and_noted(void **state)
{
	struct bench *bench = *state;

	run_on(bench, 0, 1000, 250);
	run_on(bench, 1, 1000, 1000);
	drain(bench);
	assert_int_equal(bench->by_cpu[0], 1000);
	assert_int_equal(bench->by_cpu[1], 1000);
	assert_int_equal(bench->weight, 2000 * COUNT);
	assert_int_equal(bench->noted_ns, 750 * MS);

	run_on(bench, 0, 500, 500);
	run_on(bench, 1, 3000, 2000);
	drain(bench);
	assert_int_equal(bench->by_cpu[0], 1500);
	assert_in_range(bench->by_cpu[1], 3990, 4010);
	assert_int_equal(bench->noted_ns, 1750 * MS);
}

static void time_without_any_turn_counts_at_the_next(void **state)
{
	struct bench *bench = *state;

	run_on(bench, 0, 300, 0);
	drain(bench);
	assert_int_equal(bench->noted_ns, 300 * MS);
	run_on(bench, 0, 100, 100);
	drain(bench);
	assert_int_equal(bench->by_cpu[0], 400);
}

static void a_shorter_period_is_thinned_and_tallied(void **state)
{
	struct bench *bench = *state;

	bench->plan.periods[0].of[0] = COUNT * 9 / 10;
	run_on(bench, 0, 10000, 10000);
	drain(bench);
	assert_in_range(bench->by_cpu[0], 8990, 9010);
	assert_int_equal(bench->by_cpu[0] + bench->thinned, 10000);
}

static void whole_cpus_give_only_the_familys_samples(void **state)
{
	struct bench *bench = *state;

	bench->intake.wide_until_ns = UINT64_MAX;
	put_samples(bench, 0, CHILD, FAKE_CODE, 100); /* an earlier owner of that id */
	fake_task(bench->side_band, PERF_RECORD_FORK, CHILD, COMMAND, ++bench->time_ns);
	put_samples(bench, 0, COMMAND, FAKE_CODE, 1);
	put_samples(bench, 1, CHILD, FAKE_CODE, 2);
	put_samples(bench, 1, STRANGER, KERNEL_IP, 100);
	put_samples(bench, 1, 0, KERNEL_IP, 100);
	fake_task(bench->side_band, PERF_RECORD_EXIT, CHILD, COMMAND, ++bench->time_ns);
	put_samples(bench, 0, CHILD, KERNEL_IP, 4);   /* it frees its memory */
	put_samples(bench, 0, CHILD, FAKE_CODE, 100); /* a set-user-ID program */
	bench->time_ns += OP_NS_PER_S;
	put_samples(bench, 0, CHILD, KERNEL_IP, 100); /* a later owner of that id */
	drain(bench);
	assert_int_equal(bench->by_pid[COMMAND], 1);
	assert_int_equal(bench->by_pid[CHILD], 6);
	assert_int_equal(bench->by_cpu[0] + bench->by_cpu[1], 7);
	assert_int_equal(bench->intake.ended, 1);
}

static void a_thread_whose_fork_was_lost_counts_once_it_has_its_own_samplers(void **state)
{
	struct bench *bench = *state;

	put_samples(bench, 0, CHILD, FAKE_CODE, 100);
	bench->intake.wide_until_ns = bench->time_ns + 1;
	put_samples(bench, 0, CHILD, FAKE_CODE, 5);
	drain(bench);
	assert_int_equal(bench->by_pid[CHILD], 5);
}

static bool needs_cpus_after(struct op_perf_family *family, bool has_them, uint64_t ended,
			     uint64_t samples, uint64_t now_s)
{
	family->ended += ended;
	family->samples[0] += samples;
	return op_perf_family_needs_cpus(family, has_them, now_s * OP_NS_PER_S);
}

static void whole_cpus_are_sampled_only_while_threads_are_brief(void **state)
{
	struct op_perf_family *family = &((struct bench *)*state)->intake.family;

	assert_false(needs_cpus_after(family, false, 7, 0, 1));
	assert_false(needs_cpus_after(family, false, 10, 1000, 2));
	assert_true(needs_cpus_after(family, false, 10, 10, 2));
	assert_true(needs_cpus_after(family, true, 0, 9000, 11));
	assert_false(needs_cpus_after(family, true, 0, 1000, 12));
}

static void many_threads_that_stay_and_do_little_need_whole_cpus(void **state)
{
	struct op_perf_family *family = &((struct bench *)*state)->intake.family;

	for (uint32_t tid = 100; tid < 200; tid++)
		require(op_perf_family_add(family, COMMAND, tid));
	assert_true(needs_cpus_after(family, false, 0, 100, 1));
	assert_false(needs_cpus_after(family, true, 0, 100, 11));
}

static void threads_that_outlast_the_recording_count_as_unseen_once(void **state)
{
	struct bench *bench = *state;
	const struct op_sink sink = { add_up, bench };

	fake_task(bench->side_band, PERF_RECORD_FORK, CHILD, COMMAND, ++bench->time_ns);
	drain(bench);
	assert_int_equal(bench->intake.ended_unseen, 0);
	assert_ok(op_perf_intake_drain(&bench->intake, &sink, false));
	assert_ok(op_perf_intake_drain(&bench->intake, &sink, false));
	assert_int_equal(bench->intake.ended_unseen, 2);
}

int main(void)
{
#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		BENCH_TEST(an_event_that_keeps_its_counter_is_not_scaled),
		BENCH_TEST(turns_are_scaled_on_each_cpu_and_noted),
		BENCH_TEST(time_without_any_turn_counts_at_the_next),
		BENCH_TEST(a_shorter_period_is_thinned_and_tallied),
		BENCH_TEST(whole_cpus_give_only_the_familys_samples),
		BENCH_TEST(whole_cpus_are_sampled_only_while_threads_are_brief),
		BENCH_TEST(a_thread_whose_fork_was_lost_counts_once_it_has_its_own_samplers),
		BENCH_TEST(many_threads_that_stay_and_do_little_need_whole_cpus),
		BENCH_TEST(threads_that_outlast_the_recording_count_as_unseen_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
