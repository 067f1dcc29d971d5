// SPDX-License-Identifier: GPL-3.0-or-later
/* The attribution of this machine's samples, by replay. */
#include <sys/prctl.h>

#include "daemon/inspect/procfs/proc.h"
#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "tests/unit/replay.h"

#define IN_LINUX(offset) (LINUX_BASE + (offset))

static void places_a_stack_across_kernel_library_and_program(void **state)
{
	put_exec(*state, PID(1), "/none/app");
	put_map(*state, PID(1), 0x5000, "/none/lib");
	for (int i = 0; i < 2; i++)
		SAMPLE(*state, PID(1), KERNEL(IN_LINUX(COPY_PAGE), IN_LINUX(SYS_READ + 0x100)),
		       USER(0x5010, 0x2000));
	SAMPLE(*state, PID(1), USER(0x9000));
	SAMPLE(*state, PID(1), KERNEL(IN_LINUX(0x100000)));
	assert_samples(*state, "2 app: kernel:copy_page+0 < kernel:sys_read+ff < lib+10 < app+fff\n"
			       "1 app: [unknown]+0\n"
			       "1 app: vmlinux-unknown+0\n");
}

static void marks_a_stack_that_is_cut(void **state)
{
	struct replay *replay = *state;

	put_exec(replay, PID(1), "/none/app");
	SAMPLE(replay, PID(1), USER(0x1001, 0xbad0, 0x1003));
	replay->settings.callgraph = 1;
	SAMPLE(replay, PID(1), USER(0x1002, 0x1011));
	SAMPLE(replay, PID(1), USER(0x1003, 0x1011, 0x1021));
	replay->settings.callgraph = 0;
	SAMPLE(replay, PID(1), USER(0x1004, 0x1011));
	assert_samples(replay, "1 app: app+1 < ...\n"
			       "1 app: app+2 < app+10\n"
			       "1 app: app+3 < app+10 < ...\n"
			       "1 app: app+4\n");
}

static void carries_no_stack_over_to_a_later_slice(void **state)
{
	struct replay *replay = *state;
	uint64_t seed = 1;

	put_exec(replay, PID(1), "/none/app");
	for (uint64_t start = 0x2000; start < 0x9000; start += 0x1000)
		put_map(replay, PID(1), start, &"/1/2/3/4/5/6/7"[start / 0x800 - 4]);
	for (int round = 0; round < 50; round++) {
		replay_next_slice(replay);
		for (uint32_t i = 0; i < 200; i++) {
			const struct op_slice *slice = replay->slice;

			SAMPLE(replay, PID(1), USER(0x1000 * (1 + random_below(&seed, 8)) + i));
			assert_ok(op_attributor_settle(replay->attributor));
			require(slice->samples.count == i + 1 && slice->frames.count == i + 1);
			assert_int_equal(op_sample_frame(slice, &slice->samples.items[i]), i);
		}
	}
}

static void copies_maps_at_fork_and_drops_them_at_exec(void **state)
{
	put_exec(*state, PID(1), "/none/shell");
	put_map(*state, PID(1), 0x5000, "/none/old");
	put_fork(*state, PID(1), PID(2));
	put_map(*state, PID(1), 0x5000, "/none/new");
	SAMPLE(*state, PID(1), USER(0x5001));
	SAMPLE(*state, PID(2), USER(0x5002));
	put_exec(*state, PID(2), "/none/cc");
	SAMPLE(*state, PID(2), USER(0x5003));
	SAMPLE(*state, PID(2), USER(0x1004));
	assert_samples(*state, "1 shell: new+1\n1 shell: old+2\n1 cc: [unknown]+0\n1 cc: cc+4\n");
}

static void ignores_the_old_programs_registers_during_exec(void **state)
{
	put_task(*state, OP_RECORD_EXEC, (struct op_raw_task){ PID(1), PID(1), .comm = "cc" });
	SAMPLE(*state, PID(1), KERNEL(IN_LINUX(1)), USER(0x1010));
	put_map(*state, PID(1), 0x1000, "/none/cc");
	SAMPLE(*state, PID(1), KERNEL(IN_LINUX(2)), USER(0x1010));
	assert_samples(*state, "1 cc: kernel:sys_read+1\n1 cc: kernel:sys_read+2\n");
}

