// SPDX-License-Identifier: GPL-3.0-or-later
/* Merging of older history, by a writer whose clocks the test sets. */
#include "tests/unit/unit.h"

#include "libop/store/history/tiers.h"
#include "libop/store/reader.h"
#include "libop/store/writer.h"

#define PROFILE "samples/current"
#define MINUTE UINT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define EPOCH (20000 * DAY) /* times are in seconds after this */
#define JIT_PID 42
#define JIT_START 0x1000

struct bench {
	struct op_session *session;
	struct op_writer *writer;
	struct op_buffer log;
	struct op_notifier notifier;
	const char *host;
	unsigned width;	  /* each slice has this many addresses, with a sample each */
	uint64_t samples; /* that have been written */
};

static uint64_t ns_of(uint64_t second)
{
	return (EPOCH + second) * OP_NS_PER_S;
}

static void close_bench(struct bench *bench)
{
	op_writer_close(bench->writer);
	op_session_close(bench->session);
	op_buffer_free(&bench->log);
}

static void open_bench(struct bench *bench, const char *folder, struct op_retention retention)
{
	*bench = (struct bench){ .notifier = { append_line, &bench->log }, "host", 1 };
	retention.merges = true;
	assert_int_equal(chdir(folder), 0);
	assert_ok(op_session_open(folder, NULL, &bench->session));
	assert_ok(op_session_lock(bench->session, NULL));
	assert_ok(op_writer_open(bench->session, retention, &bench->notifier, &bench->writer));
}

#define BENCH(name, ...)                           \
	op_cleanup(close_bench) struct bench name; \
	open_bench(&(name), *state, (struct op_retention){ __VA_ARGS__ })

/* Writes the 10 s from @second on, which ran unnamed generated code, and waits for the merging. */
static void record(struct bench *bench, uint64_t second)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	op_cleanup(op_packed_slice_free) struct op_packed_slice packed = { 0 };
	const struct op_image image = { OP_IMAGE_ANON, .path = "anon", .tgid = JIT_PID, JIT_START,
					UINT32_MAX };
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	require(slice && op_slice_set_setup(slice, &(struct op_setup){ .host = bench->host }));
	slice->start_ns = ns_of(second);
	slice->end_ns = ns_of(second + 10);
	key.event = op_slice_event(slice, &(struct op_event){ .count = 1 });
	key.domain = op_slice_domain(slice, &(struct op_domain){ .local = true });
	for (uint64_t i = 0; i < bench->width; i++) {
		const uint64_t offset = i ? op_hash(1, i) % INT32_MAX : 0;

		key.stack = op_slice_stack(
			slice, OP_NONE,
			op_slice_frame(slice, op_slice_image(slice, &image), offset));
		require(op_slice_count_when(slice, op_slice_sample(slice, &key), slice->start_ns, 1,
					    1));
	}
	bench->samples += bench->width;
	assert_ok(op_slice_pack(slice, &packed));
	packed.boot_ns = slice->end_ns;
	assert_ok(op_writer_append_packed(bench->writer, &packed));
	op_writer_settle(bench->writer);
}

static void record_every(struct bench *bench, uint64_t step, uint64_t from, uint64_t to)
{
	for (uint64_t second = from; second < to; second += step)
		record(bench, second);
}

struct reading {
	uint64_t samples, named, nr_slices;
	uint32_t longest_period_s;
	struct op_range_read read;
	char warnings[512];
};

static struct op_error *count_slice(void *arg, const struct op_slice *slice)
{
	struct reading *reading = arg;

	reading->nr_slices++;
	reading->longest_period_s = OP_MAX(reading->longest_period_s, slice->setup.merged_s);
	op_vec_each(sample, &slice->samples) {
		reading->samples += sample->count;
		if (slice->frames.items[op_sample_frame(slice, sample)].symbol != OP_NONE)
			reading->named += sample->count;
	}
	return NULL;
}

static struct reading ask(uint64_t from, uint64_t to, struct op_query query)
{
	const struct op_time_range range = { ns_of(from), ns_of(to) };
	op_autobuffer struct op_buffer warnings = { 0 };
	struct reading reading = { 0 };

	query.ranges = (struct op_time_ranges){ &range, 1 };
	query.read = &reading.read;
	assert_ok(
		op_profile_query(PROFILE, &query, COLLECT_INTO(&warnings), count_slice, &reading));
	snprintf(reading.warnings, sizeof(reading.warnings), "%s", op_buffer_text(&warnings));
	return reading;
}

#define FOREVER (1000 * DAY)
#define FINEST ((struct op_query){ .least_periods = 0 })
#define FASTEST ((struct op_query){ .least_periods = 1 })

