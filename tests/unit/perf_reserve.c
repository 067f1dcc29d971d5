// SPDX-License-Identifier: GPL-3.0-or-later
/* Rescuing perf's rings into their reserves while the merger is held up. */
#include "daemon/source/perf/rescuer.h"
#include "libutil/clock.h"
#include "libutil/thread.h"
#include "tests/unit/perf_rings.h"
#include "tests/unit/unit.h"

#define RING_SIZE 512
#define RECORD_SIZE 48 /* of samples and forks alike. It divides neither a ring nor a reserve */
#define RING_RECORDS (RING_SIZE / RECORD_SIZE)
#define RACED_RECORDS 50000

/* Records are numbered from 1, and each has its number for a time. */
struct bench {
	struct op_event event;
	struct op_perf_format format;
	struct op_perf_merger merger;
	struct op_perf_stream *samples, *tasks;
	uint64_t written, read;
	uint64_t outcomes[OP_NR_OUTCOMES], notes;
	void (*hold_up)(struct bench *bench); /* happens once, while the sink has a sample */
};

static void put_sample(struct bench *bench)
{
	const uint64_t number = ++bench->written;

	fake_record(bench->samples, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
		    FAKE_WORDS(number, fake_pair(7, 7), number, 1, number));
}

static bool has_room(const struct op_perf_stream *stream)
{
	const struct op_perf_ring *ring = &stream->ring;
	const uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);

	return op_perf_ring_written(ring) - tail + RECORD_SIZE <= RING_SIZE;
}

static void fill(struct bench *bench)
{
	while (has_room(bench->samples))
		put_sample(bench);
}

static void fill_ring_and_reserve(struct bench *bench)
{
	do {
		fill(bench);
		op_perf_ring_rescue(&bench->samples->ring);
	} while (has_room(bench->samples));
}

static struct op_error *check(void *arg, const struct op_record *record)
{
	struct bench *bench = arg;

	if (record->type == OP_RECORD_SAMPLE) {
		void (*hold_up)(struct bench *) = op_steal(bench->hold_up);

		if (hold_up)
			hold_up(bench);
		assert_int_equal(record->time_ns, ++bench->read);
		assert_int_equal(record->sample.chains[0].addresses[0], bench->read);
	} else if (record->type == OP_RECORD_FORK) {
		assert_int_equal(record->task.pid, ++bench->read);
	} else if (record->type == OP_RECORD_TALLY) {
		bench->outcomes[record->tally.outcome] += record->tally.count;
	}
	bench->notes += record->type == OP_RECORD_NOTE;
	return NULL;
}

static void drain(struct bench *bench)
{
	op_perf_merger_mark(&bench->merger);
	assert_ok(op_perf_merger_drain(&bench->merger, &(struct op_sink){ check, bench }));
}

static void drain_all(struct bench *bench)
{
	drain(bench);
	assert_int_equal(bench->read, bench->written);
	assert_null(bench->samples->ring.reserve);
	assert_int_equal(bench->samples->ring.control->data_tail,
			 bench->samples->ring.control->data_head);
}

static int set_up(void **state)
{
	struct bench *bench = *state = calloc(1, sizeof(*bench));

	require(bench);
	bench->format = (struct op_perf_format){ .sample_type = PERF_SAMPLE_CALLCHAIN,
						 .max_stack = 4,
						 .event = &bench->event };
	bench->samples = fake_stream(
		&bench->merger, (struct op_perf_origin){ .format = &bench->format }, RING_SIZE);
	bench->tasks = fake_stream(&bench->merger,
				   (struct op_perf_origin){ &bench->format, .side_band = true },
				   RING_SIZE);
	return 0;
}

static int tear_down(void **state)
{
	fake_streams_free(&((struct bench *)*state)->merger);
	free(*state);
	return 0;
}

static void a_ring_with_room_or_no_reserve_is_left_alone(void **state)
{
	struct bench *bench = *state;

	for (int i = 0; i < RING_RECORDS / 2; i++)
		put_sample(bench);
	op_perf_ring_rescue(&bench->samples->ring);
	assert_null(bench->samples->ring.reserve);

	bench->samples->ring.reserve_size = 0;
	fill_ring_and_reserve(bench);
	assert_int_equal(bench->written, RING_RECORDS);
	assert_false(op_perf_ring_was_jammed(&bench->samples->ring));
	drain_all(bench);
}

