// SPDX-License-Identifier: GPL-3.0-or-later
/* A pause ends exactly once, at whichever instruction its owner or its rescuer is killed or stalls.
 */
#include "tests/unit/scripted_pauses.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#define BEGAN_NS 1000

/* Stalling everywhere takes the square of the instructions, of which most are then the sanitizers'.
 */
#ifdef __SANITIZE_ADDRESS__
#define STALL_STRIDE 101
#else
#define STALL_STRIDE 1
#endif

static void begin(struct op_pause *pause)
{
	multicall_entry_t none;

	require(op_pause_announce(pause, GUEST, BEGAN_NS) && op_pause_begin(pause, NULL, &none, 0));
}

static bool begin_and_end(struct op_pause *pause)
{
	multicall_entry_t none;

	op_pause_begin(pause, NULL, &none, 0);
	return op_pause_end(pause, NULL);
}

static bool hold_and_release(struct op_pause *pause)
{
	return op_pause_announce(pause, GUEST, BEGAN_NS) && begin_and_end(pause);
}

static enum op_rescue rescue(struct op_pause *pause)
{
	op_pause_seize(pause, BEGAN_NS);
	return op_pause_rescue(pause, NULL);
}

static bool rescues(struct op_pause *pause)
{
	return rescue(pause) == OP_RESCUE_DONE;
}

/* A child that stands before the first instruction of @act. */
static pid_t start_child(bool (*act)(struct op_pause *), struct op_pause *pause)
{
	pid_t child = fork();
	int status;

	require(child >= 0);
	if (!child) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			__asm__ volatile("int3");
		_exit(act(pause));
	}
	require(waitpid(child, &status, 0) == child);
	if (!WIFSTOPPED(status))
		skip(); /* this system lets no process trace another */
	return child;
}