static void expect_all(const struct bench *bench)
{
	assert_int_equal(ask(0, FOREVER, FINEST).samples, bench->samples);
	assert_int_equal(ask(0, FOREVER, FASTEST).samples, bench->samples);
	assert_string_equal(ask(0, FOREVER, FINEST).warnings, "");
}

static uint32_t resolution_at(uint64_t second)
{
	const struct reading reading = ask(second, second + 10, FINEST);

	assert_int_equal(reading.nr_slices, 1);
	return reading.longest_period_s;
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static void each_age_has_its_resolution_and_every_sample(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, 20 * MINUTE, 0, 2 * HOUR);
	for (size_t tier = 0; tier + 1 < OP_NR_TIERS; tier++) {
		record(&bench, op_tiers[tier].kept_s - HOUR);
		assert_int_equal(resolution_at(20 * MINUTE), op_tiers[tier].period_s);
		record(&bench, op_tiers[tier].kept_s + op_tiers[tier + 1].period_s + 3 * HOUR);
		assert_int_equal(resolution_at(20 * MINUTE), op_tiers[tier + 1].period_s);
		expect_all(&bench);
	}
	assert_string_equal(op_buffer_text(&bench.log), "");
}

static void a_long_range_reads_few_slices_and_its_ends_exactly(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, 5 * MINUTE, 0, 14 * HOUR);

	const uint64_t from = 15 * MINUTE, to = 12 * HOUR + 5 * MINUTE;
	const struct reading fast = ask(from, to, FASTEST), fine = ask(from, to, FINEST);

	assert_int_equal(fine.nr_slices, (to - from) / (5 * MINUTE));
	assert_int_equal(fast.samples, fine.samples);
	assert_false(fast.read.differs);
	/* One as recorded, four of ten minutes, five hours, six hours, and one as recorded. */
	assert_int_equal(fast.nr_slices, 1 + 4 + 5 + 1 + 1);
	assert_int_equal(ask(from, to, (struct op_query){ .least_periods = 25 }).longest_period_s,
			 10 * MINUTE);
}

static void ranges_that_touch_share_out_merged_slices(void **state)
{
	BENCH(bench, 0);
	uint64_t by_middle = 0, by_beginning = 0;

	record_every(&bench, MINUTE, 0, HOUR);
	record(&bench, 2 * DAY);
	for (uint64_t from = 0; from < 2 * HOUR; from += 13 * MINUTE)
		by_middle += ask(from, from + 13 * MINUTE, FASTEST).samples;
	for (uint64_t from = 0; from < HOUR; from += MINUTE)
		by_beginning +=
			ask(from, from + MINUTE, (struct op_query){ .by_beginning = true }).samples;
	assert_int_equal(by_middle, 60);
	assert_int_equal(by_beginning, 60);

	const struct reading within = ask(12 * MINUTE, 13 * MINUTE, FASTEST);

	assert_int_equal(within.samples, 10);
	assert_true(within.read.differs);
	assert_int_equal(within.read.merged_s, 10 * MINUTE);
	assert_int_equal(within.read.span.from_ns, ns_of(10 * MINUTE));
}

/* A period that was split would cost a report as much as its parts do. */
static void a_period_with_very_many_addresses_is_still_one_slice(void **state)
{
	BENCH(bench, 0);

	bench.width = 400000;
	record_every(&bench, 295, 0, 10 * MINUTE);
	bench.width = 1;
	record(&bench, HOUR + 20 * MINUTE);
	assert_int_equal(ask(0, HOUR, FASTEST).nr_slices, 1);
}

static void slices_of_different_setups_stay_apart(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, MINUTE, 0, 5 * MINUTE);
	bench.host = "renamed";
	record_every(&bench, MINUTE, 5 * MINUTE, 10 * MINUTE);
	record(&bench, 2 * DAY);
	assert_int_equal(ask(0, HOUR, FASTEST).nr_slices, 2);
	expect_all(&bench);
}

static void flip_last_payload_byte(const char *path)
{
	op_autoclose int fd = open(path, O_RDWR);
	const off_t at = lseek(fd, -OP_CHUNK_HEADER_SIZE - 1, SEEK_END);
	uint8_t byte = 0;

	assert_int_equal(pread(fd, &byte, 1, at), 1);
	byte ^= 1;
	assert_int_equal(pwrite(fd, &byte, 1, at), 1);
}

