// SPDX-License-Identifier: GPL-3.0-or-later
/* The attribution of samples on a Xen host, by replay. */
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/inspect/procfs/serves.h"
#include "libop/store/merge.h"
#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "tests/unit/replay.h"

#define XEN_BASE UINT64_C(0xffff82d040200000)
#define GUEST_BASE UINT64_C(0xffffffff9a000000)
#define WEB 7

#define GUEST_SAMPLE(replay, sample_flags, ...)                                               \
	put_sample(replay,                                                                    \
		   (struct op_raw_sample){ OP_SOURCE_XENOPROF, .domain = WEB, .pid = OP_NONE, \
					   .flags = (sample_flags), .chains = { __VA_ARGS__ } })

/* A sample of dom0 on CPU 1, taken at some time from @since on. */
#define TASKLESS_SAMPLE(replay, since, ...)                                              \
	put_sample(replay,                                                               \
		   (struct op_raw_sample){ OP_SOURCE_XENOPROF, .cpu = 1, .pid = OP_NONE, \
					   .since_ns = (since), .chains = { __VA_ARGS__ } })

#define autokernel op_cleanup(op_kernel_freep) struct op_kernel *

static void announce(struct replay *replay, struct op_domain domain)
{
	put(replay, (struct op_record){ OP_RECORD_DOMAIN, .domain = &domain });
}

static void announce_web(struct replay *replay)
{
	announce(replay, (struct op_domain){ WEB, "web", .type = OP_DOMAIN_HVM, .cpu_ns = 5 });
}

static struct op_kernel *put_kernel(struct replay *replay, uint64_t base, const char *function)
{
	struct op_kernel *kernel = make_kernel(base, (const char *[]){ function, NULL });

	put(replay, (struct op_record){ OP_RECORD_GUEST_KERNEL, .kernel = { WEB, kernel } });
	return kernel;
}

static struct op_kernel *put_xen(struct replay *replay)
{
	struct op_kernel *xen = make_kernel(XEN_BASE, (const char *[]){ "do_mmu_update", NULL });

	put(replay, (struct op_record){ OP_RECORD_HYPERVISOR,
					.hypervisor = { xen, XEN_BASE, XEN_BASE + 0x100000 } });
	return xen;
}

/* Returns a time at which the task had the CPU. */
static uint64_t switch_to(struct replay *replay, uint32_t pid)
{
	put_task(replay, OP_RECORD_SWITCH, (struct op_raw_task){ pid, pid, .cpu = 1 });
	return ++replay->now_ns;
}

static void splits_a_guest_into_xen_kernel_modules_and_apps(void **state)
{
	announce_web(*state);

	autokernel xen = put_xen(*state);
	autokernel guest = put_kernel(*state, GUEST_BASE, "tcp_ack");

	GUEST_SAMPLE(*state, 0, XEN(XEN_BASE + 1), KERNEL(GUEST_BASE + 3));
	GUEST_SAMPLE(*state, 0, KERNEL(GUEST_BASE + 0x100, GUEST_BASE + 0x5000, GUEST_BASE + 4));
	GUEST_SAMPLE(*state, 0, USER(0x1000, 0x2000));
	GUEST_SAMPLE(*state, OP_SAMPLE_STALE, KERNEL(GUEST_BASE + 5));
	GUEST_SAMPLE(*state, OP_SAMPLE_STALE, USER(GUEST_BASE + 5));
	assert_samples(*state, "1 -: web-xen:do_mmu_update+1 < web-kernel:tcp_ack+3\n"
			       "1 -: web-modules+0 < web-kernel:tcp_ack+3\n"
			       "1 -: web-apps+0\n"
			       "1 -: web-kernel+0\n"
			       "1 -: web-apps+0\n");
}

