// SPDX-License-Identifier: GPL-3.0-or-later
/* One user's excess costs that user's names, and no one's samples. */
#include <inttypes.h>

#include "daemon/pipeline/slicer.h"
#include "libop/store/codec.h"
#include "libop/store/tally.h"
#include "tests/unit/replay.h"

#define ROOT 0
#define HOG 1001
#define MAX_PROCESSES 64
#define CODE UINT64_C(0x10000000)
#define FUNCTION_SIZE UINT64_C(16)
#define DEPTH 64
#define SLICE_NS (10 * OP_NS_PER_S)
#define MIB (UINT64_C(1) << 20)

/* Maps are in /tmp, so their pids are this run's own. */
static uint32_t pid_of(unsigned process)
{
	return PID(getpid() * MAX_PROCESSES + process);
}

struct map_path {
	char text[32];
};

static struct map_path map_path(unsigned process)
{
	struct map_path path;

	snprintf(path.text, sizeof(path.text), "/tmp/perf-%u.map", pid_of(process));
	return path;
}

static int tear_down(void **state)
{
	for (unsigned process = 0; process < MAX_PROCESSES; process++)
		unlink(map_path(process).text);
	return replay_teardown(state);
}

static struct op_share *share_of(struct replay *replay, uint32_t user)
{
	struct op_share *share = op_shares_find(&replay->own->shares, user);

	require(share);
	return share;
}

/* Each process's code begins elsewhere, so that no two have a symbol in common. */
static void start(struct replay *replay, unsigned process, uint32_t user)
{
	const uint32_t pid = pid_of(process);

	put_exec(replay, pid, user == ROOT ? "/bin/server" : "/bin/hog");
	put(replay,
	    (struct op_record){ OP_RECORD_MAP, .map = { pid, pid, CODE - process * OP_PAGE_SIZE,
							2 * CODE, .path = "//anon" } });
	op_tasks_find(&replay->own->tasks, pid)->share = share_of(replay, user);
	replay->settings.callgraph = DEPTH;
}

typedef void name_maker(struct op_buffer *out, uint64_t *seed);

static void short_name(struct op_buffer *out, uint64_t *seed)
{
	(void)seed;
	op_buffer_puts(out, "f");
}

/* Of 1,000 bytes that hardly compress. */
static void long_name(struct op_buffer *out, uint64_t *seed)
{
	for (int i = 0; i < 125; i++)
		op_buffer_put_le(out, random_below(seed, UINT64_MAX) | UINT64_C(0x4040404040404040),
				 8);
}

static void java_name(struct op_buffer *out, uint64_t *seed)
{
	static const char *const words[] = { "Request",	 "Session", "Handler", "Factory",
					     "Abstract", "Buffer",  "Context", "Default",
					     "Servlet",	 "Channel", "Mapping", "Resolver",
					     "Message",	 "Entity",  "Filter",  "Stream" };
	static const char *const parts[] = {
		"void org.example.framework.",		 "", ".get", "", "(java.util.",
		", java.lang.String, org.example.model."
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(parts); i++)
		op_buffer_printf(out, "%s%s", parts[i],
				 words[random_below(seed, OP_ARRAY_SIZE(words))]);
	op_buffer_puts(out, ")");
}

/* It has @count functions, and ends with the lines @last. */
static void write_map(unsigned process, unsigned count, name_maker *make_name, const char *last)
{
	op_autobuffer struct op_buffer text = { 0 };
	uint64_t seed = process;

	for (unsigned i = 0; i < count; i++) {
		op_buffer_printf(&text, "%" PRIx64 " 10 ", CODE + i * FUNCTION_SIZE);
		make_name(&text, &seed);
		op_buffer_puts(&text, "\n");
	}
	op_buffer_puts(&text, last);

	op_autoclose int fd = open(map_path(process).text, O_WRONLY | O_CREAT | O_EXCL, 0600);

	require(fd >= 0 && !text.failed && op_file_write(fd, text.data, text.size));
}

static void share_map(unsigned from, unsigned to)
{
	require(link(map_path(from).text, map_path(to).text) == 0);
}

