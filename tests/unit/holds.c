// SPDX-License-Identifier: GPL-3.0-or-later
/* The watchdog and the next start, as real processes on a scripted Xen. */
#include "tests/unit/scripted_pauses.h"

#include <errno.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "daemon/vmm/vmm.h"
#include "daemon/vmm/xen/holds.h"
#include "daemon/vmm/xen/watchdog.h"

static bool hold(struct op_holds *holds)
{
	multicall_entry_t none;

	return op_holds_begin(holds, GUEST, &none, 0);
}

/* On a crowded machine even the shortest hold can be broken. */
static void await_whole_hold(struct op_holds *holds)
{
	while (!hold(holds) || !op_holds_end(holds))
		sched_yield();
}

static void await_hold(struct op_holds *holds)
{
	while (!hold(holds))
		sched_yield();
}

static size_t count_matches(const char *pattern)
{
	op_cleanup(globfree) glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	return found.gl_pathc;
}

static bool is_watchdog_of(pid_t parent, const char *path, pid_t *ret)
{
	op_cleanup(op_buffer_free) struct op_buffer status = { 0 };
	char wanted[64];

	if (op_failed(op_file_read(AT_FDCWD, path, 4096, &status)))
		return false;

	const char *name = strstr(op_buffer_text(&status), " (" OP_WATCHDOG_NAME ") ");

	snprintf(wanted, sizeof(wanted), " %d ", parent);
	*ret = (pid_t)strtol(op_buffer_text(&status), NULL, 10);
	/* Its state, one letter, comes between the name and the parent. */
	return name && !strncmp(strchr(name, ')') + strlen(") S"), wanted, strlen(wanted));
}