static void keeps_no_sample_in_flight_once_symbols_may_go(void **state)
{
	struct replay *replay = *state;

	announce_web(replay);
	SAMPLE(replay, PID(1), KERNEL(LINUX_BASE + 1));

	autokernel xen = put_xen(replay);

	assert_int_equal(replay->slice->samples.count, 1);
	SAMPLE(replay, PID(1), KERNEL(LINUX_BASE + 2));

	autokernel guest = put_kernel(replay, GUEST_BASE, "tcp_ack");

	assert_int_equal(replay->slice->samples.count, 2);
	SAMPLE(replay, PID(1), KERNEL(LINUX_BASE + 3));
	put(replay, (struct op_record){ OP_RECORD_DOMAIN_GONE, .gone_domain = WEB });
	assert_int_equal(replay->slice->samples.count, 3);
}

static void gives_the_shim_no_name_of_the_hosts_xen(void **state)
{
	announce_web(*state);

	autokernel xen = put_xen(*state);

	GUEST_SAMPLE(*state, 0, XEN(XEN_BASE + 1));
	GUEST_SAMPLE(*state, OP_SAMPLE_SHIM, KERNEL(XEN_BASE + 1));
	assert_samples(*state, "1 -: web-xen:do_mmu_update+1\n1 -: web-[shim]+0\n");
}

static void credits_a_stub_domain_to_its_guest(void **state)
{
	struct op_raw_sample sample = { OP_SOURCE_XENOPROF, .domain = WEB + 1, .pid = OP_NONE,
					.chains = { USER(0x1000) } };

	announce_web(*state);
	announce(*state,
		 (struct op_domain){ WEB + 1, "web-dm", .type = OP_DOMAIN_PV, .serves = WEB });
	put_sample(*state, sample);
	assert_samples(*state, "1 - for web: web-dm-apps+0\n");
}

static void names_earlier_samples_when_a_guests_symbols_come_late(void **state)
{
	struct replay *replay = *state;

	announce_web(replay);
	GUEST_SAMPLE(replay, 0, KERNEL(GUEST_BASE + 1));
	assert_samples(replay, "1 -: web-kernel+ffffffff9a000001\n");
	assert_contains(replay->slice->images.items[0].why_unnamed, "symbols");

	replay_next_slice(replay);
	GUEST_SAMPLE(replay, 0, KERNEL(GUEST_BASE + 1));
	GUEST_SAMPLE(replay, 0, KERNEL(GUEST_BASE - 1));

	autokernel guest = put_kernel(replay, GUEST_BASE, "tcp_ack");

	GUEST_SAMPLE(replay, 0, KERNEL(GUEST_BASE + 1));
	assert_samples(replay, "2 -: web-kernel:tcp_ack+1\n1 -: web-modules+0\n");
}

static void counts_a_waiting_sample_as_taken_and_in_its_own_second(void **state)
{
	struct replay *replay = *state;
	op_cleanup(op_slice_freep) struct op_slice *totals = op_slice_new();

	op_attributor_set_clock(replay->attributor, 1000 * OP_NS_PER_S);
	announce_web(replay);
	GUEST_SAMPLE(replay, 0, KERNEL(1));
	assert_int_equal(op_slice_tally(replay->slice).of[OP_TAKEN], 1);
	assert_int_equal(op_slice_tally(replay->slice).of[OP_STORED], 0);

	require(totals);
	assert_ok(op_slice_merge_sums(totals, replay->slice));
	assert_ok(op_attributor_discount_waiting(replay->attributor, totals));
	assert_int_equal(op_slice_tally(totals).of[OP_TAKEN], 0);

	replay->now_ns += 3 * OP_NS_PER_S;
	GUEST_SAMPLE(replay, 0, USER(1));
	assert_samples(replay, "1 -: web-apps+0\n1 -: web-kernel+1\n");
	require(replay->slice->ticks.count == 2);
	op_vec_each(tick, &replay->slice->ticks)
		assert_int_equal(tick->second, tick->sample == 0 ? 1003 : 1000);
}

static void leaves_waiting_samples_with_the_name_that_took_them(void **state)
{
	announce_web(*state);
	GUEST_SAMPLE(*state, 0, KERNEL(1));
	announce(*state, (struct op_domain){ .id = WEB, .name = "shop" });
	GUEST_SAMPLE(*state, 0, KERNEL(1));
	assert_samples(*state, "1 -: web-kernel+1\n1 -: shop-kernel+1\n");
}

