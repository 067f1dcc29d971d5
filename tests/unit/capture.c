// SPDX-License-Identifier: GPL-3.0-or-later
/* Finding and copying binaries, and timed calls. */
#include "daemon/inspect/capture/capture.h"

#include <semaphore.h>
#include <sys/resource.h>

#include "daemon/inspect/capture/copier.h"
#include "daemon/inspect/share_calls.h"
#include "libop/store/binaries.h"
#include "tests/unit/unit.h"

#define CONTENTS "\177ELF, but with no build-id"

#define autobinary op_cleanup(release_binary) struct op_binary *

struct bench {
	struct op_session *session;
	struct op_capture *capture;
	struct op_slice *slice;
	struct op_shares *shares;
	char path[PATH_MAX];
};

static void release_binary(struct op_binary **binary)
{
	op_binary_release(*binary);
}

static void close_bench(struct bench *bench)
{
	op_capture_close(bench->capture);
	op_session_close(bench->session);
	op_slice_free(bench->slice);
	op_shares_free(bench->shares);
	free(bench->shares);
}

/* Enters @folder, in which "program" is the file under test. */
static struct bench open_bench(const char *folder, uint64_t max_size)
{
	struct bench bench = { .slice = op_slice_new(),
			       .shares = calloc(1, sizeof(*bench.shares)) };

	require(bench.slice && bench.shares && chdir(folder) == 0);
	assert_ok(op_file_replace("program", 0700, CONTENTS, sizeof(CONTENTS)));
	require(realpath("program", bench.path));
	assert_ok(op_session_open("session", NULL, &bench.session));
	assert_ok(op_capture_open(bench.session, max_size, OP_KEEP_NO_MORE, NULL, &bench.capture));
	return bench;
}

/* A mapping of what is at the path now, by a process that is gone. */
static struct op_mapped_file map_program(const struct bench *bench)
{
	struct stat status;

	require(stat(bench->path, &status) == 0);
	return (struct op_mapped_file){ bench->path, status.st_dev, status.st_ino,
					.mapped_ns = op_clock_ns(CLOCK_MONOTONIC) + OP_NS_PER_MS,
					.share = op_shares_find(bench->shares, 0) };
}

static struct op_binary *sample(struct bench *bench, struct op_mapped_file file)
{
	struct op_binary *binary = op_capture_file(bench->capture, &file);

	require(binary);
	binary->sampled = true;
	return binary;
}

static bool settles_with_a_copy(struct bench *bench, const struct op_binary *binary)
{
	assert_ok(op_capture_settle(bench->capture, bench->slice));
	while (op_capture_is_copying(bench->capture))
		usleep(1000);
	return op_binaries_has(bench->session, &binary->identity);
}

static void copies_a_file_once_it_leaves_its_path(void **state)
{
	op_cleanup(close_bench) struct bench bench = open_bench(*state, 0);
	autobinary binary = sample(&bench, map_program(&bench));

	assert_null(binary->why_unnamed);
	assert_false(settles_with_a_copy(&bench, binary));
	op_capture_sweep(bench.capture);
	assert_ok(op_file_replace("program", 0700, "upgraded", 8));
	assert_true(settles_with_a_copy(&bench, binary));

	/* A profile that was reset needs a copy of its own, if it has samples there. */
	assert_ok(op_remove_tree(bench.session->samples, OP_CURRENT_PROFILE));
	assert_false(settles_with_a_copy(&bench, binary));
	binary->sampled = true;
	assert_true(settles_with_a_copy(&bench, binary));
}

static void never_copies_new_contents_under_an_old_identity(void **state)
{
	op_cleanup(close_bench) struct bench bench = open_bench(*state, 0);
	autobinary before = sample(&bench, map_program(&bench));

	require(truncate("program", 4096) == 0);

	autobinary after = sample(&bench, map_program(&bench));

	assert_int_equal(after->identity.size, 4096);
	require(unlink("program") == 0);
	assert_false(settles_with_a_copy(&bench, before));
	assert_true(settles_with_a_copy(&bench, after));
}