static void gives_an_exec_to_its_own_program_or_to_none(void **state)
{
	for (uint32_t i = 1; i <= 3; i++) {
		put_task(*state, OP_RECORD_EXEC,
			 (struct op_raw_task){ PID(i), PID(i), .comm = "new" });
		SAMPLE(*state, PID(i), KERNEL(IN_LINUX(i)));
	}
	put_map(*state, PID(2), 0x1000, "/none/cc");
	put_exec(*state, PID(1), "/none/later");
	assert_samples(*state, "1 cc: kernel:sys_read+2\n1 [new]: kernel:sys_read+1\n"
			       "1 [new]: kernel:sys_read+3\n");
}

static void gives_a_reused_pid_nothing_of_its_last_owner(void **state)
{
	put_exec(*state, PID(1), "/none/init");
	put_exec(*state, PID(2), "/none/first");
	put_map(*state, PID(2), 0x5000, "/none/lib");
	put_exit(*state, PID(2), PID(2));
	SAMPLE(*state, PID(2), KERNEL(IN_LINUX(1)));
	put_fork(*state, PID(1), PID(2));
	((struct replay *)*state)->now_ns += 60 * OP_NS_PER_S;
	put_exit(*state, PID(1), PID(1));
	SAMPLE(*state, PID(2), USER(0x5000));
	assert_samples(*state, "1 first: kernel:sys_read+1\n1 init: [unknown]+0\n");
}

static void ends_a_process_with_its_last_thread(void **state)
{
	struct replay *replay = *state;
	const struct op_raw_sample sample = { .pid = PID(1),
					      .tid = PID(2),
					      .chains = { USER(0x1001) } };

	put_exec(replay, PID(1), "/none/app");
	put_task(
		replay, OP_RECORD_FORK,
		(struct op_raw_task){ PID(1), PID(2), .parent_pid = PID(1), .parent_tid = PID(1) });
	put_exit(replay, PID(1), PID(1));
	replay->now_ns += 60 * OP_NS_PER_S;
	put_sample(replay, sample);
	replay_next_slice(replay);
	put_sample(replay, sample);
	assert_samples(replay, "1 app: app+1\n");

	put_exit(replay, PID(1), PID(2));
	replay->now_ns += 60 * OP_NS_PER_S;
	put_sample(replay, sample);
	replay_next_slice(replay);
	assert_null(op_tasks_find(&replay->own->tasks, PID(1)));
}

static void remembers_a_bounded_number_of_processes(void **state)
{
	struct replay *replay = *state;
	const struct op_tasks *tasks = &replay->own->tasks;

	put_exec(replay, PID(0), "/none/make");
	for (uint32_t i = 1; i <= 20000; i++) {
		put_fork(replay, PID(0), PID(i));
		put_exec(replay, PID(i), "/none/cc");
		put_exit(replay, PID(i), PID(i));
	}
	assert_in_range(tasks->by_pid.entries.count, 1, 2100);
	assert_in_range(tasks->ended.capacity, 1, 8200);
}

static void reads_an_older_process_from_proc(void **state)
{
	struct replay *replay = *state;
	char program[PATH_MAX], comm[OP_COMM_SIZE];

	assert_true(op_proc_link(getpid(), "exe", program));
	assert_int_equal(prctl(PR_GET_NAME, comm), 0);
	replay->now_ns = op_clock_ns(CLOCK_MONOTONIC);
	/* What a record has said stays, though /proc does not show it. */
	put_map(replay, getpid(), 0x1000, "/none/unmapped");
	put_task(replay, OP_RECORD_RESCAN, (struct op_raw_task){ .pid = OP_NONE });
	SAMPLE(replay, getpid(), USER((uintptr_t)replay_setup, 0x1001));
	assert_ok(op_attributor_settle(replay->attributor));

	const struct op_slice *slice = replay->slice;
	const struct op_sample *sample = slice->samples.items;

	assert_int_equal(slice->frames.count, 2);
	assert_int_equal(slice->frames.items[op_sample_frame(slice, sample)].image,
			 sample->key.application);
	assert_string_equal(slice->images.items[sample->key.application].path, program);
	assert_string_equal(op_slice_text(slice, sample->key.comm), comm);
}