static void carries_no_waiting_sample_over_a_reset(void **state)
{
	announce_web(*state);
	GUEST_SAMPLE(*state, 0, KERNEL(1));
	replay_next_slice(*state);
	GUEST_SAMPLE(*state, 0, KERNEL(2));
	assert_samples(*state, "1 -: web-kernel+2\n");
}

static void keeps_the_samples_of_a_guest_that_is_gone(void **state)
{
	struct replay *replay = *state;

	announce_web(replay);
	announce_web(replay);
	GUEST_SAMPLE(replay, 0, KERNEL(1));
	put(replay, (struct op_record){ OP_RECORD_DOMAIN_GONE, .gone_domain = WEB });
	GUEST_SAMPLE(replay, 0, KERNEL(1));
	assert_samples(replay, "1 -: web-kernel+1\n");
	assert_int_equal(replay->slice->domains.items[0].cpu_ns, 10);
	assert_int_equal(op_slice_tally(replay->slice).of[OP_DISCARDED_FOREIGN], 1);
}

static void has_one_local_domain_whenever_it_is_described(void **state)
{
	struct replay *replay = *state;

	SAMPLE(replay, OP_NONE, KERNEL(LINUX_BASE));
	announce(replay, (struct op_domain){ 0, "Domain-0", .local = true, .type = OP_DOMAIN_PV });
	SAMPLE(replay, OP_NONE, KERNEL(LINUX_BASE));
	assert_samples(replay, "2 -: kernel:sys_read+0\n");
	assert_int_equal(replay->slice->domains.count, 1);
	assert_string_equal(replay->slice->domains.items[0].name, "Domain-0");
}

static void takes_perf_samples_in_xens_range_for_xens(void **state)
{
	struct replay *replay = *state;
	autokernel xen = put_xen(replay);

	put_exec(replay, PID(1), "/none/app");
	SAMPLE(replay, PID(1), KERNEL(XEN_BASE + 1, LINUX_BASE + 1));
	SAMPLE(replay, PID(1), USER(XEN_BASE + 2));
	assert_samples(replay, "1 app: xen:do_mmu_update+1 < kernel:sys_read+0\n"
			       "1 app: xen:do_mmu_update+2\n");
	op_vec_each(sample, &replay->slice->samples)
		assert_int_equal(sample->key.mode, OP_MODE_XEN);
}

static void places_a_taskless_sample_where_the_candidates_agree(void **state)
{
	put_exec(*state, PID(1), "/none/a");
	put_exec(*state, PID(2), "/none/b");
	put_map(*state, PID(1), 0x5000, "/none/libc");
	put_map(*state, PID(2), 0x5000, "/none/libc");
	put_map(*state, PID(1), 0x7000, "/none/libm");
	put_map(*state, PID(2), 0x7800, "/none/libm");

	uint64_t first = switch_to(*state, PID(1)), second = switch_to(*state, PID(2));

	TASKLESS_SAMPLE(*state, first, USER(0x5001));
	TASKLESS_SAMPLE(*state, first, USER(0x7002));
	TASKLESS_SAMPLE(*state, first, USER(0x1003));
	TASKLESS_SAMPLE(*state, first, USER(0x7804));
	TASKLESS_SAMPLE(*state, first, USER(0x9005));
	TASKLESS_SAMPLE(*state, first, KERNEL(LINUX_BASE + 6));
	TASKLESS_SAMPLE(*state, second, USER(0x1007));
	TASKLESS_SAMPLE(*state, second, KERNEL(LINUX_BASE + 8));
	assert_samples(*state, "1 -: libc+1\n1 a: libm+2\n2 -: [ambiguous]+0\n1 -: [unknown]+0\n"
			       "1 -: kernel:sys_read+6\n1 b: b+7\n1 b: kernel:sys_read+8\n");
}