/* Runs one instruction, or all for which @is_atomic is set. False if the child came to its end. */
static bool step(pid_t child, const _Atomic bool *is_atomic)
{
	int status;

	do {
		require(!ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
		require(waitpid(child, &status, 0) == child);
	} while (WIFSTOPPED(status) && *is_atomic);
	return WIFSTOPPED(status);
}

/* What its action returned. */
static bool finish_child(pid_t child)
{
	int status;

	require(!ptrace(PTRACE_CONT, child, NULL, NULL) && waitpid(child, &status, 0) == child);
	require(WIFEXITED(status));
	return WEXITSTATUS(status);
}

/* With a pause of someone else's in force, the guest's state hides no unpause too many. */
static struct op_pause_file open_beside_another_pause(void)
{
	struct op_pause_file file;

	assert_ok(op_pause_file_create(xen->prefix, &file));
	xen->pauses = 1;
	/* This also binds the functions that the children will call. */
	assert_true(hold_and_release(file.pause));
	return file;
}

/* At each instruction of @act, rescues a copy of all that a kill would leave. */
static void kill_everywhere(bool (*act)(struct op_pause *), const struct op_pause_file *file)
{
	pid_t child = start_child(act, file->pause);
	unsigned inside = 0, steps = 0;

	for (; step(child, &xen->in_multicall); steps++) {
		struct op_pause left = *file->pause;
		struct scripted_xen before = *xen;
		bool is_held = xen->pauses == 2;

		inside += is_held;
		assert_int_equal(rescue(&left), is_held ? OP_RESCUE_DONE : OP_RESCUE_NEEDLESS);
		assert_int_equal(xen->pauses, 1);
		*xen = before;
	}
	assert_in_range(inside, 1, steps - 1);
}

static void the_owner_or_the_rescuer_is_killed_at_each_instruction(void **state)
{
	op_cleanup(op_pause_file_close) struct op_pause_file file = open_beside_another_pause();

	(void)state;
	kill_everywhere(hold_and_release, &file);
	begin(file.pause);
	kill_everywhere(rescues, &file);
}

/* An owner that has run so many @steps since it announced its pause, or 0 if it has fewer. */
static pid_t stalled_owner(struct op_pause *pause, unsigned steps)
{
	require(op_pause_announce(pause, GUEST, BEGAN_NS));

	pid_t owner = start_child(begin_and_end, pause);

	while (steps--)
		if (!step(owner, &xen->in_entry))
			return 0;
	return owner;
}

static void the_owner_stalls_at_each_instruction_and_goes_on(void **state)
{
	op_cleanup(op_pause_file_close) struct op_pause_file file = open_beside_another_pause();
	unsigned broken = 0, steps = 0;

	(void)state;
	for (pid_t owner; (owner = stalled_owner(file.pause, steps)); steps += STALL_STRIDE) {
		bool was_broken = rescues(file.pause);

		broken += was_broken;
		assert_int_equal(xen->pauses, 1);

		bool stood_still = finish_child(owner);

		assert_false(was_broken && stood_still);
		assert_int_equal(xen->pauses, 1);
	}
	assert_in_range(broken, 1, steps / STALL_STRIDE - 1);
}

static void a_pause_is_seized_only_once_it_is_old(void **state)
{
	op_cleanup(op_pause_file_close) struct op_pause_file file = open_beside_another_pause();

	(void)state;
	begin(file.pause);
	assert_false(op_pause_seize(file.pause, BEGAN_NS - 1));
	assert_int_equal(op_pause_rescue(file.pause, NULL), OP_RESCUE_NEEDLESS);
	assert_false(op_pause_announce(file.pause, GUEST, BEGAN_NS));
	assert_int_equal(xen->pauses, 2);
	assert_true(op_pause_end(file.pause, NULL));
}

static void a_pause_that_is_no_longer_ours_is_left_alone(void **state)
{
	op_cleanup(op_pause_file_close) struct op_pause_file file = open_beside_another_pause();

	(void)state;
	/* Someone unpaused the guest, which ran, and paused it again. */
	begin(file.pause);
	xen->cpu_ns++;
	assert_int_equal(rescue(file.pause), OP_RESCUE_NEEDLESS);
	/* Another domain has its id. */
	begin(file.pause);
	xen->uuid++;
	assert_int_equal(rescue(file.pause), OP_RESCUE_NEEDLESS);
	begin(file.pause);
	xen->is_gone = true;
	assert_int_equal(rescue(file.pause), OP_RESCUE_NEEDLESS);
	assert_int_equal(xen->pauses, 1 + 3);
}

static void the_owner_learns_that_someone_unpaused_the_guest(void **state)
{
	op_cleanup(op_pause_file_close) struct op_pause_file file = open_beside_another_pause();

	(void)state;
	begin(file.pause);
	xen->pauses = 0;
	assert_false(op_pause_end(file.pause, NULL));
	assert_true(hold_and_release(file.pause));
}

static void a_page_that_moves_under_xen_leaves_no_pause(void **state)
{
	static const uint32_t commands[] = { XEN_DOMCTL_pausedomain, XEN_DOMCTL_getdomaininfo,
					     XEN_DOMCTL_unpausedomain };
	op_cleanup(op_pause_file_close) struct op_pause_file file = open_beside_another_pause();

	(void)state;
	xen->pauses = 0;
	for (size_t i = 0; i < 2 * OP_ARRAY_SIZE(commands); i++) {
		uint32_t *fault = i % 2 ? &xen->faults_after : &xen->faults_before;

		*fault = commands[i / 2];
		hold_and_release(file.pause);
		assert_int_equal(*fault | xen->pauses | xen->stray_unpauses, 0);
		if (commands[i / 2] == XEN_DOMCTL_pausedomain)
			continue;
		begin(file.pause);
		*fault = commands[i / 2];
		assert_int_not_equal(rescue(file.pause), OP_RESCUE_FAILED);
		assert_int_equal(*fault | xen->pauses | xen->stray_unpauses, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		pauses_test(the_owner_or_the_rescuer_is_killed_at_each_instruction),
		pauses_test(the_owner_stalls_at_each_instruction_and_goes_on),
		pauses_test(a_pause_is_seized_only_once_it_is_old),
		pauses_test(a_pause_that_is_no_longer_ours_is_left_alone),
		pauses_test(the_owner_learns_that_someone_unpaused_the_guest),
		pauses_test(a_page_that_moves_under_xen_leaves_no_pause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