static void doubts_an_address_where_proc_and_the_records_differ(void **state)
{
	struct replay *replay = *state;
	uint64_t address = (uintptr_t)replay_setup;
	char program[PATH_MAX];

	assert_true(op_proc_link(getpid(), "exe", program));
	put(replay,
	    (struct op_record){ OP_RECORD_MAP, .map = { getpid(), getpid(), 0, UINT64_MAX,
							.path = "/none/stale", .inode = 1 } });
	put_task(replay, OP_RECORD_RESCAN, (struct op_raw_task){ .pid = getpid() });
	SAMPLE(replay, getpid(), USER(address));
	replay->now_ns = op_clock_ns(CLOCK_MONOTONIC);
	SAMPLE(replay, getpid(), USER(address));
	assert_ok(op_attributor_settle(replay->attributor));

	const struct op_slice *slice = replay->slice;

	assert_int_equal(slice->frames.count, 2);
	assert_string_equal(slice->images.items[slice->frames.items[0].image].path, "[ambiguous]");
	assert_string_equal(slice->images.items[slice->frames.items[1].image].path, program);
}

static void keeps_anonymous_code_by_process_and_the_vdso_as_one(void **state)
{
	struct replay *replay = *state;

	for (uint32_t pid = PID(1); pid <= PID(2); pid++) {
		put_exec(replay, pid, "/none/jit");
		put_map(replay, pid, 0x5000, "//anon");
		SAMPLE(replay, pid, USER(0x5001));
		SAMPLE(replay, pid, USER(0x7f0000000002 + pid * UINT64_C(0x1000)));
	}
	put_map(replay, PID(2), 0x6000, "/memfd:doublemapper (deleted)");
	SAMPLE(replay, PID(2), USER(0x6003));
	assert_samples(replay, "1 jit: anon+1\n1 jit: [vdso]+2\n1 jit: anon+1\n1 jit: [vdso]+2\n"
			       "1 jit: anon+3\n");

	const struct op_sample *samples = replay->slice->samples.items;

	assert_int_not_equal(samples[0].key.stack, samples[2].key.stack);
	assert_int_equal(samples[1].key.stack, samples[3].key.stack);

	const struct op_image *anon = &replay->slice->images.items[1];

	assert_int_equal(anon->tgid, PID(1));
	assert_int_equal(anon->start, 0x5000);
	assert_int_equal(anon->end, 0x6000);
}

static void discards_idle_time_but_not_the_interrupts_in_it(void **state)
{
	const uint64_t idle = IN_LINUX(DO_IDLE + 1), interrupt = IN_LINUX(TIMER_INTERRUPT + 1);

	SAMPLE(*state, 0, KERNEL(IN_LINUX(SAFE_HALT)));
	SAMPLE(*state, 0, KERNEL(IN_LINUX(HYPERCALL)));
	SAMPLE(*state, 0, KERNEL(IN_LINUX(COPY_PAGE), idle));
	SAMPLE(*state, 0, KERNEL(IN_LINUX(COPY_PAGE)));
	SAMPLE(*state, 0, KERNEL(IN_LINUX(HYPERCALL), interrupt, idle));
	SAMPLE(*state, 0, USER(0x1000)); /* a task of another pid namespace */
	assert_samples(*state, "1 [swapper]: kernel:copy_page+0\n"
			       "1 [swapper]: kernel:xen_hypercall_pv+0 < "
			       "kernel:asm_sysvec_apic_timer_interrupt+0 < kernel:do_idle+0\n"
			       "1 -: [unknown]+0\n");
	assert_int_equal(op_slice_tally(((struct replay *)*state)->slice).of[OP_DISCARDED_IDLE], 3);
}

static void names_bpf_code_as_it_was_at_each_sample(void **state)
{
	const uint64_t at = UINT64_C(0xffffffffc0000000);
	const struct op_raw_kernel_code codes[] = { { at, 0x10, "bpf_prog_1_first", false },
						    { at, 0x10, "bpf_prog_1_first", true },
						    { at, 0x10, "bpf_prog_2_second", false } };

	for (size_t i = 0; i < OP_ARRAY_SIZE(codes); i++) {
		put(*state, (struct op_record){ OP_RECORD_KERNEL_CODE, .code = codes[i] });
		SAMPLE(*state, OP_NONE, KERNEL(at + 0xf));
	}
	SAMPLE(*state, OP_NONE, KERNEL(at + 0x10));
	assert_samples(*state, "1 -: bpf:bpf_prog_1_first+f\n2 -: vmlinux-unknown+0\n"
			       "1 -: bpf:bpf_prog_2_second+f\n");
}