static void counts_programs_that_ended_within_the_window(void **state)
{
	put_exec(*state, PID(1), "/none/shell");
	put_map(*state, PID(1), 0x5000, "/none/readline");

	uint64_t before_exec = switch_to(*state, PID(1));

	put_exec(*state, PID(1), "/none/cc");

	uint64_t after_exec = ((struct replay *)*state)->now_ns;

	put_exit(*state, PID(1), PID(1));
	switch_to(*state, 0);
	put_exec(*state, PID(1), "/none/elsewhere");
	TASKLESS_SAMPLE(*state, before_exec, USER(0x5001));
	TASKLESS_SAMPLE(*state, before_exec, USER(0x1002));
	TASKLESS_SAMPLE(*state, after_exec, USER(0x1003));
	assert_samples(*state, "1 shell: readline+1\n1 -: [ambiguous]+0\n1 cc: cc+3\n");
}

static void doubts_code_that_was_replaced_within_the_window(void **state)
{
	put_exec(*state, PID(1), "/none/app");
	put_map(*state, PID(1), 0x5000, "/none/old");

	uint64_t before = switch_to(*state, PID(1));

	put_map(*state, PID(1), 0x5000, "/none/new");
	TASKLESS_SAMPLE(*state, before, USER(0x5001));
	TASKLESS_SAMPLE(*state, ((struct replay *)*state)->now_ns, USER(0x5002));
	assert_samples(*state, "1 app: [ambiguous]+0\n1 app: new+2\n");
}

static void takes_a_hypercall_for_idle_only_if_nothing_else_ran(void **state)
{
	put_exec(*state, PID(1), "/none/app");

	uint64_t busy = switch_to(*state, PID(1)), idle = switch_to(*state, 0);

	TASKLESS_SAMPLE(*state, busy, KERNEL(LINUX_BASE + HYPERCALL));
	TASKLESS_SAMPLE(*state, busy, KERNEL(LINUX_BASE + SAFE_HALT));
	TASKLESS_SAMPLE(*state, idle, KERNEL(LINUX_BASE + HYPERCALL));
	assert_samples(*state, "1 -: kernel:xen_hypercall_pv+0\n");
}

static void believes_only_kernel_threads_to_be_back_ends(void **state)
{
	struct replay *replay = *state;

	announce_web(replay);
	put_task(replay, OP_RECORD_COMM,
		 (struct op_raw_task){ PID(1), PID(1), .comm = "kthreadd" });
	op_tasks_find(&replay->own->tasks, PID(1))->is_kernel_thread = true;
	put_fork(replay, PID(1), PID(2));
	put_task(replay, OP_RECORD_COMM,
		 (struct op_raw_task){ PID(2), PID(2), .comm = "7.xvda-0" });
	put_exec(replay, PID(3), "/none/7.xvda-0");
	SAMPLE(replay, PID(2), KERNEL(LINUX_BASE));
	SAMPLE(replay, PID(3), KERNEL(LINUX_BASE));
	assert_samples(replay, "1 [7.xvda-0] for web: kernel:sys_read+0\n"
			       "1 7.xvda-0: kernel:sys_read+0\n");
}

/* Whom a process of @user is believed to serve, if it has a device model's name and arguments. */
static uint32_t served_by(uid_t user)
{
	struct op_process process = { .name.text = "qemu-system-i38" };
	int channel[2];
	char ready;

	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0);
	process.pid = fork();
	if (!process.pid) {
		if (dup2(channel[1], 0) == 0 && dup2(0, 1) == 1 && setuid(user) == 0)
			execl("/bin/sh", "sh", "-c", "echo; read _", "-xen-domid", "7", NULL);
		_exit(1);
	}
	close(channel[1]);
	require(read(channel[0], &ready, 1) == 1);

	const struct op_model_users users = { 60000, { 100000, 200000 } };
	uint32_t domain = op_serves(&users, &process, 1).guest;

	close(channel[0]);
	waitpid(process.pid, NULL, 0);
	return domain;
}