/* The rounds begin at every offset of the rings and of the reserves. */
static void rescued_records_keep_their_order(void **state)
{
	struct bench *bench = *state;
	uint64_t seed = 1;

	for (int round = 0; round < 1000; round++) {
		for (uint64_t count = random_below(&seed, 4 * RING_RECORDS); count--;) {
			if (random_below(&seed, 3)) {
				put_sample(bench);
			} else {
				bench->written++;
				fake_task(bench->tasks, PERF_RECORD_FORK, bench->written, 1,
					  bench->written);
			}
			if (has_room(bench->samples) && has_room(bench->tasks) &&
			    random_below(&seed, 4))
				continue;
			op_perf_ring_rescue(&bench->samples->ring);
			op_perf_ring_rescue(&bench->tasks->ring);
		}
		drain_all(bench);
	}
}

static void the_record_in_hand_outlasts_its_place(void **state)
{
	struct bench *bench = *state;

	for (int is_in_reserve = 0; is_in_reserve < 2; is_in_reserve++) {
		fill(bench);
		if (is_in_reserve)
			op_perf_ring_rescue(&bench->samples->ring);
		bench->hold_up = fill_ring_and_reserve;
		drain(bench);
		assert_int_equal(bench->written - bench->read, 4 * RING_RECORDS);
		drain_all(bench);
	}
}

static void a_full_reserve_is_blamed_for_its_own_losses_only(void **state)
{
	struct bench *bench = *state;

	fake_record(bench->samples, PERF_RECORD_LOST, 0, FAKE_WORDS(1, 200));
	fill_ring_and_reserve(bench);
	assert_int_equal(bench->written, 5 * RING_RECORDS);
	drain_all(bench);
	fake_record(bench->samples, PERF_RECORD_LOST, 0, FAKE_WORDS(1, 30));
	fill(bench);
	drain_all(bench);
	fake_record(bench->samples, PERF_RECORD_LOST, 0, FAKE_WORDS(1, 4));
	drain_all(bench);
	assert_int_equal(bench->outcomes[OP_LOST_BEHIND], 30);
	assert_int_equal(bench->outcomes[OP_LOST_OVERFLOW], 204);
}

/* Without a count of losses to read, a ring that was full gets a note. */
static void a_ring_that_was_full_before_its_rescue_is_doubted(void **state)
{
	struct bench *bench = *state;

	bench->samples->max_record = RECORD_SIZE;
	for (int i = 0; i < 3 * RING_RECORDS; i++) {
		put_sample(bench);
		op_perf_ring_rescue(&bench->samples->ring);
	}
	drain_all(bench);
	assert_int_equal(bench->notes, 0);

	fill(bench);
	op_perf_ring_rescue(&bench->samples->ring);
	drain_all(bench);
	assert_int_equal(bench->notes, 1);
}

/* It overwrites what it has rescued at once, perhaps while the merger is copying that. */
static void *write_and_rescue(void *arg)
{
	struct bench *bench = arg;

	while (bench->written < RACED_RECORDS) {
		op_perf_ring_rescue(&bench->samples->ring);
		put_sample(bench);
	}
	return NULL;
}

static void a_rescue_may_come_at_any_moment(void **state)
{
	struct bench *bench = *state;
	pthread_t thread;

	/* With room for all, neither thread has to wait for the other. */
	bench->samples->ring.reserve_size = 4 << 20;
	require(!op_thread_start(write_and_rescue, bench, &thread));
	while (bench->read < RACED_RECORDS && !bench->outcomes[OP_LOST_MALFORMED])
		drain(bench);
	pthread_join(thread, NULL);
	drain_all(bench);
}

static void the_rescuer_comes_only_when_the_reader_is_late(void **state)
{
	struct bench *bench = *state;
	struct op_perf_rescuer *rescuer = NULL;

	assert_ok(op_perf_rescuer_start(&rescuer));
	require(op_perf_rescuer_add(rescuer, &bench->samples->ring));
	fill(bench);
	op_perf_rescuer_expect(rescuer, 600 * OP_NS_PER_S);
	usleep(50000);
	assert_false(has_room(bench->samples));

	op_perf_rescuer_expect(rescuer, 0);
	for (int i = 0; i < 3; i++) {
		while (!has_room(bench->samples))
			usleep(1000);
		fill(bench);
	}
	op_perf_rescuer_remove(rescuer, &bench->samples->ring);
	op_perf_rescuer_stop(rescuer);
	drain_all(bench);
}

#define bench_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		bench_test(a_ring_with_room_or_no_reserve_is_left_alone),
		bench_test(rescued_records_keep_their_order),
		bench_test(the_record_in_hand_outlasts_its_place),
		bench_test(a_full_reserve_is_blamed_for_its_own_losses_only),
		bench_test(a_ring_that_was_full_before_its_rescue_is_doubted),
		bench_test(a_rescue_may_come_at_any_moment),
		bench_test(the_rescuer_comes_only_when_the_reader_is_late),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