/* Has each of the first @count functions in a stack. Returns the number of samples. */
static uint64_t run(struct replay *replay, unsigned process, unsigned count)
{
	uint64_t addresses[DEPTH], samples = 0;

	for (unsigned first = 0; first < count; first += DEPTH, samples++) {
		const struct op_chain chain = { OP_MODE_USER, OP_MIN(count - first, DEPTH),
						addresses };

		for (unsigned i = 0; i < DEPTH; i++)
			addresses[i] = CODE + (first + i) * FUNCTION_SIZE + 4;
		SAMPLE(replay, pid_of(process), chain);
	}
	return samples;
}

/* Checks that the slice has @samples, and returns its size before compression. */
static size_t settle(struct replay *replay, uint64_t samples)
{
	op_autobuffer struct op_buffer payload = { 0 };
	uint64_t counted = 0;

	assert_ok(op_attributor_settle(replay->attributor));
	assert_ok(op_machines_settle(&replay->machines, replay->slice));
	op_vec_each(sample, &replay->slice->samples)
		counted += sample->count;
	assert_int_equal(counted, samples);
	assert_int_equal(op_slice_tally(replay->slice).of[OP_TAKEN], samples);
	assert_ok(op_slice_encode(replay->slice, &payload));
	return payload.size;
}

/* Returns the late names, as the recorder would write them after the slice. */
static struct op_late_names revise(struct replay *replay)
{
	struct op_late_names late = { 0 };

	require(replay->own->inspector->ops->revise_names(replay->own->inspector, &late));
	return late;
}

static size_t size_of(const struct op_late_names *late)
{
	size_t size = 0;

	op_vec_each(row, &late->list)
		size += strlen(row->name.text);
	return size;
}

/* The samples' times stay behind the clock, so that every reading of a map comes after them. */
static void next_slice(struct replay *replay)
{
	struct op_shares *shares = &replay->own->shares;

	replay_next_slice(replay);
	replay->slice->start_ns = shares->earned_until_ns + SLICE_NS;
	op_shares_earn(shares, replay->slice->start_ns);
}

/* The frames of its generated code that have a name: @name, or any if that is NULL. */
static unsigned count_named(const struct replay *replay, unsigned process, const char *name)
{
	const struct op_slice *slice = replay->slice;
	unsigned count = 0;

	op_vec_each(frame, &slice->frames)
		count += slice->images.items[frame->image].tgid == pid_of(process) &&
			 frame->symbol != OP_NONE &&
			 (!name || !strcmp(slice->symbols.items[frame->symbol].name, name));
	return count;
}

static unsigned count_notes(const struct replay *replay, const char *part)
{
	unsigned count = 0;

	op_vec_each(note, &replay->slice->notes)
		count += strstr(note->text, part) != NULL;
	return count;
}

/* The slice and one of its images say so, and blame no one else. */
static void assert_blamed(const struct replay *replay, const char *resource)
{
	char text[128];
	bool is_explained = false;

	snprintf(text, sizeof(text), "user %u exceeded its share of %s", HOG, resource);
	assert_int_equal(count_notes(replay, text), 1);
	assert_int_equal(count_notes(replay, "user 0 "), 0);
	op_vec_each(image, &replay->slice->images)
		is_explained |= strstr(image->why_unnamed, text) != NULL;
	assert_true(is_explained);
}

static void start_roots(struct replay *replay, unsigned process)
{
	start(replay, process, ROOT);
	write_map(process, 1000, java_name, "");
}

static void long_names_do_not_make_a_slice_too_large(void **state)
{
	struct replay *replay = *state;

	start(replay, 0, HOG);
	start(replay, 1, HOG);
	start_roots(replay, 2);
	write_map(0, 60000, long_name, "");
	share_map(0, 1);

	uint64_t samples = run(replay, 0, 60000) + run(replay, 1, 60000);

	samples += run(replay, 2, 1000);
	assert_in_range(settle(replay, samples), OP_FLOW_BURST, 2 * OP_FLOW_BURST);
	assert_int_equal(count_named(replay, 2, NULL), 1000);
	assert_blamed(replay, "the profile's room for names");
}

