// SPDX-License-Identifier: GPL-3.0-or-later
/* Whose a guest's samples are, from a made-up Linux through its inspector into a slice. */
#include "daemon/attribute/quota.h"
#include "libop/store/tally.h"
#include "tests/unit/guest_scene.h"

/* What a test does between these two happens while the vCPU is read, or just after. */
static void prepare(const struct scene *scene)
{
	assert_true(op_guest_inspector_prepare(scene->inspector,
					       &(struct op_vcpu_reading){ .vcpu = 0 }, 1));
}

static void put_registers(const struct scene *scene, struct op_vcpu_registers registers)
{
	put_sample(scene->replay,
		   (struct op_raw_sample){ OP_SOURCE_XEN_TIMER, .domain = WEB, .pid = OP_NONE,
					   .chains = { { registers.mode, 1, &registers.ip } },
					   .registers = &registers, .address_space = 0x5000 });
}

static void sample(const struct scene *scene, const struct fake_process *process, uint64_t ip)
{
	fake_switch_to(scene->fake, 0, process);
	prepare(scene);
	put_registers(scene, fake_registers(process, ip));
}

static const char *path_of_last(const struct scene *scene)
{
	const struct op_slice *slice = scene->replay->slice;
	uint32_t frame = op_sample_frame(slice, &slice->samples.items[slice->samples.count - 1]);

	return slice->images.items[slice->frames.items[frame].image].path;
}

static void the_process_is_that_of_cr3_whatever_is_current(void **state)
{
	struct scene *scene = *state;

	prepare(scene);
	put_registers(scene, fake_registers(&scene->nginx, IN_PROGRAM));
	assert_string_equal(path_of_last(scene), "/usr/sbin/nginx");
	put_registers(scene, fake_registers(&scene->nginx, IN_KERNEL));
	sample(scene, &scene->miner, IN_PROGRAM);
	assert_samples(scene->replay, "1 web-nginx: web-nginx+5\n"
				      "1 web-nginx: web-kernel:tcp_ack+4\n"
				      "1 web-miner: web-miner+5\n");
	assert_tasks(scene, "50 nginx /\n50 nginx /\n40 miner /\n");
}

static void a_newcomer_on_the_sampled_page_tables_lends_no_name(void **state)
{
	struct scene *scene = *state;

	prepare(scene);
	fake_exec(scene->fake, &scene->miner, "/bin/ls");
	put_registers(scene, fake_registers(&scene->miner, IN_PROGRAM));
	put_registers(scene, fake_registers(&scene->miner, IN_KERNEL));
	sample(scene, &scene->miner, IN_PROGRAM);
	assert_samples(scene->replay,
		       "1 -: web-apps+0\n1 -: web-kernel:tcp_ack+4\n1 web-ls: web-ls+5\n");
}

static void a_pid_that_runs_another_program_is_read_again(void **state)
{
	struct scene *scene = *state;

	sample(scene, &scene->miner, IN_PROGRAM);
	fake_exec(scene->fake, &scene->miner, "/opt/miner");
	sample(scene, &scene->miner, IN_PROGRAM);
	assert_string_equal(path_of_last(scene), "/opt/miner");

	struct fake_process successor = fake_start_process(scene->fake, 40, "/bin/cat");

	sample(scene, &successor, IN_PROGRAM);
	assert_samples(
		scene->replay,
		"1 web-miner: web-miner+5\n1 web-miner: web-miner+5\n1 web-cat: web-cat+5\n");
}

static void a_thread_is_given_only_if_a_register_fits_it(void **state)
{
	struct scene *scene = *state;
	struct fake_process worker = fake_start_thread(scene->fake, &scene->nginx, 51, "worker");
	struct fake_process logger = fake_start_thread(scene->fake, &scene->nginx, 52, "logger");

	sample(scene, &worker, IN_PROGRAM);
	/* The logger ran just between the two looks at what is current. */
	prepare(scene);
	fake_switch_to(scene->fake, 0, &worker);
	put_registers(scene, fake_registers(&logger, IN_PROGRAM + 1));
	put_registers(scene, fake_registers(&logger, IN_KERNEL));
	/* Once it has been seen running, it is known by its FS base and by its stack. */
	sample(scene, &logger, IN_PROGRAM + 2);
	sample(scene, &scene->miner, IN_PROGRAM);
	put_registers(scene, fake_registers(&logger, IN_PROGRAM + 3));
	put_registers(scene, fake_registers(&logger, IN_KERNEL));
	assert_tasks(scene, "50 worker /\n50 ? /\n-1 ? ?\n50 logger /\n40 miner /\n50 logger /\n"
			    "50 logger /\n");
}