static void has_one_kernel_frame_without_vmlinux(void **state)
{
	struct replay *replay = *state;

	replay->settings.no_vmlinux = true;
	replay_reopen(replay, NULL);
	SAMPLE(replay, OP_NONE, KERNEL(IN_LINUX(1), IN_LINUX(0x100000)));
	SAMPLE(replay, 0, KERNEL(IN_LINUX(SAFE_HALT)));
	assert_samples(replay, "1 -: kernel+0\n");
	assert_int_equal(replay->slice->images.items[0].flags, OP_IMAGE_NO_VMLINUX);
}

static void keeps_only_the_listed_images_and_applications(void **state)
{
	struct replay *replay = *state;

	assert_ok(op_settings_set(&replay->settings, "image", "/none/wanted,/none/lib*"));
	put_exec(replay, PID(1), "/none/wanted");
	put_exec(replay, PID(2), "/none/other");
	put_map(replay, PID(2), 0x5000, "/none/libm");
	SAMPLE(replay, PID(2), USER(0x1001));
	SAMPLE(replay, PID(2), KERNEL(IN_LINUX(1)));
	assert_int_equal(replay->slice->images.count, 0);
	SAMPLE(replay, PID(1), KERNEL(IN_LINUX(2)));
	SAMPLE(replay, PID(2), USER(0x5003));
	assert_samples(replay, "1 wanted: kernel:sys_read+2\n1 other: libm+3\n");
	assert_int_equal(op_slice_tally(replay->slice).of[OP_DISCARDED_FILTER], 2);
}

static void keeps_images_by_their_base_names(void **state)
{
	struct replay *replay = *state;

	assert_ok(op_settings_set(&replay->settings, "image", "wanted,lib*"));
	put_exec(replay, PID(1), "/none/wanted");
	put_exec(replay, PID(2), "/none/lib/unwanted");
	put_map(replay, PID(2), 0x5000, "/none/libm");
	SAMPLE(replay, PID(1), USER(0x1001));
	SAMPLE(replay, PID(2), USER(0x1002));
	SAMPLE(replay, PID(2), USER(0x5003));
	assert_samples(replay, "1 wanted: wanted+1\n1 unwanted: libm+3\n");
}

static void separates_by_thread_cpu_and_cgroup(void **state)
{
	struct replay *replay = *state;
	struct op_raw_sample sample = { .pid = PID(1),
					.tid = PID(2),
					.cpu = 300,
					.cgroup_id = UINT64_MAX,
					.chains = { USER(0x1001) } };

	put(replay, (struct op_record){ OP_RECORD_CGROUP, .cgroup = { UINT64_MAX, "/web" } });
	put_exec(replay, PID(1), "/none/app");
	put_sample(replay, sample);
	replay->settings.separate = OP_SEPARATE_THREAD | OP_SEPARATE_CPU;
	put_sample(replay, sample);
	assert_samples(replay, "1 app: app+1\n1 app: app+1\n");

	const struct op_sample *samples = replay->slice->samples.items;

	assert_int_equal(samples[0].key.tid & samples[0].key.cpu, OP_NONE);
	assert_int_equal(samples[0].key.tgid, PID(1));
	assert_int_equal(samples[1].key.tgid, PID(1));
	assert_int_equal(samples[1].key.tid, PID(2));
	assert_int_equal(samples[1].key.cpu, 300);
	assert_string_equal(op_slice_text(replay->slice, samples[1].key.cgroup), "/web");
}

static void put_kvm_sample(struct replay *replay, uint32_t pid, uint32_t tid, struct op_chain chain)
{
	put_sample(replay,
		   (struct op_raw_sample){
			   .pid = pid, .tid = tid, .chains = { chain }, .in_kvm_guest = true });
}