static void a_damaged_segment_is_left_and_its_neighbours_are_merged(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, 5 * MINUTE, 0, 30 * MINUTE);
	flip_last_payload_byte(PROFILE "/00000002.seg");
	record(&bench, 2 * DAY);
	assert_contains(op_buffer_text(&bench.log), "00000002.seg: its checksum is wrong");
	assert_true(exists(PROFILE "/00000002.seg"));
	assert_false(exists(PROFILE "/00000001.seg") || exists(PROFILE "/00000003.seg"));
	assert_int_equal(ask(0, FOREVER, FASTEST).samples, bench.samples - 1);
	assert_contains(ask(0, FOREVER, FASTEST).warnings, "skipped the slice");
}

static void a_damaged_merged_segment_costs_nothing_while_finer_ones_are_left(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, 5 * MINUTE, 0, 90 * MINUTE);
	flip_last_payload_byte(PROFILE "/00000001-00000001-600s.seg");
	expect_all(&bench);
	record(&bench, 2 * DAY);
	assert_contains(op_buffer_text(&bench.log), "its finer segments take its place");
	assert_false(exists(PROFILE "/00000001.seg"));
	expect_all(&bench);
}

/* Names the code at the first address, in the slices that start from @first to @last. */
static void name_late(struct bench *bench, uint64_t first, uint64_t last, const char *text)
{
	op_cleanup(op_late_names_free) struct op_late_names names = { 0 };

	require(op_late_names_add(
		&names,
		(struct op_late_name){ OP_LATE_NAME, JIT_PID, ns_of(first), ns_of(last), JIT_START,
				       .name = { JIT_START, JIT_START + 1, text } }));
	assert_ok(op_writer_amend(bench->writer, &names));
}

static void expect_named(uint64_t count)
{
	assert_int_equal(ask(0, FOREVER, FINEST).named, count);
	assert_int_equal(ask(0, FOREVER, FASTEST).named, count);
}

static void names_that_come_before_the_merge_go_to_just_their_slices(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, MINUTE, 0, 30 * MINUTE);
	name_late(&bench, 2 * MINUTE, 4 * MINUTE, "early");
	record(&bench, 3 * HOUR);
	expect_named(3);
	record(&bench, 2 * DAY);
	expect_named(3);
}

static void names_that_come_after_the_merge_outlast_their_segment(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, MINUTE, 0, 30 * MINUTE);
	record(&bench, 2 * DAY);
	expect_named(0);
	name_late(&bench, 0, 29 * MINUTE, "late");
	expect_named(30);
	record(&bench, 4 * DAY);
	assert_false(exists(PROFILE "/00000004.seg"));
	expect_named(30);
}

static void code_with_two_names_in_one_merged_slice_gets_neither(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, MINUTE, 0, 20 * MINUTE);
	record(&bench, 2 * DAY);
	name_late(&bench, 0, 4 * MINUTE, "first");
	name_late(&bench, 5 * MINUTE, 19 * MINUTE, "second");
	assert_int_equal(ask(0, 10 * MINUTE, FINEST).named, 0);
	assert_int_equal(ask(10 * MINUTE, 20 * MINUTE, FINEST).named, 10);
}

static void nothing_is_removed_under_a_reader(void **state)
{
	BENCH(bench, 0);

	record_every(&bench, MINUTE, 0, 20 * MINUTE);

	int pin = op_profile_pin(PROFILE);

	record(&bench, 2 * DAY);
	assert_int_equal(resolution_at(0), 0);
	op_closep(&pin);
	record(&bench, 2 * DAY + HOUR);
	assert_int_equal(resolution_at(0), 10 * MINUTE);
}

static void history_can_always_be_cut_at_the_bookmark(void **state)
{
	BENCH(bench, 0);
	const uint64_t mark = HOUR + 13 * MINUTE;
	const struct timespec times[] = { op_timespec_of(ns_of(mark)),
					  op_timespec_of(ns_of(mark)) };

	assert_ok(op_make_folders("push", 0700));
	assert_ok(op_file_replace(OP_BOOKMARK, 0600, "", 0));
	assert_int_equal(utimensat(AT_FDCWD, OP_BOOKMARK, times, 0), 0);
	record_every(&bench, MINUTE, 0, 3 * HOUR);
	record(&bench, 100 * DAY);
	assert_int_equal(resolution_at(0), HOUR);
	assert_int_equal(ask(mark, 3 * HOUR, (struct op_query){ .by_beginning = true }).samples,
			 (3 * HOUR - mark) / MINUTE);
}

static uint64_t size_of_profile(void)
{
	op_cleanup(closedirp) DIR *listing = op_folder_list(AT_FDCWD, PROFILE);
	uint64_t size = 0;
	struct stat status;

	require(listing);
	for (const char *name; (name = op_folder_next(listing));)
		if (!fstatat(dirfd(listing), name, &status, 0) && S_ISREG(status.st_mode))
			size += status.st_size;
	return size;
}

