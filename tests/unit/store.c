// SPDX-License-Identifier: GPL-3.0-or-later
/* Profiles on disk: writing, reading, damage and bounds. */
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/resource.h>
#include <xxhash.h>

#include "libop/store/binaries.h"
#include "libop/store/chunk.h"
#include "libop/store/reader.h"
#include "libop/store/segment.h"
#include "libop/store/writer.h"
#include "libutil/clock.h"
#include "tests/unit/memory_cap.h"
#include "tests/unit/random_slice.h"

#define PROFILE "samples/current"
#define FIRST_SEGMENT PROFILE "/00000001.seg"
#define SAMPLES_PER_SLICE 8
#define NO_BOUND ((struct op_retention){ 0 })

/* Slice n is random_slice(n), for n below 64. */
struct reading {
	uint64_t slices; /* a bit for each one that was read */
	char warnings[1024];
};

static struct op_error *check_slice(void *arg, const struct op_slice *slice)
{
	uint64_t n = slice->start_ns / OP_NS_PER_S, *slices = arg;
	op_cleanup(op_slice_freep) struct op_slice *written = random_slice(n, SAMPLES_PER_SLICE);

	require(n < 64 && *slices >> n == 0);
	assert_int_equal(slice_digest(slice), slice_digest(written));
	*slices |= UINT64_C(1) << n;
	return NULL;
}

static struct reading read_range(struct op_time_range range)
{
	op_autobuffer struct op_buffer warnings = { 0 };
	struct reading reading = { 0 };

	assert_ok(op_profile_query(PROFILE,
				   &(struct op_query){ { &range, 1 }, .detail = OP_DETAIL_THREADS },
				   COLLECT_INTO(&warnings), check_slice, &reading.slices));
	snprintf(reading.warnings, sizeof(reading.warnings), "%s", op_buffer_text(&warnings));
	return reading;
}

static void expect(uint64_t slices, const char *warning)
{
	struct reading reading = read_range(OP_ALL_TIME);

	assert_int_equal(reading.slices, slices);
	if (warning)
		assert_contains(reading.warnings, warning);
	else
		assert_string_equal(reading.warnings, "");
}

static struct op_session *enter(const char *folder)
{
	struct op_session *session = NULL;

	assert_int_equal(chdir(folder), 0);
	assert_ok(op_session_open(folder, NULL, &session));
	assert_ok(op_session_lock(session, NULL));
	return session;
}

static struct op_error *append(struct op_writer *writer, uint64_t n)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = random_slice(n, SAMPLES_PER_SLICE);

	return op_writer_append(writer, slice);
}

static uint64_t size_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_size;
}

/* Writes slices 1 to 3 as one segment. Slice n lies between @ends[n - 1] and @ends[n]. */
static void write_three(const struct op_session *session, uint64_t ends[4])
{
	op_cleanup(op_writer_closep) struct op_writer *writer = NULL;

	assert_ok(op_writer_open(session, NO_BOUND, NULL, &writer));
	ends[0] = 0;
	for (int n = 1; n <= 3; n++) {
		assert_ok(append(writer, n));
		ends[n] = size_of(FIRST_SEGMENT);
	}
}

static void flip(int fd, uint64_t offset, uint8_t bits)
{
	uint8_t byte = 0;

	assert_int_equal(pread(fd, &byte, 1, offset), 1);
	byte ^= bits;
	assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
}

static void a_live_profile_reads_without_warnings(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	struct op_writer *writer = NULL;

	assert_ok(op_writer_open(session, NO_BOUND, NULL, &writer));
	assert_ok(append(writer, 1));
	expect(0x2, NULL);

	/* As a reader finds it in the middle of a write. */
	uint64_t size = size_of(FIRST_SEGMENT);

	assert_ok(append(writer, 2));
	assert_int_equal(truncate(FIRST_SEGMENT, size + 100), 0);
	expect(0x2, NULL);
	op_writer_close(writer);
	expect(0x2, "ends early");
}