static void kernel_threads_do_not_run_in_the_process_whose_tables_they_borrow(void **state)
{
	struct scene *scene = *state;
	struct fake_process swapd = fake_kernel_thread(scene->fake, 9, "kswapd0");
	struct fake_process idle = fake_kernel_thread(scene->fake, 0, "swapper/0");

	swapd.root = idle.root = scene->miner.root;
	sample(scene, &swapd, IN_KERNEL);
	sample(scene, &idle, IN_KERNEL);

	/* On an interrupt's stack, only a task that never left the CPU is believed. */
	struct op_vcpu_registers interrupted = fake_registers(&idle, IN_KERNEL + 1);

	interrupted.sp = FAKE_DIRECT_MAP;
	put_registers(scene, interrupted);
	fake_switch_to(scene->fake, 0, &scene->miner);
	put_registers(scene, interrupted);
	assert_samples(scene->replay,
		       "1 [kswapd0]: web-kernel:tcp_ack+4\n1 [swapper]: web-kernel:tcp_ack+4\n"
		       "1 [swapper]: web-kernel:tcp_ack+5\n1 -: web-kernel:tcp_ack+5\n");
}

static void a_stack_that_fits_another_task_beats_an_unchanged_count_of_switches(void **state)
{
	struct scene *scene = *state;
	struct fake_process worker = fake_kernel_thread(scene->fake, 9, "kworker/0:1");

	worker.root = scene->miner.root;
	sample(scene, &worker, IN_KERNEL);
	fake_switch_to(scene->fake, 0, &scene->miner);
	prepare(scene);
	put_registers(scene, fake_registers(&worker, IN_KERNEL));
	assert_samples(scene->replay, "2 [kworker/0:1]: web-kernel:tcp_ack+4\n");
}

static void late_in_an_exit_a_process_keeps_its_program_unless_it_had_another(void **state)
{
	struct scene *scene = *state;

	sample(scene, &scene->miner, IN_KERNEL);
	fake_set(scene->fake, scene->miner.task, OP_TASK_MM, 0);
	fake_set(scene->fake, scene->miner.mm, OP_MM_USERS, 0);
	sample(scene, &scene->miner, IN_KERNEL);
	fake_rename(scene->fake, &scene->miner, "ls");
	sample(scene, &scene->miner, IN_KERNEL);
	assert_samples(scene->replay,
		       "2 web-miner: web-kernel:tcp_ack+4\n1 [ls]: web-kernel:tcp_ack+4\n");
}

static void the_second_table_of_a_pair_counts_only_if_it_is_a_twin(void **state)
{
	struct scene *scene = *state;
	struct fake_process isolated = scene->miner;
	uint8_t table[OP_GUEST_PAGE_SIZE];

	isolated.root.cr3 += OP_GUEST_PAGE_SIZE + 0x801; /* with a tag */
	sample(scene, &isolated, IN_PROGRAM);
	op_guest_memory_read(scene->fake->view.memory, isolated.table, table, sizeof(table));
	fake_write(scene->fake, isolated.table + sizeof(table), table, sizeof(table) / 2);
	sample(scene, &isolated, IN_PROGRAM);
	assert_samples(scene->replay, "1 -: web-apps+0\n1 web-miner: web-miner+5\n");
}

static void kinds_of_code_are_told_apart(void **state)
{
	struct scene *scene = *state;
	struct fake_linux *fake = scene->fake;
	const uint64_t step = 2 * (uint64_t)FAKE_VMA_SIZE, heap = FAKE_CODE_START + step;

	fake_mmap(fake, &scene->miner, heap, 0, 0);
	fake_set(fake, scene->miner.mm, OP_MM_START_BRK, heap);
	fake_set(fake, scene->miner.mm, OP_MM_BRK, heap + 8);
	fake_mmap(fake, &scene->miner, LIBRARY, fake_open_file(fake, "/lib/libc.so.6"), 0x3000);
	fake_mmap(fake, &scene->miner, LIBRARY + step, 0, 0);
	fake_mmap(fake, &scene->miner, LIBRARY + 2 * step, 0, 0);
	fake_set(fake, scene->miner.mm, OP_MM_VDSO, LIBRARY + 2 * step);
	fake_set(fake, fake_mmap(fake, &scene->miner, LIBRARY + 3 * step, 0, 0), OP_VMA_FLAGS, 0);
	sample(scene, &scene->miner, heap + 1);
	for (uint64_t i = 0; i < 5; i++)
		sample(scene, &scene->miner, LIBRARY + i * step + 1);
	assert_samples(scene->replay, "1 web-miner: web-[heap]+1\n1 web-miner: web-libc.so.6+3001\n"
				      "1 web-miner: web-anon+1\n1 web-miner: web-[vdso]+1\n"
				      "2 web-miner: web-apps+0\n");
}

