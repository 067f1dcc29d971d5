// SPDX-License-Identifier: GPL-3.0-or-later
/* Whose a guest's traced exits are, though they come with no registers. */
#include "libutil/clock.h"
#include "tests/unit/guest_scene.h"

#define CPUID 0xa20f
#define PF_RANDOMIZE 0x400000
/* An exit that was traced from such a time on: before or after the clock's one reading. */
#define EARLIER(batch) (batch)
#define LATER(batch) (OP_NS_PER_S + (batch))

static void put_exit_at(const struct scene *scene, uint64_t since_ns, uint64_t ip, uint16_t opcode)
{
	scene->replay->settings.callgraph = 0;
	put_sample(
		scene->replay,
		(struct op_raw_sample){
			OP_SOURCE_XENTRACE, .domain = WEB, .pid = OP_NONE, .since_ns = since_ns,
			.chains = { { (int64_t)ip < 0 ? OP_MODE_KERNEL : OP_MODE_USER, 1, &ip } },
			.opcode = opcode });
}

static void an_exit_is_that_of_a_thread_which_has_kept_its_vcpu(void **state)
{
	struct scene *scene = *state;

	put_exit_at(scene, EARLIER(1), IN_PROGRAM, 0);
	put_exit_at(scene, LATER(1), IN_PROGRAM, 0);
	put_exit_at(scene, LATER(1), IN_KERNEL, 0);
	fake_switch_to(scene->fake, 0, &scene->nginx);
	put_exit_at(scene, EARLIER(2), IN_KERNEL, 0);
	assert_samples(scene->replay, "1 -: web-apps+0\n"
				      "1 web-miner: web-miner+5\n"
				      "1 web-miner: web-kernel:tcp_ack+4\n"
				      "1 -: web-kernel:tcp_ack+4\n");
	assert_tasks(scene, "-1 ? ?\n40 miner /\n40 miner /\n-1 ? ?\n");
}

static void a_fixed_address_is_that_of_the_program_with_the_instruction(void **state)
{
	struct scene *scene = *state;

	fake_write_in(scene->fake, scene->nginx.root, IN_PROGRAM, "\x0f\xa2", 2);
	fake_write_in(scene->fake, scene->miner.root, IN_PROGRAM, "\x90\x90", 2);
	/* Only the miner has been seen, and the address is in its code too. */
	put_exit_at(scene, EARLIER(1), IN_PROGRAM, CPUID);
	fake_switch_to(scene->fake, 0, &scene->nginx);
	put_exit_at(scene, EARLIER(2), IN_PROGRAM, CPUID);
	/* Its last exits are drained after its end. */
	fake_switch_to(scene->fake, 0, &scene->miner);
	fake_set(scene->fake, scene->nginx.mm, OP_MM_USERS, 0);
	put_exit_at(scene, EARLIER(3), IN_PROGRAM, CPUID);
	assert_samples(scene->replay, "1 -: web-apps+0\n2 web-nginx: web-nginx+5\n");
	assert_tasks(scene, "-1 ? ?\n-1 ? ?\n");
}

static void a_library_names_its_program_only_if_it_lies_at_random(void **state)
{
	struct scene *scene = *state;

	fake_mmap(scene->fake, &scene->miner, LIBRARY, fake_open_file(scene->fake, "/lib/libc.so"),
		  0);
	put_exit_at(scene, EARLIER(1), LIBRARY + 7, 0);
	fake_set(scene->fake, scene->miner.task, OP_TASK_FLAGS, PF_RANDOMIZE);
	put_exit_at(scene, EARLIER(2), LIBRARY + 7, 0);
	put_exit_at(scene, EARLIER(2), IN_PROGRAM, 0);
	assert_samples(scene->replay, "2 -: web-apps+0\n1 web-miner: web-libc.so+7\n");
}

static void a_batch_of_exits_has_only_so_much_work_done_for_it(void **state)
{
	struct scene *scene = *state;

	put_exit_at(scene, EARLIER(1), IN_KERNEL, 0);
	for (int i = 0; i < 3000; i++)
		put_exit_at(scene, LATER(1), IN_PROGRAM, 0);
	put_exit_at(scene, LATER(2), IN_PROGRAM, 0);
	assert_samples(scene->replay, "1 -: web-kernel:tcp_ack+4\n"
				      "2049 web-miner: web-miner+5\n"
				      "952 -: web-apps+0\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		hvm_test(an_exit_is_that_of_a_thread_which_has_kept_its_vcpu),
		hvm_test(a_fixed_address_is_that_of_the_program_with_the_instruction),
		hvm_test(a_library_names_its_program_only_if_it_lies_at_random),
		hvm_test(a_batch_of_exits_has_only_so_much_work_done_for_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