static void short_of_room_it_merges_early_and_drops_nothing(void **state)
{
	BENCH(bench, .max_bytes = 200000);

	/* As recorded, these would take more than four times the bound. */
	bench.width = 500;
	record(&bench, 0);
	assert_true(size_of_profile() * 600 > 4 * UINT64_C(200000));
	for (uint64_t second = 10; second < 6000; second += 10) {
		record(&bench, second);
		assert_true(size_of_profile() <= 200000);
	}
	expect_all(&bench);
	assert_int_equal(resolution_at(5800), 0);
}

static void add_binary(const char *path, off_t size, uint64_t last_run)
{
	const struct timespec times[] = { op_timespec_of(ns_of(last_run)),
					  op_timespec_of(ns_of(last_run)) };

	assert_ok(op_make_folders(PROFILE "/binaries", 0700));
	assert_ok(op_file_replace(path, 0600, "", 0));
	assert_int_equal(truncate(path, size), 0);
	assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
}

static void a_leap_over_the_bound_is_merged_away_too(void **state)
{
	BENCH(bench, .max_bytes = 200000);

	bench.width = 500;
	record_every(&bench, 10, 0, 600);
	assert_true(size_of_profile() > 110000);
	add_binary(PROFILE "/binaries/large", 95000, 600);
	record(&bench, 600);
	assert_true(size_of_profile() + 95000 <= 200000);
	expect_all(&bench);
}

static void binaries_that_have_long_been_idle_make_way_for_new_ones(void **state)
{
	BENCH(bench, .max_bytes = 800000);

	record(&bench, 0);
	add_binary(PROFILE "/binaries/oldest", 150000, 0);
	add_binary(PROFILE "/binaries/older", 150000, 30 * DAY);
	record(&bench, 40 * DAY);
	assert_true(exists(PROFILE "/binaries/oldest"));
	add_binary(PROFILE "/binaries/new", 100000, 40 * DAY);
	record(&bench, 40 * DAY + 10);
	assert_false(exists(PROFILE "/binaries/oldest"));
	assert_true(exists(PROFILE "/binaries/older") && exists(PROFILE "/binaries/new"));
	assert_contains(op_buffer_text(&bench.log), "removed the copies of binaries");
	expect_all(&bench);
}

static void what_is_dropped_in_the_end_stays_counted(void **state)
{
	BENCH(bench, .max_bytes = 40000);
	char warning[64];

	bench.width = 500;
	record_every(&bench, DAY, 0, 60 * DAY);

	const struct reading left = ask(0, FOREVER, FASTEST);

	assert_true(left.samples > 0 && left.samples < bench.samples);
	assert_int_equal(ask(0, FOREVER, FINEST).samples, left.samples);
	snprintf(warning, sizeof(warning), "%llu samples from",
		 (unsigned long long)(bench.samples - left.samples));
	assert_true(!strncmp(left.warnings, warning, strlen(warning)));
}

static void no_period_is_long_beside_the_age_bound(void **state)
{
	BENCH(bench, .max_age_ns = DAY * OP_NS_PER_S);

	record_every(&bench, 30 * MINUTE, 0, 20 * HOUR);
	assert_int_equal(ask(0, FOREVER, FASTEST).longest_period_s, HOUR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(each_age_has_its_resolution_and_every_sample),
		scratch_test(a_long_range_reads_few_slices_and_its_ends_exactly),
		scratch_test(ranges_that_touch_share_out_merged_slices),
		scratch_test(a_period_with_very_many_addresses_is_still_one_slice),
		scratch_test(slices_of_different_setups_stay_apart),
		scratch_test(a_damaged_segment_is_left_and_its_neighbours_are_merged),
		scratch_test(a_damaged_merged_segment_costs_nothing_while_finer_ones_are_left),
		scratch_test(names_that_come_before_the_merge_go_to_just_their_slices),
		scratch_test(names_that_come_after_the_merge_outlast_their_segment),
		scratch_test(code_with_two_names_in_one_merged_slice_gets_neither),
		scratch_test(nothing_is_removed_under_a_reader),
		scratch_test(history_can_always_be_cut_at_the_bookmark),
		scratch_test(short_of_room_it_merges_early_and_drops_nothing),
		scratch_test(a_leap_over_the_bound_is_merged_away_too),
		scratch_test(binaries_that_have_long_been_idle_make_way_for_new_ones),
		scratch_test(what_is_dropped_in_the_end_stays_counted),
		scratch_test(no_period_is_long_beside_the_age_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