static void kinds_of_code_are_told_apart_in_a_red_black_tree(void **state)
{
	struct scene *scene = *state;

	fake_set(scene->fake, scene->miner.mm, OP_MM_MAPLE_ROOT, 0);
	scene->fake->layout.fields[OP_MM_MAPLE_ROOT].size = 0;
	inspect(scene);
	kinds_of_code_are_told_apart(state);
}

static void code_that_has_just_been_replaced_is_in_doubt(void **state)
{
	struct scene *scene = *state;
	struct fake_linux *fake = scene->fake;
	uint64_t vma = fake_mmap(fake, &scene->miner, LIBRARY, fake_open_file(fake, "/a.so"), 0);

	sample(scene, &scene->miner, LIBRARY);
	fake_set(fake, vma, OP_VMA_FILE, fake_open_file(fake, "/b.so"));
	sample(scene, &scene->miner, LIBRARY);
	sample(scene, &scene->miner, LIBRARY);
	fake_set(fake, scene->miner.mm, OP_MM_USERS, 0);
	sample(scene, &scene->miner, LIBRARY);
	assert_samples(scene->replay, "1 web-miner: web-a.so+0\n2 web-miner: web-apps+0\n"
				      "1 web-miner: web-b.so+0\n");
}

static void the_cgroup_follows_the_process(void **state)
{
	struct scene *scene = *state;
	const char *const places[][2] = { { "/system.slice/miner.service", "/old" },
					  { "/", "/docker/0a" } };

	for (size_t i = 0; i < OP_ARRAY_SIZE(places); i++) {
		fake_set(scene->fake, scene->miner.task, OP_TASK_CGROUPS,
			 fake_cgroups(scene->fake, places[i][0], places[i][1]));
		sample(scene, &scene->miner, IN_PROGRAM);
	}
	assert_tasks(scene, "40 miner /system.slice/miner.service\n40 miner /docker/0a\n");
}

static void circles_in_paths_and_trees_end(void **state)
{
	struct scene *scene = *state;
	struct fake_linux *fake = scene->fake;
	uint64_t file = fake_open_file(fake, "/a/b");
	uint64_t dentry = op_linux_get(&fake->view, file, OP_FILE_DENTRY);

	fake_set(fake, op_linux_get(&fake->view, dentry, OP_DENTRY_PARENT), OP_DENTRY_PARENT,
		 dentry);
	fake_mmap(fake, &scene->miner, LIBRARY, file, 0);
	sample(scene, &scene->miner, LIBRARY);
	assert_memory_equal(path_of_last(scene), "/.../a/b/a/b/", 13);

	uint64_t root = op_linux_get(&fake->view, scene->miner.mm, OP_MM_MAPLE_ROOT);

	fake_set(fake, root & ~UINT64_C(0xff), OP_MAPLE_ALLOC_SLOTS, root);
	sample(scene, &scene->miner, IN_PROGRAM);
	assert_samples(scene->replay, "1 web-miner: web-b+0\n1 web-miner: web-apps+0\n");
}

