// SPDX-License-Identifier: GPL-3.0-or-later
/* JIT maps and jitdumps: what they say of an address at a time, and which of them are believed. */
#include "daemon/inspect/jit/files.h"
#include "daemon/inspect/jit/perf_map.h"
#include "tests/unit/unit.h"

#define autofiles op_cleanup(op_jit_files_freep) struct op_jit_files *
#define autohistory op_cleanup(op_jit_history_free) struct op_jit_history

#define MAP "perf-1.map"
#define PID 7
#define REALTIME_NS 1000000

static const char *name_during(const struct op_jit_history *history, uint64_t address,
			       uint64_t from_ns, uint64_t to_ns)
{
	const struct op_jit_verdict verdict =
		op_jit_history_find(history, address, (struct op_jit_when){ from_ns, to_ns });

	if (verdict.code)
		return verdict.code->name.text;
	return verdict.basis == OP_JIT_DOUBT ? "(doubt)" : "(none)";
}

static const char *name_at(const struct op_jit_history *history, uint64_t address, uint64_t ns)
{
	return name_during(history, address, ns, ns);
}

static void add_lines(struct op_jit_history *history, const char *text, uint64_t from_ns,
		      uint64_t to_ns)
{
	require(op_perf_map_parse(op_span_of(text), (struct op_jit_when){ from_ns, to_ns },
				  history));
}

static void names_an_address_by_what_it_held_at_the_time(void **state)
{
	static const struct {
		uint64_t address, from_ns, to_ns;
		const char *name;
	} cases[] = {
		{ 0x110, 5, 5, "first" },     { 0x110, 20, 30, "first" },
		{ 0x110, 35, 35, "(doubt)" }, { 0x110, 25, 45, "(doubt)" },
		{ 0x110, 40, 99, "second" },  { 0x100, 5, 99, "first" },
		{ 0x5000, 5, 5, "large" },    { 0x200, 5, 5, "(doubt)" },
		{ 0x200, 40, 40, "b" },	      { 0x300, 5, 99, "(none)" },
	};
	autohistory history = { 0 };

	(void)state;
	add_lines(&history, "100 20 first\n", 10, 20);
	add_lines(&history, "110 20 second\n200 1 a\n200 1 b\nfff 10000 large\n", 30, 40);
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++)
		assert_string_equal(
			name_during(&history, cases[i].address, cases[i].from_ns, cases[i].to_ns),
			cases[i].name);
}

static void names_nothing_by_a_successor_once_the_oldest_names_are_forgotten(void **state)
{
	autohistory history = { 0 };

	(void)state;
	add_lines(&history, "100 1 old\n", 10, 10);
	for (int i = 0; i < 9; i++)
		add_lines(&history, "100 1 new\n", 30, 30);
	require(op_jit_history_trim(&history, history.size - 1));
	assert_string_equal(name_at(&history, 0x100, 20), "(doubt)");
	assert_string_equal(name_at(&history, 0x100, 30), "new");
}

static void put_header(struct op_buffer *out, uint32_t version, uint32_t flags)
{
	const uint32_t header[] = { 0x4a695444, version, 40, 62, 0, PID, 0, 0, flags, 0 };

	op_buffer_put(out, header, sizeof(header));
}

/* A load has a start, a size, an index and a name. A move has two starts, a size and an index. */
static void put_record(struct op_buffer *out, uint32_t type, uint64_t ns, uint32_t pid,
		       const uint64_t fields[3], const char name[8])
{
	const uint32_t head[] = { type, 64, ns, 0, pid, pid, fields[0], 0 };

	op_buffer_put(out, head, sizeof(head));
	op_buffer_put(out, fields, 3 * sizeof(*fields));
	op_buffer_put(out, name, 8);
}

static void put_load(struct op_buffer *out, uint64_t ns, uint32_t pid, uint64_t start, char name)
{
	put_record(out, 0, ns, pid, (uint64_t[]){ start, 0x10, 0 }, (char[8]){ name });
}

static struct op_jitdump parse_dump(const struct op_buffer *file, struct op_jit_history *history)
{
	const struct op_jitdump_clock clock = { 1, REALTIME_NS, { 500, 600 } };
	struct op_jitdump dump = { 0 };

