// SPDX-License-Identifier: GPL-3.0-or-later
/* A guest with an inspector, here a scripted one, is attributed as our own machine is. */
#include "libutil/clock.h"
#include "tests/unit/replay.h"

#define WEB 7
#define KERNEL_BASE UINT64_C(0xffffffff9a000000)
#define MODULE_BASE UINT64_C(0xffffffffc0100000)

#define GUEST_SAMPLE(replay, task, thread, ...)                                               \
	put_sample(replay,                                                                    \
		   (struct op_raw_sample){ OP_SOURCE_XEN_TIMER, .domain = WEB, .pid = (task), \
					   .tid = (thread), .chains = { __VA_ARGS__ } })

struct script {
	struct op_inspector inspector;
	struct op_kernel *kernel;
	unsigned nr_readings; /* of processes */
};

/* Every process is nginx, at 0x1000, with one more thread. */
static struct op_process *read_process(struct op_inspector *inspector, struct op_tasks *tasks,
				       uint32_t pid, uint64_t time_ns)
{
	const struct op_raw_map map = { pid, pid, 0x1000, 0x2000, .path = "/usr/sbin/nginx" };
	struct op_process *process = op_tasks_add(tasks, pid);

	((struct script *)inspector)->nr_readings++;
	require(process && op_process_add_thread(process, pid));
	op_process_rename(process, "nginx");
	process->program = op_region_new(&map, time_ns);
	require(process->program && op_space_map(&process->space, process->program));

	struct op_thread *worker = op_process_add_thread(process, pid + 1);

	require(worker);
	worker->name = op_task_name_of("worker");
	return process;
}

static bool read_modules(struct op_inspector *inspector, uint64_t address,
			 struct op_modules *modules)
{
	(void)address;
	(void)inspector;
	modules->listed_ns = UINT64_MAX / 2;
	op_modules_begin_listing(modules);

	struct op_module *module = op_modules_add(modules, op_span_of("xfs"), MODULE_BASE, 0x1000);

	require(module);
	op_modules_end_listing(modules);
	assert_ok(op_symtab_add(module->symbols, 0, 0x100, op_span_of("xfs_read"), OP_BIND_GLOBAL));
	assert_ok(op_modules_finish(modules));
	return true;
}

static char *read_cgroup_of(struct op_inspector *inspector, const struct op_process *process)
{
	(void)inspector;
	(void)process;
	return strdup("/nginx.service");
}

static struct op_service read_service(struct op_inspector *inspector,
				      const struct op_process *process, uint64_t time_ns)
{
	(void)inspector;
	(void)process;
	(void)time_ns;
	return (struct op_service){ OP_NONE, UINT64_MAX };
}

static void free_binary(struct op_binary *binary)
{
	free(binary);
}

static struct op_binary *find_binary(struct op_inspector *inspector, const struct op_tasks *tasks,
				     const struct op_process *process,
				     const struct op_region *region)
{
	struct op_binary *binary = malloc(sizeof(*binary));

	(void)inspector;
	(void)tasks;
	(void)process;
	require(binary);
	*binary = (struct op_binary){
		.path = region->path, .is_code = true, .references = 1, .destroy = free_binary
	};
	return binary;
}

static struct op_member_place find_member(struct op_inspector *inspector, struct op_binary *archive,
					  uint64_t offset)
{
	(void)inspector;
	(void)archive;
	(void)offset;
	return (struct op_member_place){ 0 };
}

static struct op_error *settle(struct op_inspector *inspector, struct op_slice *slice,
			       uint32_t domain)
{
	(void)domain;
	(void)inspector;
	(void)slice;
	return NULL;
}

static void sweep(struct op_inspector *inspector)
{
	(void)inspector;
}

static void close_script(struct op_inspector *inspector)
{
	op_kernel_free(((struct script *)inspector)->kernel);
	free(inspector);
}