static void a_guest_cannot_fill_a_slice_with_names(void **state)
{
	struct scene *scene = *state;
	const struct op_slice *slice = scene->replay->slice;
	const unsigned count = 2 * OP_GUEST_QUOTA / 1000;
	char path[1001];
	size_t stored = 0;

	for (size_t i = 0; i < sizeof(path); i++)
		path[i] = i % 250 ? 'x' : '/';
	path[sizeof(path) - 1] = '\0';

	uint64_t file = fake_open_file(scene->fake, path);
	uint64_t name = op_linux_get(&scene->fake->view,
				     op_linux_get(&scene->fake->view, file, OP_FILE_DENTRY),
				     OP_DENTRY_NAME);

	fake_mmap(scene->fake, &scene->miner, LIBRARY, file, 0);
	for (unsigned i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%08u", i);
		fake_write(scene->fake, name, path, 8);
		fake_set(scene->fake, scene->miner.task, OP_TASK_START_TIME, i);
		sample(scene, &scene->miner, LIBRARY);
	}
	assert_ok(op_attributor_settle(scene->replay->attributor));
	op_vec_each(text, &slice->strings.list)
		stored += strlen(*text);
	assert_in_range(stored, OP_GUEST_QUOTA / 2, OP_GUEST_QUOTA + 4096);
	assert_int_equal(op_slice_tally(slice).of[OP_STORED], count);
	assert_contains(slice->notes.items[0].text, "more names and stacks than one guest may");

	scene->replay->now_ns += OP_NS_PER_S;
	sample(scene, &scene->nginx, IN_PROGRAM);
	replay_next_slice(scene->replay);
	sample(scene, &scene->nginx, IN_PROGRAM);
	assert_samples(scene->replay, "1 web-nginx: web-nginx+5\n");
	/* It has got back no more than a second's worth. */
	assert_in_range(op_machines_find(&scene->replay->machines, WEB)->quota_used,
			OP_GUEST_QUOTA - 2 * OP_QUOTA_PER_VCPU_SECOND, OP_GUEST_QUOTA);
}

static void guests_together_cannot_overfill_a_slice(void **state)
{
	struct scene *scene = *state;

	/* As if other guests had filled it. */
	scene->replay->slice->text_size = OP_SLICE_TEXT_ROOM;
	sample(scene, &scene->nginx, IN_PROGRAM);
	assert_samples(scene->replay, "1 -: web-apps+0\n");
	assert_contains(scene->replay->slice->notes.items[0].text, "than one guest may");
	replay_next_slice(scene->replay);
	sample(scene, &scene->nginx, IN_PROGRAM);
	assert_samples(scene->replay, "1 web-nginx: web-nginx+5\n");
}

static void without_an_inspector_there_is_a_row_for_each_address_space(void **state)
{
	struct scene *scene = *state;

	put(scene->replay, (struct op_record){ OP_RECORD_GUEST_KERNEL,
					       .kernel = { WEB, scene->kernel, "it has no BTF" } });
	put_registers(scene, fake_registers(&scene->miner, IN_PROGRAM));
	assert_samples(scene->replay, "1 [[address space 0x5000]]: web-apps+0\n");
	assert_string_equal(scene->replay->slice->images.items[0].why_unnamed, "it has no BTF");
}

static void a_warm_sample_maps_nothing_and_a_stop_unmaps_all(void **state)
{
	struct scene *scene = *state;
	struct fake_linux *fake = scene->fake;

	sample(scene, &scene->miner, IN_PROGRAM);
	sample(scene, &scene->miner, IN_PROGRAM);
	for (int seconds = 0; seconds < 5; seconds++)
		op_guest_inspector_renew(scene->inspector, 1);

	unsigned calls = fake->map_calls;

	prepare(scene);
	put_registers(scene, fake_registers(&scene->miner, IN_PROGRAM));
	assert_int_equal(fake->map_calls, calls);

	op_guest_memory_unmap(fake->view.memory);
	op_guest_inspector_set_sampled(scene->inspector, false);
	assert_samples(scene->replay, "3 web-miner: web-miner+5\n");
	assert_int_equal(fake->nr_mapped, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		pv_test(the_process_is_that_of_cr3_whatever_is_current),
		hvm_test(the_process_is_that_of_cr3_whatever_is_current),
		pv_test(a_newcomer_on_the_sampled_page_tables_lends_no_name),
		pv_test(a_pid_that_runs_another_program_is_read_again),
		pv_test(a_thread_is_given_only_if_a_register_fits_it),
		pv_test(kernel_threads_do_not_run_in_the_process_whose_tables_they_borrow),
		pv_test(a_stack_that_fits_another_task_beats_an_unchanged_count_of_switches),
		pv_test(late_in_an_exit_a_process_keeps_its_program_unless_it_had_another),
		hvm_test(the_second_table_of_a_pair_counts_only_if_it_is_a_twin),
		pv_test(kinds_of_code_are_told_apart),
		pv_test(kinds_of_code_are_told_apart_in_a_red_black_tree),
		pv_test(code_that_has_just_been_replaced_is_in_doubt),
		pv_test(the_cgroup_follows_the_process),
		pv_test(circles_in_paths_and_trees_end),
		pv_test(a_guest_cannot_fill_a_slice_with_names),
		hvm_test(guests_together_cannot_overfill_a_slice),
		pv_test(without_an_inspector_there_is_a_row_for_each_address_space),
		pv_test(a_warm_sample_maps_nothing_and_a_stop_unmaps_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