static void long_names_do_not_push_others_out_of_the_profile(void **state)
{
	struct replay *replay = *state;

	start(replay, 0, HOG);
	start_roots(replay, 1);
	write_map(0, 34000, long_name, "");
	for (int i = 0; i < 4; i++) {
		next_slice(replay);

		uint64_t samples = run(replay, 0, 34000);
		size_t size = settle(replay, samples + run(replay, 1, 1000));
		op_cleanup(op_late_names_free) struct op_late_names late = revise(replay);

		if (i)
			assert_in_range(size + size_of(&late), MIB, 2 * MIB + MIB / 2);
		assert_int_equal(count_named(replay, 1, NULL), 1000);
		assert_blamed(replay, "the profile's room for names");
	}
}

static void late_names_have_a_share_too(void **state)
{
	struct replay *replay = *state;
	unsigned roots = 0;
	bool is_explained = false;

	next_slice(replay);
	start(replay, 0, HOG);
	start(replay, 1, ROOT);
	settle(replay, run(replay, 0, 34000) + run(replay, 1, 1000));
	next_slice(replay);
	write_map(0, 34000, long_name, "");
	write_map(1, 1000, java_name, "");

	op_cleanup(op_late_names_free) struct op_late_names late = revise(replay);

	assert_in_range(size_of(&late), OP_LATE_FLOW_BURST, OP_LATE_FLOW_BURST * 5 / 4);
	op_vec_each(row, &late.list) {
		if (row->kind == OP_LATE_REASON)
			is_explained |= strstr(row->name.text, "user 1001 exceeded") != NULL;
		else
			roots += row->pid == pid_of(1);
	}
	assert_int_equal(roots, 1000);
	assert_true(is_explained);
}

/* Each slice has 5 MB of names, which is four times what a user earns before compression. */
static void a_large_jvm_loses_nothing(void **state)
{
	struct replay *replay = *state;

	start(replay, 0, HOG);
	write_map(0, 50000, java_name, "");
	for (int i = 0; i < 8; i++) {
		next_slice(replay);
		assert_true(settle(replay, run(replay, 0, 50000)) > 5 * MIB);
		assert_int_equal(count_named(replay, 0, NULL), 50000);
		assert_int_equal(count_notes(replay, "exceeded"), 0);
	}
}

static uint64_t bytes_read(void)
{
	op_autobuffer struct op_buffer text = { 0 };

	if (op_failed(op_file_read(AT_FDCWD, "/proc/self/io", 4096, &text))) {
		print_message("this kernel does not count what a process reads\n");
		skip();
	}
	return strtoull(op_buffer_text(&text) + strlen("rchar:"), NULL, 10);
}

/* Its first function is renamed in its last line. */
static void write_long_map(unsigned process, unsigned lines)
{
	write_map(process, lines, short_name, "10000000 10 renamed\n");
}

static void long_maps_do_not_hold_up_the_recorder(void **state)
{
	struct replay *replay = *state;
	const unsigned count = 30;
	const uint64_t before = bytes_read();

	op_machines_set_sampling(&replay->machines, true);
	write_long_map(0, 1000000);
	for (unsigned i = 0; i < count; i++) {
		start(replay, i, HOG);
		if (i)
			share_map(0, i);
		run(replay, i, 1);
	}
	start_roots(replay, count);
	settle(replay, count + run(replay, count, 1000));

	/* Each map has 14 MB. */
	assert_in_range(bytes_read() - before, MIB, 8 * MIB);
	assert_int_equal(count_named(replay, count, NULL), 1000);
	for (unsigned i = 0; i < count; i++)
		assert_int_equal(count_named(replay, i, NULL), 0);
	assert_blamed(replay, "the time for reading");
}

static void a_long_map_is_read_in_the_end_though_its_process_has_ended(void **state)
{
	struct replay *replay = *state;
	unsigned named = 0;

	op_machines_set_sampling(&replay->machines, true);
	next_slice(replay);
	start(replay, 0, HOG);
	start(replay, 1, HOG);
	write_long_map(0, 1000000);
	write_map(1, 1000, java_name, "");

	uint64_t samples = run(replay, 0, 2);

	settle(replay, samples + run(replay, 1, 1000));
	assert_int_equal(count_named(replay, 0, NULL), 0);
	assert_int_equal(count_named(replay, 1, NULL), 1000);
	put_exit(replay, pid_of(0), pid_of(0));
	op_tasks_reap(&replay->own->tasks, UINT64_MAX);
	for (int i = 0; i < 12; i++) {
		next_slice(replay);

		op_cleanup(op_late_names_free) struct op_late_names late = revise(replay);

		op_vec_each(row, &late.list) {
			/* The first function has two names, and is in doubt. */
			assert_true(row->kind == OP_LATE_REASON ||
				    row->address >= CODE + FUNCTION_SIZE);
			named += row->kind != OP_LATE_REASON;
		}
	}
	assert_int_equal(named, 1);
}