	require(op_jitdump_parse(&dump, op_buffer_span(file), &clock, history));
	return dump;
}

static void follows_the_loads_and_moves_of_a_jitdump(void **state)
{
	op_autobuffer struct op_buffer file = { 0 };
	autohistory history = { 0 };

	(void)state;
	put_header(&file, 1, 0);
	put_load(&file, 10, PID, 0x100, 'a');
	put_record(&file, 99, 15, PID, (uint64_t[]){ 0x100, 0x10, 0 }, "unknown");
	put_load(&file, 15, PID + 1, 0x100, 'x');
	put_load(&file, REALTIME_NS + 20, PID, 0x100, 'b');
	put_record(&file, 1, 30, PID, (uint64_t[]){ 0x100, 0x200, 0x10 }, (char[8]){ 0 });
	put_load(&file, 40, PID, 0x200, 'x');
	op_buffer_resize(&file, file.size - 1);
	assert_null(parse_dump(&file, &history).damage);
	assert_string_equal(name_at(&history, 0x100, 9), "(none)");
	assert_string_equal(name_at(&history, 0x100, 19), "a");
	assert_string_equal(name_at(&history, 0x100, 20), "b");
	assert_string_equal(name_at(&history, 0x100, 30), "(doubt)");
	assert_string_equal(name_at(&history, 0x200, 29), "(none)");
	assert_string_equal(name_at(&history, 0x200, 50), "b");
}

static void dates_a_jitdump_that_counts_cycles_as_it_does_a_map(void **state)
{
	op_autobuffer struct op_buffer file = { 0 };
	autohistory history = { 0 };

	(void)state;
	put_header(&file, 1, 1);
	put_load(&file, 10, PID, 0x100, 'a');
	put_load(&file, 20, PID, 0x100, 'b');
	put_load(&file, 30, PID, 0x200, 'c');
	parse_dump(&file, &history);
	assert_string_equal(name_at(&history, 0x100, 15), "(doubt)");
	assert_string_equal(name_at(&history, 0x100, 600), "b");
	assert_string_equal(name_at(&history, 0x200, 15), "c");
}

static void reads_on_where_a_fork_has_made_a_jitdump_repeat_itself(void **state)
{
	op_autobuffer struct op_buffer first = { 0 };

	(void)state;
	put_header(&first, 1, 0);
	put_load(&first, 10, PID, 0x100, 'a');
	put_load(&first, 15, PID, 0x300, 'x');

	/* The buffer began with the header, or within a record's name. */
	for (size_t from = 0; from <= 96; from += 96) {
		op_autobuffer struct op_buffer file = { 0 };
		autohistory history = { 0 };

		op_buffer_put(&file, first.data, first.size);
		put_load(&file, 20, PID, 0x100, 'b');
		op_buffer_put(&file, first.data + from, first.size - from);
		put_load(&file, 30, PID, 0x200, 'c');
		assert_true(parse_dump(&file, &history).has_skipped);
		assert_string_equal(name_at(&history, 0x100, 15), "a");
		assert_string_equal(name_at(&history, 0x100, 25), "b");
		assert_string_equal(name_at(&history, 0x200, 35), "c");
	}
}

static void says_what_is_wrong_with_a_jitdump(void **state)
{
	op_autobuffer struct op_buffer file = { 0 };
	autohistory history = { 0 };

	(void)state;
	put_header(&file, 3, 0);
	assert_contains(parse_dump(&file, &history).damage, "later version");
	file.data[0]++;
	assert_contains(parse_dump(&file, &history).damage, "header");
	op_buffer_resize(&file, 0);
	put_header(&file, 1, 0);
	op_buffer_put(&file, (uint32_t[4]){ 0, 15 }, 16);
	assert_true(parse_dump(&file, &history).has_skipped);
}

static const struct op_jit_history *read_map(struct op_jit_files **files)
{
	op_jit_files_read(files, (struct op_jit_limits){ SIZE_MAX, UINT64_MAX }, true,
			  &(struct op_share){ .all = &(struct op_shares){ .is_sampling = false } });
	require(*files);
	return &(*files)->of[OP_JIT_MAP].log.history;
}

