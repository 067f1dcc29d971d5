// SPDX-License-Identifier: GPL-3.0-or-later
/* Which thread's name a sample gets. */
#include <semaphore.h>

#include "libutil/clock.h"
#include "libutil/thread.h"
#include "tests/unit/replay.h"

static void put_thread(struct replay *replay, uint32_t pid, uint32_t parent_tid, uint32_t tid)
{
	put_task(replay, OP_RECORD_FORK,
		 (struct op_raw_task){ pid, tid, pid, .parent_tid = parent_tid });
}

static void put_name(struct replay *replay, uint32_t pid, uint32_t tid, const char *name)
{
	put_task(replay, OP_RECORD_COMM, (struct op_raw_task){ pid, tid, .comm = name });
}

/* Takes a sample of the thread in a slice of its own, and checks "PROCESS/THREAD". */
static void assert_names(struct replay *replay, uint32_t pid, uint32_t tid, const char *expected)
{
	char names[64];

	replay_next_slice(replay);
	put_sample(replay, (struct op_raw_sample){
				   .pid = pid, .tid = tid, .chains = { KERNEL(LINUX_BASE) } });
	assert_ok(op_attributor_settle(replay->attributor));
	require(replay->slice->samples.count == 1);

	const struct op_sample_key *key = &replay->slice->samples.items[0].key;

	snprintf(names, sizeof(names), "%s/%s", op_slice_text(replay->slice, key->comm),
		 op_slice_text(replay->slice, key->thread));
	assert_string_equal(names, expected);
	assert_int_equal(key->tgid, pid);
}

static void a_task_has_the_name_of_its_maker_until_it_is_renamed(void **state)
{
	put_exec(*state, PID(1), "/none/app");
	put_thread(*state, PID(1), PID(1), PID(9));
	assert_names(*state, PID(1), PID(9), "app/app");
	put_name(*state, PID(1), PID(9), "pool");
	put_thread(*state, PID(1), PID(9), PID(5));
	put_task(*state, OP_RECORD_FORK,
		 (struct op_raw_task){ PID(6), PID(6), PID(1), .parent_tid = PID(9) });
	put_name(*state, PID(1), PID(9), "a name that is too long");
	assert_names(*state, PID(1), PID(1), "app/app");
	assert_names(*state, PID(1), PID(5), "app/pool");
	assert_names(*state, PID(6), PID(6), "pool/pool");
	assert_names(*state, PID(1), PID(9), "app/a name that is ");
}

static void an_unknown_thread_has_no_name(void **state)
{
	put_exec(*state, PID(1), "/none/app");
	assert_names(*state, PID(1), PID(2), "app/");
	put_thread(*state, PID(1), PID(2), PID(3));
	assert_names(*state, PID(1), PID(3), "app/");
}

static void an_ended_thread_names_its_last_samples_and_no_others(void **state)
{
	put_exec(*state, PID(1), "/none/app");
	put_exec(*state, PID(2), "/none/other");
	for (uint32_t tid = PID(10); tid < PID(1000); tid++) {
		put_thread(*state, PID(1), PID(1), tid);
		put_name(*state, PID(1), tid, tid % 2 ? "odd" : "even");
		put_exit(*state, PID(1), tid);
	}
	assert_names(*state, PID(1), PID(999), "app/odd");
	assert_names(*state, PID(1), PID(998), "app/even");
	assert_names(*state, PID(2), PID(999), "other/");
	put_thread(*state, PID(1), PID(1), PID(999));
	assert_names(*state, PID(1), PID(999), "app/app");
}

struct sleeper {
	pthread_t thread;
	uint32_t tid;
	sem_t is_ready, may_end;
};

static void *sleep_until_told(void *arg)
{
	struct sleeper *sleeper = arg;

	sleeper->tid = gettid();
	sem_post(&sleeper->is_ready);
	sem_wait(&sleeper->may_end);
	return NULL;
}

static void reads_names_from_proc_at_the_start_and_after_a_loss(void **state)
{
	struct replay *replay = *state;
	const struct op_raw_task everyone = { .pid = OP_NONE };
	struct sleeper sleeper;

	require(!sem_init(&sleeper.is_ready, 0, 0) && !sem_init(&sleeper.may_end, 0, 0));
	require(!op_thread_start(sleep_until_told, &sleeper, &sleeper.thread));
	require(!sem_wait(&sleeper.is_ready) && !pthread_setname_np(pthread_self(), "test"));
	replay->now_ns = op_clock_ns(CLOCK_MONOTONIC);

	require(!pthread_setname_np(sleeper.thread, "two\nlines\n"));
	put_task(replay, OP_RECORD_RESCAN, everyone);
	assert_names(replay, getpid(), sleeper.tid, "test/two\nlines\n");

	require(!pthread_setname_np(sleeper.thread, "renamed"));
	put_task(replay, OP_RECORD_RESCAN, everyone);
	assert_names(replay, getpid(), sleeper.tid, "test/renamed");

	sem_post(&sleeper.may_end);
	pthread_join(sleeper.thread, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		replay_test(a_task_has_the_name_of_its_maker_until_it_is_renamed),
		replay_test(an_unknown_thread_has_no_name),
		replay_test(an_ended_thread_names_its_last_samples_and_no_others),
		replay_test(reads_names_from_proc_at_the_start_and_after_a_loss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