static void truncation_at_any_byte_keeps_the_whole_slices(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	uint64_t ends[4];

	write_three(session, ends);
	expect(0xe, NULL);
	for (uint64_t size = size_of(FIRST_SEGMENT); size-- > 0;) {
		assert_int_equal(truncate(FIRST_SEGMENT, size), 0);
		expect((size >= ends[1]) << 1 | (size >= ends[2]) << 2 | (size >= ends[3]) << 3,
		       "ends early");
	}
}

static void any_flipped_byte_costs_only_its_slice(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	uint64_t ends[4];

	write_three(session, ends);

	op_autoclose int fd = open(FIRST_SEGMENT, O_RDWR);

	for (uint64_t at = 0; at < size_of(FIRST_SEGMENT); at++) {
		unsigned hit = 1 + (at >= ends[1]) + (at >= ends[2]) + (at >= ends[3]);

		flip(fd, at, 1 << at % 8);
		expect(0xe & ~(1u << hit), "00000001.seg");
		flip(fd, at, 1 << at % 8);
	}
}

static void a_time_range_unpacks_only_its_slices(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	uint64_t ends[4];

	write_three(session, ends);

	op_autoclose int fd = open(FIRST_SEGMENT, O_RDWR);

	/* Unpacking either of these would warn. */
	flip(fd, ends[1] - 1, 1);
	flip(fd, ends[3] - 1, 1);

	struct reading reading =
		read_range((struct op_time_range){ 2 * OP_NS_PER_S, 3 * OP_NS_PER_S });

	assert_int_equal(reading.slices, 0x4);
	assert_string_equal(reading.warnings, "");
}

/* Changes a field in the first header, as a later release or a forger would. */
static void rewrite_header(size_t offset, uint32_t value, size_t size)
{
	op_autoclose int fd = open(FIRST_SEGMENT, O_RDWR);
	char header[OP_CHUNK_HEADER_SIZE];

	assert_int_equal(pread(fd, header, sizeof(header), 0), sizeof(header));
	memcpy(header + offset, &(uint32_t){ htole32(value) }, size);
	memcpy(header + 48, &(uint64_t){ htole64(XXH3_64bits_withSeed(header, 48, 0)) }, 8);
	assert_int_equal(pwrite(fd, header, sizeof(header), 0), sizeof(header));
}

static int lift_cap_and_remove_scratch(void **state)
{
	return lift_memory_cap(state) | remove_scratch(state);
}

static void strange_chunks_are_passed_over(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	uint64_t ends[4];

	write_three(session, ends);
	cap_memory();
	rewrite_header(12, 100, 4);
	expect(0xc, "does not unpack to its stated size");
	rewrite_header(12, UINT32_MAX, 4);
	expect(0xc, "over the limit of 64 MiB");
	rewrite_header(4, 3, 2);
	expect(0xc, "format version 3");
	rewrite_header(6, 999, 2);
	expect(0xc, NULL);

	/* A chunk that really is too large, in a file that is mostly a hole. */
	rewrite_header(4, OP_FORMAT_VERSION, 2);
	rewrite_header(6, OP_CHUNK_SLICE, 2);
	rewrite_header(8, OP_MAX_CHUNK_SIZE + 1, 4);
	rewrite_header(12, 100, 4);
	assert_int_equal(truncate(FIRST_SEGMENT, OP_CHUNK_HEADER_SIZE + OP_MAX_CHUNK_SIZE + 1), 0);
	expect(0, "over the limit of 64 MiB");
}

static void a_failed_write_leaves_no_trace(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	struct op_writer *writer = NULL;
	struct rlimit usual;

	assert_ok(op_writer_open(session, NO_BOUND, NULL, &writer));
	assert_ok(append(writer, 1));
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size_of(FIRST_SEGMENT) + 100, usual.rlim_max });

	struct op_error *err = append(writer, 2);

	setrlimit(RLIMIT_FSIZE, &usual);
	assert_fails(err, OP_ERR_SYSTEM, "cannot write to");
	assert_ok(append(writer, 3));
	op_writer_close(writer);
	expect(0xa, NULL);
}

static uint64_t samples_in(uint64_t n)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = random_slice(n, SAMPLES_PER_SLICE);
	uint64_t count = 0;

	op_vec_each(sample, &slice->samples)
		count += sample->count;
	return count;
}