static void histories_leave_memory_for_others(void **state)
{
	struct replay *replay = *state;

	/* As if its other processes had all that they may. */
	op_share_take(share_of(replay, HOG), OP_POOL_JIT_MEMORY, 384 * MIB);
	start(replay, 0, HOG);
	start(replay, 1, ROOT);
	write_map(0, 10000, java_name, "");
	share_map(0, 1);
	settle(replay, run(replay, 0, 10000) + run(replay, 1, 10000));
	assert_int_equal(share_of(replay, HOG)->used[OP_POOL_JIT_MEMORY], 384 * MIB);
	assert_int_equal(count_named(replay, 1, NULL), 10000);
	assert_blamed(replay, "the memory for JIT maps");
}

static void crowded_addresses_do_not_hold_up_the_recorder(void **state)
{
	struct replay *replay = *state;
	op_autobuffer struct op_buffer crowd = { 0 };

	/* Every search passes all of these, since they are large, and lie just before the code. */
	for (int i = 0; i < 4000; i++)
		op_buffer_puts(&crowd, "0 f000000 large\n");
	op_machines_set_sampling(&replay->machines, true);
	start(replay, 0, HOG);
	start_roots(replay, 1);
	write_map(0, 20000, short_name, crowd.data);

	uint64_t samples = run(replay, 0, 20000);

	settle(replay, samples + run(replay, 1, 1000));
	assert_in_range(count_named(replay, 0, NULL), 1000, 10000);
	assert_int_equal(count_named(replay, 1, NULL), 1000);
	assert_blamed(replay, "the time for searching");
}

/* Runs @count regions with names of 4,000 bytes. They count as paths, and need no files. */
static void run_long_paths(struct replay *replay, unsigned process, unsigned count)
{
	uint64_t seed = process;

	for (unsigned i = 0; i < count; i++) {
		const uint64_t address = 4 * CODE + i * OP_PAGE_SIZE;
		op_autobuffer struct op_buffer path = { 0 };

		op_buffer_puts(&path, "[anon:");
		for (int part = 0; part < 4; part++)
			long_name(&path, &seed);
		put_map(replay, pid_of(process), address, path.data);
		SAMPLE(replay, pid_of(process), USER(address + 4));
	}
}

static bool has_image(const struct replay *replay, const char *path)
{
	op_vec_each(image, &replay->slice->images)
		if (!strcmp(image->path, path))
			return true;
	return false;
}

static void long_paths_go_into_a_bucket(void **state)
{
	struct replay *replay = *state;

	start(replay, 0, HOG);
	start(replay, 1, ROOT);
	run_long_paths(replay, 0, 5000);
	SAMPLE(replay, pid_of(1), USER(0x1004));
	assert_in_range(settle(replay, 5001), OP_FLOW_BURST, OP_FLOW_BURST * 5 / 4);
	assert_true(has_image(replay, "[programs of user 1001]") &&
		    has_image(replay, "/bin/server"));
	op_vec_each(frame, &replay->slice->frames)
		if (replay->slice->images.items[frame->image].kind == OP_IMAGE_UNPLACED)
			assert_int_equal(frame->offset, 0);
	assert_blamed(replay, "the profile's room for paths");
}

static void long_cgroups_are_left_out(void **state)
{
	struct replay *replay = *state;
	const unsigned count = 12000;
	uint64_t seed = 0;

	start(replay, 0, HOG);
	for (unsigned id = 1; id <= count; id++) {
		op_autobuffer struct op_buffer path = { 0 };

		long_name(&path, &seed);
		put(replay, (struct op_record){ OP_RECORD_CGROUP, .cgroup = { id, path.data } });
		put_sample(replay, (struct op_raw_sample){ .pid = pid_of(0),
							   .cgroup_id = id,
							   .chains = { USER(0x1004) } });
	}
	assert_in_range(settle(replay, count), OP_FLOW_BURST, OP_FLOW_BURST * 5 / 4);
	assert_int_equal(count_notes(replay, "user 1001 exceeded"), 1);
}