static pid_t watchdog_of(pid_t parent)
{
	op_cleanup(globfree) glob_t found = { 0 };
	pid_t pid = 0;

	require(!glob("/proc/[0-9]*/stat", 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (is_watchdog_of(parent, found.gl_pathv[i], &pid))
			return pid;
	fail_msg("process %d has no watchdog", parent);
	abort();
}

/* Returns once the signal has taken effect, and leaves @pid to be reaped. */
static void signal_child(pid_t pid, int number)
{
	siginfo_t info;

	require(!kill(pid, number));
	require(!waitid(P_PID, pid, &info, (number == SIGSTOP ? WSTOPPED : WEXITED) | WNOWAIT));
}

static void reap(pid_t pid)
{
	require(waitpid(pid, NULL, 0) == pid);
}

/* A recorder that stands still in a hold, with a watchdog that is stopped too. */
static pid_t start_holder(pid_t *ret_watchdog)
{
	pid_t holder = fork();
	int status;

	require(holder >= 0);
	if (!holder) {
		struct op_holds *holds;

		if (op_failed(op_holds_open(NULL, xen->prefix, &holds)))
			_exit(EXIT_FAILURE);
		signal_child(watchdog_of(getpid()), SIGSTOP);
		hold(holds);
		raise(SIGSTOP);
		_exit(EXIT_FAILURE);
	}
	require(waitpid(holder, &status, WUNTRACED) == holder && WIFSTOPPED(status));
	*ret_watchdog = watchdog_of(holder);
	return holder;
}

static void the_watchdog_keeps_nothing_of_ours_and_goes_with_us(void **state)
{
	struct op_holds *holds;
	int ends[2];
	char byte;

	(void)state;
	require(!pipe2(ends, O_NONBLOCK));

	int high_end = fcntl(ends[1], F_DUPFD, 200);

	assert_ok(op_holds_open(NULL, xen->prefix, &holds));
	require(!close(ends[1]) && !close(high_end));
	assert_int_equal(read(ends[0], &byte, 1), 0);
	close(ends[0]);
	assert_int_not_equal(getsid(watchdog_of(getpid())), getsid(0));

	await_whole_hold(holds);
	await_hold(holds);
	op_holds_close(holds);
	assert_int_equal(xen->pauses | xen->stray_unpauses | count_matches("*"), 0);
	assert_true(wait(NULL) < 0 && errno == ECHILD);
}

static void the_watchdog_ends_the_hold_of_a_killed_recorder(void **state)
{
	pid_t watchdog, holder = start_holder(&watchdog);

	(void)state;
	xen->pauses++;
	signal_child(holder, SIGKILL);
	reap(holder);
	/* While the watchdog lives, the hold is its business. */
	assert_ok(op_pause_files_settle(xen->prefix, NULL));
	assert_int_equal(xen->pauses, 2);
	require(!kill(watchdog, SIGCONT));
	reap(watchdog);
	assert_int_equal(xen->pauses, 1);
	assert_int_equal(count_matches("*"), 0);
}

static void the_next_start_ends_a_hold_whose_watchdog_was_killed_too(void **state)
{
	op_cleanup(op_buffer_free) struct op_buffer said = { 0 };
	pid_t watchdog, holder = start_holder(&watchdog);
	struct op_holds *living;

	(void)state;
	xen->pauses++;
	signal_child(holder, SIGKILL);
	signal_child(watchdog, SIGKILL);
	reap(holder);
	reap(watchdog);
	assert_ok(op_holds_open(NULL, xen->prefix, &living));
	put_text("pause.empty", "");

	xen->refuses_multicalls = true;
	assert_ok(op_pause_files_settle(xen->prefix, COLLECT_INTO(&said)));
	assert_contains(op_buffer_text(&said), "cannot end the pause that /");
	assert_int_equal(xen->pauses, 2);

	xen->refuses_multicalls = false;
	op_buffer_resize(&said, 0);
	for (int starts = 0; starts < 2; starts++)
		assert_ok(op_pause_files_settle(xen->prefix, COLLECT_INTO(&said)));
	assert_string_equal(op_buffer_text(&said),
			    "Unpaused domain 7, which a killed profiler left paused.\n");
	assert_int_equal(xen->pauses, 1);
	assert_int_equal(count_matches("*"), 1);
	op_holds_close(living);
}

static void a_long_hold_is_broken_and_the_next_is_not(void **state)
{
	struct op_holds *holds;

	(void)state;
	xen->pauses = 1;
	assert_ok(op_holds_open(NULL, xen->prefix, &holds));
	for (int i = 0; i < 2; i++) {
		uint64_t before_ns = op_clock_ns(CLOCK_MONOTONIC);

		await_hold(holds);
		while (xen->pauses > 1)
			sched_yield();
		assert_true(op_clock_ns(CLOCK_MONOTONIC) >= before_ns + OP_MAX_HOLD_NS);
		assert_false(op_holds_end(holds));
		await_whole_hold(holds);
		assert_int_equal(xen->pauses, 1);
	}
	op_holds_close(holds);
}

/* *@signal_at is a field of the scripted Xen. */
static void interrupt_rescue(int *signal_at, int number)
{
	struct op_holds *holds;
	siginfo_t info;

	xen->pauses = 1;
	assert_ok(op_holds_open(NULL, xen->prefix, &holds));

	pid_t watchdog = watchdog_of(getpid());

	/* Stopped, it cannot break the hold before the hold has begun. */
	signal_child(watchdog, SIGSTOP);
	assert_true(hold(holds));
	*signal_at = number;
	require(!kill(watchdog, SIGCONT));
	require(!waitid(P_PID, watchdog, &info, WEXITED | WSTOPPED | WNOWAIT));
	assert_false(op_holds_end(holds));
	assert_int_equal(xen->pauses, 1);
	assert_false(hold(holds));
	op_holds_close(holds);
}

static void the_recorder_finishes_a_rescue_that_the_watchdog_cannot(void **state)
{
	(void)state;
	interrupt_rescue(&xen->signal_before, SIGKILL);
	interrupt_rescue(&xen->signal_after, SIGKILL);
	interrupt_rescue(&xen->signal_before, SIGSTOP);
}

static void nothing_is_held_without_a_watchdog(void **state)
{
	struct op_holds *holds;

	(void)state;
	assert_ok(op_holds_open(NULL, xen->prefix, &holds));
	signal_child(watchdog_of(getpid()), SIGKILL);
	assert_false(hold(holds));
	assert_int_equal(xen->pauses, 0);
	op_holds_close(holds);

	assert_fails(op_holds_open(NULL, "/proc/absent/pause.", &holds), OP_ERR_NOT_FOUND,
		     "absent/");
	xen->refuses_multicalls = true;
	assert_fails(op_holds_open(NULL, xen->prefix, &holds), OP_ERR_DENIED,
		     "--guest-detail=programs");
	assert_int_equal(count_matches("*"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		pauses_test(the_watchdog_keeps_nothing_of_ours_and_goes_with_us),
		pauses_test(the_watchdog_ends_the_hold_of_a_killed_recorder),
		pauses_test(the_next_start_ends_a_hold_whose_watchdog_was_killed_too),
		pauses_test(a_long_hold_is_broken_and_the_next_is_not),
		pauses_test(the_recorder_finishes_a_rescue_that_the_watchdog_cannot),
		pauses_test(nothing_is_held_without_a_watchdog),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