static void add_binary(const struct op_session *session, const struct op_identity *identity)
{
	op_autoclose int fd = open("/dev/zero", O_RDONLY);
	op_autofree char *path = op_binaries_path(PROFILE, identity);
	op_autoclose int copy = -1;
	struct stat status;

	assert_ok(op_binaries_add(session, identity, fd));
	assert_ok(op_binaries_open(path, &status, &copy));
	assert_int_equal(status.st_size, identity->size);
	assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[2]){ { 0 } }, 0), 0);
}

static void the_size_bound_drops_the_oldest_and_counts_them(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	op_cleanup(op_slice_freep) struct op_slice *any = random_slice(1, 0);
	const struct op_identity *needed = &any->images.items[1].identity,
				 unneeded = { .size = 10 };
	op_autobuffer struct op_buffer log = { 0 };
	const struct op_notifier *notifier = COLLECT_INTO(&log);
	uint64_t dropped = 0;
	char warning[64];

	add_binary(session, needed);
	add_binary(session, &unneeded);
	for (int n = 1; n <= 40;) {
		op_cleanup(op_writer_closep) struct op_writer *writer = NULL;

		assert_ok(op_writer_open(session, (struct op_retention){ .max_bytes = 15000 },
					 notifier, &writer));
		for (int end = n + 20; n < end; n++)
			assert_ok(append(writer, n));
	}

	struct reading reading = read_range(OP_ALL_TIME);
	int oldest = __builtin_ctzll(reading.slices);

	/* A slice takes 900 to 1,500 bytes. */
	assert_in_range(41 - oldest, 9, 16);
	for (int n = 1; n < oldest; n++)
		dropped += samples_in(n);
	snprintf(warning, sizeof(warning), "%llu samples from", (unsigned long long)dropped);
	expect((UINT64_C(1) << 41) - (UINT64_C(1) << oldest), warning);
	assert_contains(op_buffer_text(&log), "dropped the segment 00000001.seg");
	assert_true(op_binaries_has(session, needed));
	assert_false(op_binaries_has(session, &unneeded));
}

#define DAY_S (24 * 3600)

static struct op_writer *open_with_max_age(const struct op_session *session, uint64_t seconds)
{
	struct op_writer *writer = NULL;

	assert_ok(op_writer_open(session,
				 (struct op_retention){ .max_age_ns = seconds * OP_NS_PER_S }, NULL,
				 &writer));
	return writer;
}

/* Appends slice @n as a segment of its own, which is written when the two clocks show that. */
static void append_at(struct op_writer *writer, uint64_t n, uint64_t wall_s, uint64_t boot_s)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = random_slice(n, SAMPLES_PER_SLICE);
	op_cleanup(op_packed_slice_free) struct op_packed_slice packed = { 0 };
	op_autovec op_segment_ids ids = { 0 };

	assert_ok(op_slice_pack(slice, &packed));
	packed.about.end_ns = wall_s * OP_NS_PER_S;
	packed.boot_ns = boot_s * OP_NS_PER_S;
	assert_ok(op_writer_append_packed(writer, &packed));
	op_writer_release(writer);

	op_autoclose int dir = open(PROFILE, O_RDONLY);

	assert_ok(op_segments_list(dir, &ids));
	require(ids.count);
	assert_int_equal(utimensat(dir, op_segment_name(ids.items[ids.count - 1]).text,
				   (struct timespec[2]){ [1] = { (time_t)wall_s, 0 } }, 0),
			 0);
}

static uint64_t oldest_segment(void)
{
	op_autoclose int dir = open(PROFILE, O_RDONLY);
	op_autovec op_segment_ids ids = { 0 };

	assert_ok(op_segments_list(dir, &ids));
	require(ids.count);
	return ids.items[0].first;
}

static void the_age_bound_drops_the_oldest(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	op_cleanup(op_writer_closep) struct op_writer *writer = open_with_max_age(session, 10);

	append_at(writer, 3, 4, 104);
	append_at(writer, 13, 14, 114);
	expect(1 << 3 | 1 << 13, NULL);
	append_at(writer, 14, 15, 115);
	expect(3 << 13, "were dropped");
}