static void many_users_together_do_not_make_a_slice_too_large(void **state)
{
	struct replay *replay = *state;
	const unsigned count = 10, paths = 2000;

	for (unsigned i = 0; i < count; i++) {
		start(replay, i, HOG + i);
		run_long_paths(replay, i, paths);
		/* The recorder asks this only between drains. */
		if (i != 1)
			assert_int_equal(
				op_slicer_is_full(&(struct op_slicer){ .slice = replay->slice }),
				i > 1);
	}
	start(replay, count, ROOT);
	SAMPLE(replay, pid_of(count), USER(0x1004));
	assert_in_range(settle(replay, count * paths + 1), 16 * MIB, OP_SLICE_TEXT_ROOM + MIB);
	assert_true(has_image(replay, "/bin/server"));
}

static void one_user_does_not_set_the_pace_for_all(void **state)
{
	struct op_share *hog = share_of(*state, HOG), *roots = share_of(*state, ROOT);
	const uint64_t burst_ns = 100000 * OP_NS_PER_S;

	while (op_share_is_within(hog, OP_PACE_COMPARING, burst_ns))
		op_share_spend(hog, OP_PACE_COMPARING, burst_ns / 10);
	assert_true(op_share_is_within(roots, OP_PACE_COMPARING, burst_ns));
}

static void a_process_that_is_gone_has_the_user_of_its_parent(void **state)
{
	struct replay *replay = *state;

	put_exec(replay, getpid(), "/bin/parent");
	put_fork(replay, getpid(), PID(1));
	put_exec(replay, PID(2), "/bin/orphan");
	SAMPLE(replay, PID(1), USER(0x1004));
	SAMPLE(replay, PID(2), USER(0x1004));
	assert_ptr_equal(op_tasks_find(&replay->own->tasks, PID(1))->share,
			 share_of(replay, getuid()));
	assert_ptr_equal(op_tasks_find(&replay->own->tasks, PID(2))->share,
			 share_of(replay, OP_UNKNOWN_USER));
}

/* The cases above set this themselves. Without it, every cut would read maps for seconds. */
static void the_slicer_tells_when_sampling_is_on(void **state)
{
	op_cleanup(op_settings_free) struct op_settings settings;
	op_cleanup(op_session_closep) struct op_session *session = NULL;
	op_cleanup(op_slicer_closep) struct op_slicer *slicer = NULL;

	op_settings_init(&settings);
	assert_ok(op_session_open(*state, NULL, &session));
	assert_ok(op_slicer_open(&settings, session, NULL, &slicer));
	assert_ok(op_slicer_begin(slicer, NULL, 0));
	op_slicer_set_sampling(slicer, true);
	assert_true(op_machines_own(&slicer->machines)->shares.is_sampling);
	op_slicer_set_sampling(slicer, false);
	assert_false(op_machines_own(&slicer->machines)->shares.is_sampling);
}

#define share_test(function) cmocka_unit_test_setup_teardown(function, replay_setup, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		share_test(long_names_do_not_make_a_slice_too_large),
		share_test(long_names_do_not_push_others_out_of_the_profile),
		share_test(late_names_have_a_share_too),
		share_test(a_large_jvm_loses_nothing),
		share_test(long_maps_do_not_hold_up_the_recorder),
		share_test(a_long_map_is_read_in_the_end_though_its_process_has_ended),
		share_test(histories_leave_memory_for_others),
		share_test(crowded_addresses_do_not_hold_up_the_recorder),
		share_test(long_paths_go_into_a_bucket),
		share_test(long_cgroups_are_left_out),
		share_test(many_users_together_do_not_make_a_slice_too_large),
		share_test(one_user_does_not_set_the_pace_for_all),
		share_test(a_process_that_is_gone_has_the_user_of_its_parent),
		scratch_test(the_slicer_tells_when_sampling_is_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