static void believes_a_device_model_only_of_root_and_xens_users(void **state)
{
	(void)state;
	if (getuid() != 0) {
		print_message("needs root\n");
		skip();
	}
	assert_int_equal(served_by(0), WEB);
	assert_int_equal(served_by(60000), WEB);
	assert_int_equal(served_by(100000 + WEB), WEB);
	assert_int_equal(served_by(200000 + WEB), WEB);
	assert_int_equal(served_by(200000 + WEB + 1), OP_NONE);
	assert_int_equal(served_by(65534), OP_NONE);
}

static void reads_the_domain_from_a_name_or_a_command_line(void **state)
{
	static const struct {
		const char *name;
		uint32_t domain;
	} threads[] = {
		{ "vif7.0-q0-guest", 7 }, { "vif31000.12-q0-", 31000 }, { "12.xvda-3", 12 },
		{ "3.hda-0", 3 },	  { "vif.0", OP_NONE },		{ "kworker/0:1", OP_NONE },
		{ "7.", OP_NONE },	  { "40000.xvda-0", OP_NONE },
	};
	static const char restricted[] = "qemu\0-xen-domid-restrict\0-xen-domid\00012\0-name\0web";
	static const char unfinished[] = "qemu\0-xen-domid";

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(threads); i++)
		assert_int_equal(op_serves_by_thread_name(op_span_of(threads[i].name)),
				 threads[i].domain);
	assert_int_equal(
		op_serves_by_command_line((struct op_span){ restricted, sizeof(restricted) }), 12);
	assert_int_equal(
		op_serves_by_command_line((struct op_span){ unfinished, sizeof(unfinished) }),
		OP_NONE);
}

#define DISK_LINE(domain, disk) \
	"7f00-7f01 rw-s 00000000 00:19 52   /dev/shm/td3-912/vbd-" #domain "-" #disk "\n"
#define OTHER_LINES                                                 \
	"5500-5501 r-xp 00000000 08:01 77   /usr/libexec/tapdisk\n" \
	"7e00-7e01 rw-s 00000000 00:19 51   /dev/shm/td3-912/vdi-0\n"

static void finds_the_guest_of_a_tapdisk_only_if_it_has_one(void **state)
{
	(void)state;
	assert_int_equal(op_serves_by_maps(op_span_of(OTHER_LINES)), OP_NONE);
	assert_int_equal(
		op_serves_by_maps(op_span_of(DISK_LINE(7, 768) OTHER_LINES DISK_LINE(7, 832))), 7);
	assert_int_equal(op_serves_by_maps(op_span_of(DISK_LINE(7, 768) DISK_LINE(8, 768))),
			 OP_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		replay_test(splits_a_guest_into_xen_kernel_modules_and_apps),
		replay_test(keeps_no_sample_in_flight_once_symbols_may_go),
		replay_test(gives_the_shim_no_name_of_the_hosts_xen),
		replay_test(credits_a_stub_domain_to_its_guest),
		replay_test(names_earlier_samples_when_a_guests_symbols_come_late),
		replay_test(counts_a_waiting_sample_as_taken_and_in_its_own_second),
		replay_test(leaves_waiting_samples_with_the_name_that_took_them),
		replay_test(carries_no_waiting_sample_over_a_reset),
		replay_test(keeps_the_samples_of_a_guest_that_is_gone),
		replay_test(has_one_local_domain_whenever_it_is_described),
		replay_test(takes_perf_samples_in_xens_range_for_xens),
		replay_test(places_a_taskless_sample_where_the_candidates_agree),
		replay_test(counts_programs_that_ended_within_the_window),
		replay_test(doubts_code_that_was_replaced_within_the_window),
		replay_test(takes_a_hypercall_for_idle_only_if_nothing_else_ran),
		replay_test(believes_only_kernel_threads_to_be_back_ends),
		cmocka_unit_test(believes_a_device_model_only_of_root_and_xens_users),
		cmocka_unit_test(reads_the_domain_from_a_name_or_a_command_line),
		cmocka_unit_test(finds_the_guest_of_a_tapdisk_only_if_it_has_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