static struct script *announce_web(struct replay *replay)
{
	static const struct op_inspector_ops ops = {
		.read_process = read_process,
		.read_modules = read_modules,
		.read_cgroup_of = read_cgroup_of,
		.read_service = read_service,
		.find_binary = find_binary,
		.find_member = find_member,
		.settle = settle,
		.sweep = sweep,
		.close = close_script,
	};
	struct script *script = calloc(1, sizeof(*script));

	require(script);
	script->inspector.ops = &ops;
	script->kernel = make_kernel(KERNEL_BASE, (const char *[]){ "tcp_ack", NULL });
	put(replay, (struct op_record){ OP_RECORD_DOMAIN, .domain = &(struct op_domain){
								  .id = WEB, .name = "web" } });
	put(replay, (struct op_record){
			    OP_RECORD_GUEST_KERNEL,
			    .kernel = { WEB, script->kernel, .inspector = &script->inspector } });
	replay->now_ns += OP_NS_PER_S;
	return script;
}

static void names_its_programs_modules_threads_and_cgroups(void **state)
{
	struct replay *replay = *state;
	const struct script *script = announce_web(replay);

	for (int i = 0; i < 2; i++)
		GUEST_SAMPLE(replay, 40, 41, KERNEL(MODULE_BASE + 2, KERNEL_BASE + 4),
			     USER(0x1005));
	assert_samples(replay, "2 web-nginx: web-xfs:xfs_read+2 < web-kernel:tcp_ack+3 < "
			       "web-nginx+5\n");
	assert_int_equal(script->nr_readings, 1);

	const struct op_sample_key *key = &replay->slice->samples.items[0].key;

	assert_int_equal(key->tgid, 40);
	assert_string_equal(op_slice_text(replay->slice, key->thread), "worker");
	assert_string_equal(op_slice_text(replay->slice, key->cgroup), "/nginx.service");
}

static void keeps_its_pids_apart_from_ours(void **state)
{
	announce_web(*state);
	put_exec(*state, PID(1), "/none/app");
	GUEST_SAMPLE(*state, PID(1), PID(1), USER(0x1001));
	SAMPLE(*state, PID(1), USER(0x1001));
	SAMPLE(*state, PID(1), KERNEL(MODULE_BASE));
	assert_samples(*state,
		       "1 web-nginx: web-nginx+1\n1 app: app+1\n1 app: vmlinux-unknown+0\n");
}

static void filters_its_images_by_name(void **state)
{
	struct replay *replay = *state;

	assert_ok(op_settings_set(&replay->settings, "image", "xfs"));
	announce_web(replay);
	GUEST_SAMPLE(replay, 40, 40, USER(0x1001));
	GUEST_SAMPLE(replay, 40, 40, KERNEL(MODULE_BASE));
	assert_samples(replay, "1 web-nginx: web-xfs:xfs_read+0\n");
}

/* Samples reach the slice late, and a source frees a kernel as soon as it has replaced it. */
static void names_the_last_samples_of_a_kernel_that_is_replaced(void **state)
{
	struct replay *replay = *state;
	op_cleanup(op_kernel_freep) struct op_kernel *next =
		make_kernel(KERNEL_BASE, (const char *[]){ "udp_rcv", NULL });

	announce_web(replay);
	for (uint64_t offset = 1; offset <= 3; offset++)
		GUEST_SAMPLE(replay, 40, 40, KERNEL(KERNEL_BASE + offset));
	/* This closes the script, which frees the old kernel. */
	put(replay, (struct op_record){ OP_RECORD_GUEST_KERNEL, .kernel = { WEB, next } });
	assert_int_equal(replay->slice->samples.count, 3);
	assert_samples(replay, "1 web-nginx: web-kernel:tcp_ack+1\n"
			       "1 web-nginx: web-kernel:tcp_ack+2\n"
			       "1 web-nginx: web-kernel:tcp_ack+3\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		replay_test(names_its_programs_modules_threads_and_cgroups),
		replay_test(keeps_its_pids_apart_from_ours),
		replay_test(filters_its_images_by_name),
		replay_test(names_the_last_samples_of_a_kernel_that_is_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