/* Those of a process whose /tmp is the working folder. */
static struct op_jit_files *new_files(uint32_t user, uint64_t forked_ns)
{
	struct op_jit_files *files = op_jit_files_new((struct op_jit_process){
		.inner_pid = 1, .users = { user, user, user, user }, .forked_ns = forked_ns });

	require(files);
	files->folder = open(".", O_PATH);
	return files;
}

static void write_map(const char *folder, const char *text)
{
	require(chdir(folder) == 0);
	assert_ok(op_file_replace(MAP, 0600, text, strlen(text)));
}

static void lets_a_later_line_win(void **state)
{
	static const char *const names[] = { "old",    "JS:*new a.js:1", "old",
					     "(none)", "(none)",	 "last" };

	write_map(*state, "\xef\xbb\xbf"
			  "0 30 old\r\n\n# a comment\n  0x10\t0x10  JS:*new a.js:1 \n"
			  "40 10\n40 ffffffffffffffff wraps\n50 1 last");

	autofiles files = new_files(geteuid(), 0);
	const struct op_jit_history *history = read_map(&files);

	for (size_t i = 0; i < OP_ARRAY_SIZE(names); i++)
		assert_string_equal(name_at(history, 0x10 * i, UINT64_MAX), names[i]);
}

static void reads_a_long_map_but_not_its_unfinished_line(void **state)
{
	op_autobuffer struct op_buffer text = { 0 };
	const unsigned count = 40000;

	for (unsigned i = 0; i < count; i++)
		op_buffer_printf(&text, "%x 1 %u\n", i, i);
	op_buffer_puts(&text, "0 1 cut");
	while (text.size % 4096)
		op_buffer_puts(&text, "_");
	write_map(*state, text.data);

	autofiles files = new_files(geteuid(), 0);
	const struct op_jit_history *history = read_map(&files);

	for (uint64_t i = 0, number; i < count; i++)
		require(op_span_number(op_span_of(name_at(history, i, UINT64_MAX)), 10, &number) &&
			number == i);
}

static void doubts_only_what_changed_between_two_editions_of_a_map(void **state)
{
	write_map(*state, "1 1 stays\n2 1 before\n3 1 goes\n");

	autofiles files = new_files(geteuid(), 0);

	read_map(&files);

	uint64_t between_ns = op_clock_ns(CLOCK_MONOTONIC);

	/* With a time that cannot be right, the new edition is dated by the reading. */
	write_map(*state, "1 1 stays\n2 1 after\n4 1 comes\n");
	require(utimensat(AT_FDCWD, MAP, (struct timespec[]){ { 1, 0 }, { 1, 0 } }, 0) == 0);

	const struct op_jit_history *history = read_map(&files);

	assert_string_equal(name_at(history, 1, between_ns), "stays");
	assert_string_equal(name_at(history, 2, between_ns), "(doubt)");
	assert_string_equal(name_at(history, 4, between_ns), "comes");
	assert_string_equal(name_at(history, 2, UINT64_MAX), "after");
	assert_string_equal(name_at(history, 3, UINT64_MAX), "(none)");
}

static void leaves_the_rest_of_a_jitdump_when_its_time_is_up(void **state)
{
	const struct op_jit_reading reading = { .format = OP_JIT_DUMP, .room = SIZE_MAX };
	const size_t count = 10000;
	op_autobuffer struct op_buffer file = { 0 };
	struct op_jit_log log = { 0 };

	put_header(&file, 1, 1);
	for (size_t i = 0; i < count; i++)
		put_load(&file, 10, PID, 0x10 * i, 'a');
	require(chdir(*state) == 0);
	assert_ok(op_file_replace("dump", 0600, file.data, file.size));

	op_autoclose int fd = open("dump", O_RDONLY);

	require(op_jit_log_read(&log, fd, &reading));
	assert_true(log.is_behind && !log.seen_ns && log.history.codes.count < count);
	while (log.is_behind)
		require(op_jit_log_read(&log, fd, &reading));
	assert_int_equal(log.history.codes.count, count);
	/* Nothing tells how long the last record had been there. */
	assert_int_equal(log.history.codes.items[count - 1].when.earliest_ns, 0);
	op_jit_history_free(&log.history);
}