static void a_brief_step_of_the_clock_drops_nothing(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	op_cleanup(op_writer_closep) struct op_writer *writer =
		open_with_max_age(session, 7 * DAY_S);
	const uint64_t day = DAY_S, start = 1000 * day;

	append_at(writer, 1, start, 0);
	append_at(writer, 2, start + 31 * day, day);
	append_at(writer, 3, start + 31 * day + 3599, day + 3599);
	append_at(writer, 4, start + 2 * day, 2 * day);
	assert_int_equal(oldest_segment(), 1);

	/* The segments from the future do not hold up those behind them. */
	append_at(writer, 5, start + 8 * day, 8 * day);
	assert_int_equal(oldest_segment(), 2);
	append_at(writer, 6, start + 10 * day, 10 * day);
	assert_int_equal(oldest_segment(), 5);
}

static void a_step_that_lasts_is_believed(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	struct op_writer *writer = open_with_max_age(session, 7 * DAY_S);
	const uint64_t day = DAY_S;

	append_at(writer, 1, 1000 * day, 0);
	append_at(writer, 2, 1031 * day, day);
	assert_int_equal(oldest_segment(), 1);
	append_at(writer, 3, 1031 * day + 3600, day + 3600);
	assert_int_equal(oldest_segment(), 2);
	op_writer_close(writer);
}

/* A new run cannot tell a step from the time for which there was none. */
static void a_step_has_to_last_across_runs_too(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	const uint64_t day = DAY_S;
	const uint64_t walls_s[] = { 1000 * day, 1030 * day, 1030 * day + 3599, 1030 * day + 3600 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(walls_s); i++) {
		op_cleanup(op_writer_closep) struct op_writer *writer =
			open_with_max_age(session, 7 * DAY_S);

		append_at(writer, i + 1, walls_s[i], 50);
		assert_int_equal(oldest_segment(), i < 3 ? 1 : 2);
	}
}

static void a_segment_from_the_future_takes_no_binary_away(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	op_cleanup(op_writer_closep) struct op_writer *writer = open_with_max_age(session, 10);
	op_cleanup(op_slice_freep) struct op_slice *any = random_slice(1, 0);
	const struct op_identity *needed = &any->images.items[1].identity;

	add_binary(session, needed);
	append_at(writer, 1, 100, 0);
	append_at(writer, 2, 9000, 5);
	append_at(writer, 3, 106, 6);
	append_at(writer, 4, 111, 11);
	assert_int_equal(oldest_segment(), 2);
	assert_true(op_binaries_has(session, needed));
}

static void saving_needs_samples_and_a_new_name(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = enter(*state);
	uint64_t ends[4];

	assert_fails(op_session_save(session, "a"), OP_ERR_NOT_FOUND, "no samples");
	write_three(session, ends);
	assert_fails(op_session_save(session, "../a"), OP_ERR_USAGE, "no slash");
	assert_ok(op_session_save(session, "a"));
	write_three(session, ends);
	assert_fails(op_session_save(session, "a"), OP_ERR_EXISTS, "already exists");
	assert_ok(op_session_reset(session));
	assert_int_equal(access(PROFILE, F_OK), -1);
	assert_int_equal(rename("samples/a", PROFILE), 0);
	expect(0xe, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_live_profile_reads_without_warnings),
		scratch_test(truncation_at_any_byte_keeps_the_whole_slices),
		scratch_test(any_flipped_byte_costs_only_its_slice),
		scratch_test(a_time_range_unpacks_only_its_slices),
		cmocka_unit_test_setup_teardown(strange_chunks_are_passed_over, make_scratch,
						lift_cap_and_remove_scratch),
		scratch_test(a_failed_write_leaves_no_trace),
		scratch_test(the_size_bound_drops_the_oldest_and_counts_them),
		scratch_test(the_age_bound_drops_the_oldest),
		scratch_test(a_brief_step_of_the_clock_drops_nothing),
		scratch_test(a_step_that_lasts_is_believed),
		scratch_test(a_step_has_to_last_across_runs_too),
		scratch_test(a_segment_from_the_future_takes_no_binary_away),
		scratch_test(saving_needs_samples_and_a_new_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