/* Whether the answer came from a slot. The slots are marked with a build-id that the file lacks. */
static bool is_remembered(struct op_identities *identities, int fd, uint64_t now_ns)
{
	struct op_identity identity;

	for (size_t i = 0; i < OP_NR_KEPT_IDENTITIES; i++)
		identities->slots[i].identity.build_id.size = 1;
	assert_ok(op_identities_find(identities, fd, now_ns, &identity));
	return identity.build_id.size;
}

static void reads_a_file_again_only_if_it_may_have_changed(void **state)
{
	op_cleanup(close_bench) struct bench bench = open_bench(*state, 0);
	op_autofree struct op_identities *identities = calloc(1, sizeof(*identities));
	op_autoclose int fd = open(bench.path, O_RDWR | O_CLOEXEC);
	struct stat before, after;

	require(identities && fstat(fd, &before) == 0);

	const uint64_t soon_ns = op_timespec_ns(before.st_ctim) + OP_NS_PER_S;
	const uint64_t later_ns = soon_ns + 3600 * OP_NS_PER_S;

	assert_false(is_remembered(identities, fd, soon_ns));
	assert_false(is_remembered(identities, fd, later_ns));
	assert_true(is_remembered(identities, fd, later_ns));

	/* Other contents, with the inode, size and time of the old. */
	require(pwrite(fd, "B", 1, 6) == 1);
	do
		require(futimens(fd, (struct timespec[]){ before.st_atim, before.st_mtim }) == 0 &&
			fstat(fd, &after) == 0);
	while (op_timespec_ns(after.st_ctim) == op_timespec_ns(before.st_ctim));
	assert_false(is_remembered(identities, fd, later_ns));
}

static void assert_not_found(struct bench *bench, struct op_mapped_file file)
{
	autobinary binary = sample(bench, file);

	require(binary->why_unnamed);
	assert_int_equal(binary->identity.size, 0);
}

static void takes_nothing_else_at_the_path_for_the_mapped_file(void **state)
{
	op_cleanup(close_bench) struct bench bench = open_bench(*state, 0);
	struct op_mapped_file file = map_program(&bench), older = file;

	/* Its inode number, but written since: the number has been reused. */
	older.mapped_ns = 1;
	assert_not_found(&bench, older);

	require(rename("program", "moved") == 0 && symlink("moved", "program") == 0);
	assert_not_found(&bench, file);
	assert_ok(op_file_replace("program", 0700, CONTENTS, sizeof(CONTENTS)));
	assert_not_found(&bench, file);
	require(unlink("program") == 0 && mkfifo("program", 0600) == 0);
	assert_not_found(&bench, map_program(&bench));
}

static void assert_too_large(const char *folder, uint64_t max_size, off_t size, const char *advice)
{
	op_cleanup(close_bench) struct bench bench = open_bench(folder, max_size);

	require(truncate("program", size) == 0);

	autobinary binary = sample(&bench, map_program(&bench));

	require(unlink("program") == 0);
	assert_false(settles_with_a_copy(&bench, binary));
	require(bench.slice->notes.count == 1);
	assert_contains(bench.slice->notes.items[0].text, advice);
}

static void says_when_a_copy_is_over_a_limit(void **state)
{
	assert_too_large(*state, 0, OP_MAX_COPY_SIZE + 1, "limit of 256 MiB");
	assert_too_large(*state, 8192, 4097, "exceed 4 KiB; raise --max-size");
}

#define HOG 1001
#define PADDED_SIZE 4096

/* A new program, which @user has run and deleted. If @other is not OP_NONE, that user ran it too.
 */
static struct op_binary *run_and_delete(struct bench *bench, uint32_t user, uint32_t other)
{
	assert_ok(op_file_replace("program", 0700, CONTENTS, sizeof(CONTENTS)));
	require(truncate("program", PADDED_SIZE) == 0);