static void reads_a_map_in_parts_as_it_would_at_once(void **state)
{
	const struct op_jit_reading reading = { .format = OP_JIT_MAP,
						.room = SIZE_MAX,
						.takes_last_line = true };
	op_autobuffer struct op_buffer text = { 0 };
	struct op_jit_log log = { 0 };

	/* Wherever the long line is cut, its rest looks like a line. */
	op_buffer_puts(&text, "2 1 first\n5 ");
	for (int i = 0; i < 200000; i++)
		op_buffer_puts(&text, "1 ");
	op_buffer_puts(&text, "\n2 1 second\n3 1 last");
	write_map(*state, text.data);

	op_autoclose int fd = open(MAP, O_RDONLY);

	require(op_jit_log_read(&log, fd, &reading));
	assert_true(log.is_behind && !log.seen_ns);
	while (log.is_behind)
		require(op_jit_log_read(&log, fd, &reading));
	assert_string_equal(name_at(&log.history, 1, UINT64_MAX), "(none)");
	assert_string_equal(name_at(&log.history, 2, 1), "(doubt)");
	assert_string_equal(name_at(&log.history, 2, UINT64_MAX), "second");
	assert_string_equal(name_at(&log.history, 3, UINT64_MAX), "last");
	op_jit_history_free(&log.history);
}

static void forgets_a_map_that_is_written_anew_before_it_was_read_to_its_end(void **state)
{
	const struct op_jit_reading reading = { .format = OP_JIT_MAP, .room = SIZE_MAX };
	op_autobuffer struct op_buffer text = { 0 };
	struct op_jit_log log = { 0 };

	for (int i = 0; i < 50000; i++)
		op_buffer_printf(&text, "%x 1 stale\n", i);
	op_buffer_puts(&text, "1 1 right\n");
	write_map(*state, text.data);

	op_autoclose int fd = open(MAP, O_RDWR);

	require(op_jit_log_read(&log, fd, &reading) && log.is_behind);

	uint64_t between_ns = op_clock_ns(CLOCK_MONOTONIC);

	require(!ftruncate(fd, 0) && dprintf(fd, "2 1 other\n") > 0);
	require(op_jit_log_read(&log, fd, &reading) && !log.is_behind);
	assert_string_equal(name_at(&log.history, 1, between_ns), "(none)");
	op_jit_history_free(&log.history);
}

static void assert_refused(uint32_t user, uint64_t forked_ns, const char *cause)
{
	autofiles files = new_files(user, forked_ns);

	assert_string_equal(name_at(read_map(&files), 0, UINT64_MAX), "(none)");
	require(files->of[OP_JIT_MAP].refusal);
	assert_contains(files->of[OP_JIT_MAP].refusal, cause);
}

static void believes_only_the_processes_own_map(void **state)
{
	write_map(*state, "0 1 f\n");
	assert_refused(geteuid() + 1, 0, "belongs to user");
	assert_refused(geteuid(), op_clock_ns(CLOCK_MONOTONIC) + 5 * OP_NS_PER_S,
		       "before the process began");
	require(rename(MAP, "moved") == 0 && symlink("moved", MAP) == 0);
	assert_refused(geteuid(), 0, "a symbolic link");
	require(unlink(MAP) == 0 && mkfifo(MAP, 0600) == 0);
	assert_refused(geteuid(), 0, "no regular file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_an_address_by_what_it_held_at_the_time),
		cmocka_unit_test(names_nothing_by_a_successor_once_the_oldest_names_are_forgotten),
		cmocka_unit_test(follows_the_loads_and_moves_of_a_jitdump),
		cmocka_unit_test(dates_a_jitdump_that_counts_cycles_as_it_does_a_map),
		cmocka_unit_test(reads_on_where_a_fork_has_made_a_jitdump_repeat_itself),
		cmocka_unit_test(says_what_is_wrong_with_a_jitdump),
		scratch_test(lets_a_later_line_win),
		scratch_test(reads_a_long_map_but_not_its_unfinished_line),
		scratch_test(doubts_only_what_changed_between_two_editions_of_a_map),
		scratch_test(leaves_the_rest_of_a_jitdump_when_its_time_is_up),
		scratch_test(reads_a_map_in_parts_as_it_would_at_once),
		scratch_test(forgets_a_map_that_is_written_anew_before_it_was_read_to_its_end),
		scratch_test(believes_only_the_processes_own_map),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