static void gives_a_kvm_guest_to_its_thread_without_the_hosts_names(void **state)
{
	struct replay *replay = *state;

	replay->settings.separate = OP_SEPARATE_THREAD;
	put_exec(replay, PID(1), "/none/qemu");
	put_kvm_sample(replay, PID(1), PID(2), (struct op_chain)KERNEL(IN_LINUX(COPY_PAGE)));
	put_kvm_sample(replay, PID(1), PID(3), (struct op_chain)USER(0x1001));
	SAMPLE(replay, PID(1), KERNEL(IN_LINUX(COPY_PAGE)));
	/* A thread outside our pid namespace has the idle task's pid. */
	put_kvm_sample(replay, 0, 0, (struct op_chain)KERNEL(IN_LINUX(SAFE_HALT)));
	assert_samples(replay, "1 qemu: [kvm-guest-kernel]:[kvm-guest-kernel]+0\n"
			       "1 qemu: [kvm-guest-user]:[kvm-guest-user]+0\n"
			       "1 qemu: kernel:copy_page+0\n"
			       "1 -: [kvm-guest-kernel]:[kvm-guest-kernel]+0\n");

	const struct op_sample *samples = replay->slice->samples.items;

	assert_int_equal(samples[0].key.tid, PID(2));
	assert_int_equal(samples[0].key.mode, OP_MODE_KERNEL);
	assert_int_equal(samples[1].key.tid, PID(3));
	assert_int_equal(samples[1].key.mode, OP_MODE_USER);
}

static void filters_a_kvm_guest_by_its_program_or_its_bucket(void **state)
{
	struct replay *replay = *state;

	assert_ok(op_settings_set(&replay->settings, "image", "wanted,lib,vmlinux,*guest-user*"));
	put_exec(replay, PID(1), "/none/wanted");
	put_exec(replay, PID(2), "/none/other");
	put_map(replay, PID(2), 0x5000, "/none/lib");
	put_kvm_sample(replay, PID(1), 0, (struct op_chain)KERNEL(IN_LINUX(1)));
	put_kvm_sample(replay, PID(2), 0, (struct op_chain)KERNEL(IN_LINUX(1)));
	put_kvm_sample(replay, PID(2), 0, (struct op_chain)USER(0x5001));
	assert_samples(replay, "1 wanted: [kvm-guest-kernel]:[kvm-guest-kernel]+0\n"
			       "1 other: [kvm-guest-user]:[kvm-guest-user]+0\n");
}

static void accounts_for_losses_incidents_and_notes(void **state)
{
	struct replay *replay = *state;

	put(replay, (struct op_record){ OP_RECORD_TALLY, .tally = { OP_SOURCE_PERF, OP_LOCAL_DOMAIN,
								    OP_LOST_OVERFLOW, 5 } });
	put(replay, (struct op_record){ OP_RECORD_TALLY, .tally = { OP_SOURCE_PERF, OP_LOCAL_DOMAIN,
								    OP_THROTTLED, 2 } });
	put(replay, (struct op_record){ OP_RECORD_NOTE, .note = { OP_NOTE_GAP, "a gap", 7 } });
	put_sample(replay, (struct op_raw_sample){ .pid = PID(1) });
	assert_samples(replay, "");

	struct op_tally tally = op_slice_tally(replay->slice);

	assert_int_equal(tally.of[OP_TAKEN], 6);
	assert_int_equal(tally.of[OP_LOST_MALFORMED], 1);
	assert_int_equal(tally.of[OP_THROTTLED], 2);
	assert_int_equal(replay->slice->notes.items[0].amount, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		replay_test(places_a_stack_across_kernel_library_and_program),
		replay_test(marks_a_stack_that_is_cut),
		replay_test(carries_no_stack_over_to_a_later_slice),
		replay_test(copies_maps_at_fork_and_drops_them_at_exec),
		replay_test(ignores_the_old_programs_registers_during_exec),
		replay_test(gives_an_exec_to_its_own_program_or_to_none),
		replay_test(gives_a_reused_pid_nothing_of_its_last_owner),
		replay_test(ends_a_process_with_its_last_thread),
		replay_test(remembers_a_bounded_number_of_processes),
		replay_test(reads_an_older_process_from_proc),
		replay_test(doubts_an_address_where_proc_and_the_records_differ),
		replay_test(keeps_anonymous_code_by_process_and_the_vdso_as_one),
		replay_test(discards_idle_time_but_not_the_interrupts_in_it),
		replay_test(names_bpf_code_as_it_was_at_each_sample),
		replay_test(has_one_kernel_frame_without_vmlinux),
		replay_test(keeps_only_the_listed_images_and_applications),
		replay_test(keeps_images_by_their_base_names),
		replay_test(separates_by_thread_cpu_and_cgroup),
		replay_test(gives_a_kvm_guest_to_its_thread_without_the_hosts_names),
		replay_test(filters_a_kvm_guest_by_its_program_or_its_bucket),
		replay_test(accounts_for_losses_incidents_and_notes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