	struct op_mapped_file file = map_program(bench);

	require((file.share = op_shares_find(bench->shares, user)));

	struct op_binary *binary = sample(bench, file);

	if (other != OP_NONE) {
		require((file.share = op_shares_find(bench->shares, other)));
		op_binary_release(sample(bench, file));
	}
	require(unlink("program") == 0);
	return binary;
}

/* Returns how many of them were copied. */
static unsigned run_many(struct bench *bench, unsigned count)
{
	unsigned copied = 0;

	for (unsigned i = 0; i < count; i++) {
		autobinary binary = run_and_delete(bench, HOG, OP_NONE);

		copied += settles_with_a_copy(bench, binary);
	}
	return copied;
}

static void assert_only_note(struct bench *bench, const char *text)
{
	require(op_shares_tell(bench->shares, bench->slice) && bench->slice->notes.count == 1);
	assert_contains(bench->slice->notes.items[0].text, text);
}

static void one_user_cannot_use_up_the_room_for_copies(void **state)
{
	op_cleanup(close_bench) struct bench bench =
		open_bench(*state, UINT64_C(2) * 16 * PADDED_SIZE);

	assert_int_equal(run_many(&bench, 20), 12);

	autobinary roots = run_and_delete(&bench, 0, OP_NONE);
	autobinary common = run_and_delete(&bench, HOG, 0);

	assert_true(settles_with_a_copy(&bench, roots));
	assert_true(settles_with_a_copy(&bench, common));
	assert_only_note(&bench, "user 1001 exceeded its share of the room for copies");

	/* Copies that have gone from the profile count no longer. */
	op_capture_sweep(bench.capture);
	assert_ok(op_remove_tree(bench.session->samples, OP_CURRENT_PROFILE));
	assert_int_equal(run_many(&bench, 13), 12);
}

static void one_user_cannot_use_up_the_descriptors(void **state)
{
	op_cleanup(close_bench) struct bench bench = open_bench(*state, 0);
	struct rlimit before;

	require(!getrlimit(RLIMIT_NOFILE, &before) &&
		!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, before.rlim_max }));

	unsigned copied = run_many(&bench, 20);
	autobinary roots = run_and_delete(&bench, 0, OP_NONE);

	require(!setrlimit(RLIMIT_NOFILE, &before));
	assert_int_equal(copied, 15);
	assert_true(settles_with_a_copy(&bench, roots));
}

struct stall {
	sem_t may_return, discarded;
};

static void wait_to_return(void *job)
{
	sem_wait(&((struct stall *)job)->may_return);
}

static void note_discard(void *job)
{
	sem_post(&((struct stall *)job)->discarded);
}

static void leaves_a_stalled_call_behind(void **state)
{
	const struct op_timed_call hasty = { wait_to_return, note_discard, OP_NS_PER_MS };
	const struct op_timed_call patient = { wait_to_return, note_discard, 600 * OP_NS_PER_S };
	op_cleanup(op_backoff_free) struct op_backoff backoff = { 0 };
	struct stall stall;

	(void)state;
	require(!sem_init(&stall.may_return, 0, 1) && !sem_init(&stall.discarded, 0, 0));
	assert_true(op_timed_call_run(&patient, &stall, &backoff));
	assert_false(op_timed_call_run(&hasty, &stall, &backoff));
	assert_int_equal(sem_trywait(&stall.discarded), -1);
	sem_post(&stall.may_return);
	assert_int_equal(sem_wait(&stall.discarded), 0);

	/* The next is not even tried. */
	assert_false(op_timed_call_run(&patient, &stall, &backoff));
	assert_int_equal(sem_trywait(&stall.discarded), 0);
}

static void nap(void *job)
{
	(void)job;
	usleep(20000);
}

static bool naps(struct op_share *share, enum op_call_kind kind)
{
	static const struct op_timed_call call = { nap, free, 600 * OP_NS_PER_S };
	void *job = malloc(1);

	require(job);
	if (!op_share_call(share, kind, &call, job))
		return false;
	free(job);
	return true;
}

static void a_stall_holds_back_only_its_user_who_has_few_threads(void **state)
{
	static const struct op_timed_call stalling = { wait_to_return, note_discard, OP_NS_PER_MS };
	op_cleanup(op_shares_free) struct op_shares shares = { .is_sampling = true };
	struct op_share *user = op_shares_find(&shares, 1), *other = op_shares_find(&shares, 2);
	struct stall stall;

	(void)state;
	require(user && other);
	require(!sem_init(&stall.may_return, 0, 0) && !sem_init(&stall.discarded, 0, 0));
	for (int i = 0; i < OP_MAX_STRAYS; i++) {
		assert_true(op_share_may_call(user, OP_CALL_BINARY));
		assert_false(op_share_call(user, OP_CALL_BINARY, &stalling, &stall));
		assert_false(op_share_may_call(user, OP_CALL_BINARY));
		user->backoffs[OP_CALL_BINARY].resume_ns = 0; /* as if its time were up */
	}
	assert_false(naps(user, OP_CALL_BINARY));
	assert_true(naps(user, OP_CALL_JIT));
	assert_true(naps(other, OP_CALL_BINARY));

	for (int i = 0; i < OP_MAX_STRAYS; i++) {
		sem_post(&stall.may_return);
		assert_int_equal(sem_wait(&stall.discarded), 0);
		assert_true(op_share_may_call(user, OP_CALL_BINARY));
	}
}

static void slow_calls_use_up_their_users_share_of_waiting(void **state)
{
	op_cleanup(op_shares_free) struct op_shares shares = { .is_sampling = true };
	struct op_share *user = op_shares_find(&shares, 1), *other = op_shares_find(&shares, 2);

	(void)state;
	require(user && other);
	/* Most of the burst, which would take seconds to sleep through. */
	op_share_spend(user, OP_PACE_WAITING, 11900 * OP_NS_PER_MS);
	while (naps(user, OP_CALL_BINARY))
		continue;
	assert_int_equal(user->exceeded, 1U << OP_PACE_WAITING);
	assert_true(naps(other, OP_CALL_BINARY));

	/* With the sampling off, a wait costs no one anything. */
	op_share_spend(user, OP_PACE_WAITING, 600 * OP_NS_PER_S);
	shares.is_sampling = false;
	assert_true(naps(user, OP_CALL_BINARY));
}

static void goes_on_while_a_call_is_under_way(void **state)
{
	const struct op_timed_call call = { .run = wait_to_return, .discard = note_discard };
	struct stall stall;

	(void)state;
	require(!sem_init(&stall.may_return, 0, 0) && !sem_init(&stall.discarded, 0, 0));

	struct op_pending_call *pending = op_timed_call_begin(&call, &stall);

	require(pending);
	assert_null(op_timed_call_finish(pending, 0));
	sem_post(&stall.may_return);
	assert_ptr_equal(op_timed_call_finish(pending, 600 * OP_NS_PER_S), &stall);
	assert_int_equal(sem_trywait(&stall.discarded), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(copies_a_file_once_it_leaves_its_path),
		scratch_test(never_copies_new_contents_under_an_old_identity),
		scratch_test(reads_a_file_again_only_if_it_may_have_changed),
		scratch_test(takes_nothing_else_at_the_path_for_the_mapped_file),
		scratch_test(says_when_a_copy_is_over_a_limit),
		scratch_test(one_user_cannot_use_up_the_room_for_copies),
		scratch_test(one_user_cannot_use_up_the_descriptors),
		cmocka_unit_test(leaves_a_stalled_call_behind),
		cmocka_unit_test(a_stall_holds_back_only_its_user_who_has_few_threads),
		cmocka_unit_test(slow_calls_use_up_their_users_share_of_waiting),
		cmocka_unit_test(goes_on_while_a_call_is_under_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
