// SPDX-License-Identifier: GPL-3.0-or-later
/* The timer source, on a scripted VMM. The Xen suite has the real thing. */
#include "tests/unit/scripted_vmm.h"

#include "daemon/source/vcpu_timer/timer.h"
#include "tests/unit/fake_linux.h"

#define PERIOD OP_NS_PER_MS
#define WEB 3
#define DB 7
#define USER_IP 0x401000
#define KERNEL_IP (FAKE_LINK_BASE + FAKE_FUNCTION(1))

#define autosource op_cleanup(op_source_closep) struct op_source

/* The scripted kernel has no BTF, so a test that needs an inspector for WEB puts one here. */
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
static struct op_guest_inspector *given_inspector;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(op_linux_guest_inspector) __wrap_op_linux_guest_inspector;

struct op_guest_inspector *__wrap_op_linux_guest_inspector(const struct op_linux_guests *guests,
							   const struct op_guest *guest)
{
	(void)guests;
	return guest->domain.id == WEB ? given_inspector : NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static struct op_vcpu_timer_request usual_request(void)
{
	return (struct op_vcpu_timer_request){ .event = { "TIMER", .count = PERIOD, .kernel = true,
							  .user = true } };
}

static void drain(struct op_source *timer, bool flush)
{
	assert_ok(timer->ops->drain(timer, &script.sink, flush));
}

/* The jitter never delays a look by more than half a period. */
static void look(struct op_source *timer)
{
	script.now_ns += 3 * PERIOD / 2;
	script.lists = script.queries = script.vcpus_queried = script.reads = script.vcpus_read = 0;
	drain(timer, false);
}

/* Its first look is done, which only learns each vCPU's CPU time. */
static struct op_source *start_timer(struct op_vcpu_timer_request request)
{
	struct op_source *timer = NULL;

	assert_ok(open_describers("all"));
	request.tracker = script.tracker;
	request.linux_guests = script.linux_guests;
	assert_ok(op_vcpu_timer_open(&request, &timer));
	assert_ok(timer->ops->start(timer));
	start_describers();
	look(timer);
	return timer;
}

static void samples_follow_cpu_time_and_go_to_where_the_vcpu_is(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 2);
	const struct heard_domain *heard = &script.heard[WEB];

	(void)state;
	run_vcpu(web, 1, 500 * PERIOD, OP_MODE_USER, USER_IP);

	autosource *timer = start_timer(usual_request());

	assert_int_equal(heard->samples, 0);
	run_vcpu(web, 1, 5 * PERIOD / 2, OP_MODE_USER, USER_IP);
	drain(timer, false); /* too early */
	assert_int_equal(heard->samples, 0);
	look(timer);
	assert_int_equal(heard->samples, 2);
	assert_int_equal(heard->vcpu, 1);
	assert_int_equal(heard->chain[0], USER_IP);
	run_vcpu(web, 1, PERIOD / 2, OP_MODE_KERNEL, KERNEL_IP);
	look(timer);
	assert_int_equal(heard->samples, 3);
	assert_int_equal(heard->chain[0], KERNEL_IP);
}

static void a_look_is_one_query_and_one_reading_for_each_busy_guest(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 4);
	struct scripted_domain *db = create_domain(DB, "db", OP_DOMAIN_PV, 2);

	(void)state;
	create_domain(9, "idle", OP_DOMAIN_PV, 1);

	autosource *timer = start_timer(usual_request());

	for (uint32_t vcpu = 0; vcpu < 3; vcpu++)
		run_vcpu(web, vcpu, PERIOD, OP_MODE_USER, USER_IP);
	run_vcpu(db, 1, 2 * PERIOD, OP_MODE_USER, USER_IP);
	look(timer);
	assert_int_equal(script.lists, 0);
	assert_int_equal(script.queries, 1);
	assert_int_equal(script.reads, 2);
	assert_int_equal(script.vcpus_read, 4);
	assert_int_equal(script.heard[WEB].samples, 3);
	assert_int_equal(script.heard[DB].samples, 2);

	drain(timer, true);
	drain(timer, true);
	assert_int_equal(script.heard[WEB].paused_ns, READ_NS);
	assert_int_equal(script.heard[9].paused_ns, 0);
}

static void among_many_vcpus_only_guests_that_ran_are_queried(void **state)
{
	struct scripted_domain *db = create_domain(DB, "db", OP_DOMAIN_PV, 2);

	(void)state;
	create_domain(WEB, "idle", OP_DOMAIN_HVM, MAX_VCPUS);

	autosource *timer = start_timer(usual_request());

	run_vcpu(db, 1, PERIOD, OP_MODE_USER, USER_IP);
	look(timer);
	assert_int_equal(script.lists, 1);
	assert_int_equal(script.vcpus_queried, 2);
	assert_int_equal(script.heard[DB].samples, 1);
}

static void a_vcpu_on_its_way_to_idle_keeps_its_samples_for_later(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_PV, 1);
	autosource *timer = start_timer(usual_request());

	(void)state;
	run_vcpu(web, 0, 2 * PERIOD, OP_MODE_KERNEL, KERNEL_IP);
	web->vcpus[0].registers.yielded = true;
	look(timer);
	assert_int_equal(script.heard[WEB].samples, 0);
	run_vcpu(web, 0, PERIOD, OP_MODE_USER, USER_IP);
	look(timer);
	assert_int_equal(script.heard[WEB].samples, 3);
}

static void samples_that_are_not_kept_are_counted(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 2);
	const struct heard_domain *heard = &script.heard[WEB];
	struct op_vcpu_timer_request request = usual_request();

	(void)state;
	request.event.user = false;

	autosource *timer = start_timer(request);

	run_vcpu(web, 0, 2 * PERIOD, OP_MODE_USER, USER_IP);
	run_vcpu(web, 1, 3 * PERIOD, OP_MODE_KERNEL, KERNEL_IP);
	web->vcpus[1].unreadable = true;
	look(timer);
	assert_int_equal(heard->samples, 0);
	assert_int_equal(heard->outcomes[OP_DISCARDED_FILTER], 2);
	assert_int_equal(heard->outcomes[OP_LOST_UNREADABLE], 3);
}

/* Leaves the guest's vCPU asleep, with 40 samples that it was never caught for. */
static void work_unseen(struct op_source *timer, struct scripted_domain *guest)
{
	run_vcpu(guest, 0, 40 * PERIOD, OP_MODE_USER, USER_IP);
	guest->vcpus[0].state.blocked = true;
	look(timer);
	assert_in_range(script.heard[guest->state.id].outcomes[OP_LOST_UNREADABLE], 1, 39);
}

static void what_a_guest_is_owed_is_lost_before_it_is_gone(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	const struct heard_domain *heard = &script.heard[WEB];
	autosource *timer = start_timer(usual_request());

	(void)state;
	run_vcpu(web, 0, PERIOD, OP_MODE_USER, USER_IP);
	look(timer);
	work_unseen(timer, web);
	web->exists = false;
	update_describers();
	look(timer);
	update_describers();
	assert_int_equal(heard->outcomes[OP_LOST_UNREADABLE], 40);
	assert_int_equal(heard->paused_ns, READ_NS);
	assert_int_equal(heard->times_gone, 1);
}

static void a_stop_counts_what_is_owed_and_the_next_run_begins_afresh(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	const struct heard_domain *heard = &script.heard[WEB];
	autosource *timer = start_timer(usual_request());

	(void)state;
	work_unseen(timer, web);
	assert_ok(timer->ops->stop(timer));
	drain(timer, true);
	assert_int_equal(heard->outcomes[OP_LOST_UNREADABLE], 40);

	run_vcpu(web, 0, 5 * PERIOD, OP_MODE_USER, USER_IP);
	look(timer);
	assert_int_equal(script.queries, 0);
	assert_ok(timer->ops->start(timer));
	look(timer);
	run_vcpu(web, 0, PERIOD, OP_MODE_USER, USER_IP);
	look(timer);
	assert_int_equal(heard->samples, 1);
}

static bool is_hvm(enum op_domain_type type)
{
	return type == OP_DOMAIN_HVM;
}

static void new_guests_are_sampled_if_they_are_wanted(void **state)
{
	struct scripted_domain *db = create_domain(DB, "db", OP_DOMAIN_PV, 1);
	struct op_vcpu_timer_request request = usual_request();

	(void)state;
	request.wants = is_hvm;

	autosource *timer = start_timer(request);
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 1);

	update_until(script.heard[WEB].known);
	script.now_ns += OP_NS_PER_S; /* with no guests it looks seldom */
	look(timer);
	run_vcpu(web, 0, PERIOD, OP_MODE_USER, USER_IP);
	run_vcpu(db, 0, PERIOD, OP_MODE_USER, USER_IP);
	look(timer);
	assert_int_equal(script.heard[WEB].samples, 1);
	assert_int_equal(script.heard[DB].samples, 0);
}

static void only_a_guest_under_a_shim_has_samples_in_it(void **state)
{
	struct scripted_domain *guests[] = { create_domain(WEB, "web", OP_DOMAIN_PVH, 1),
					     create_domain(DB, "db", OP_DOMAIN_PVH, 1) };

	(void)state;
	guests[0]->entry = (struct op_guest_entry){ 1, .shim_advice = "a shim" };

	autosource *timer = start_timer(usual_request());

	for (size_t i = 0; i < OP_ARRAY_SIZE(guests); i++) {
		run_vcpu(guests[i], 0, PERIOD, OP_MODE_KERNEL, KERNEL_IP);
		guests[i]->vcpus[0].registers.at_shim_address = true;
	}
	look(timer);
	assert_int_equal(script.heard[WEB].flags, OP_SAMPLE_SHIM);
	assert_int_equal(script.heard[DB].samples, 1);
	assert_int_equal(script.heard[DB].flags, 0);
}

static void kernel_stacks_are_followed_or_marked_as_cut(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	const struct heard_domain *heard = &script.heard[WEB];
	struct op_vcpu_timer_request request = usual_request();
	const uint64_t chain[] = { KERNEL_IP, FAKE_LINK_BASE + FAKE_FUNCTION(2) + 8,
				   FAKE_LINK_BASE + FAKE_FUNCTION(3) + 8 };
	const uint64_t frames[] = { GUEST_STACK + 16, chain[1], 0, chain[2] };

	(void)state;
	boot_linux(web, FAKE_LINK_BASE);
	memcpy(web->stack, frames, sizeof(frames));
	request.callgraph = 4;

	autosource *timer = start_timer(request);

	run_vcpu(web, 0, PERIOD, OP_MODE_KERNEL, KERNEL_IP);
	web->vcpus[0].registers.sp = web->vcpus[0].registers.bp = GUEST_STACK;
	look(timer);
	assert_int_equal(heard->depth, 3);
	assert_memory_equal(heard->chain, chain, sizeof(chain));
	assert_int_equal(heard->flags, 0);

	run_vcpu(web, 0, PERIOD, OP_MODE_KERNEL, KERNEL_IP);
	look(timer);
	assert_int_equal(heard->depth, 1);
	assert_int_equal(heard->flags, OP_SAMPLE_TRUNCATED);
}

static void reports_are_warned_when_it_cannot_keep_up(void **state)
{
	(void)state;
	create_domain(WEB, "web", OP_DOMAIN_HVM, 1);

	autosource *timer = start_timer(usual_request());

	drain(timer, true);
	assert_int_equal(script.notes.size, 0);
	script.now_ns += 10 * PERIOD;
	look(timer);
	drain(timer, true);
	assert_contains(op_buffer_text(&script.notes), "less than half as often");
}

static void give_inspector(struct fake_linux *fake)
{
	fake->kernel.symbols = op_symtab_new();
	assert_ok(op_guest_inspector_open(&fake->guest, &fake->kernel, &fake->layout,
					  fake->kernel_root, &given_inspector));
}

static void take_inspector(struct fake_linux *fake)
{
	op_guest_inspector_close(op_steal(given_inspector));
	op_symtab_free(op_steal(fake->kernel.symbols));
}

static void a_guest_is_held_only_for_stacks_and_sampled_even_if_that_fails(void **state)
{
	op_cleanup(fake_linux_freep) struct fake_linux *fake = fake_linux_new(OP_DOMAIN_HVM);
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	const struct heard_domain *heard = &script.heard[WEB];
	struct op_vcpu_timer_request request = usual_request();
	op_autobuffer struct op_buffer status = { 0 };

	(void)state;
	request.detail = OP_DETAIL_STACKS;
	request.callgraph = 8;
	script.holds_are_prepared = true;

	autosource *timer = start_timer(request);

	/* Nothing could be made of an opaque guest's stack. */
	run_vcpu(web, 0, PERIOD, OP_MODE_USER, USER_IP);
	look(timer);
	assert_int_equal(script.holds, 0);

	give_inspector(fake);
	for (unsigned round = 0; round < 3; round++) {
		script.breaks_holds = round == 1;
		script.refuses_holds = round == 2;
		run_vcpu(web, 0, PERIOD, OP_MODE_USER, USER_IP + round);
		web->vcpus[0].registers.general[op_x86_abi(true)->ip] = USER_IP + round;
		web->vcpus[0].registers.is_64_bit = true;
		look(timer);
		assert_null(script.held);
		assert_int_equal(heard->samples, 2 + round);
		assert_int_equal(heard->chain[0], USER_IP + round);
		assert_int_equal(heard->flags, round ? OP_SAMPLE_TRUNCATED : 0);
	}
	timer->ops->describe(timer, &status);
	assert_contains(op_buffer_text(&status), "2 pauses of a whole guest");
	take_inspector(fake);
}

/* Each page takes a millisecond. The table of operations is followed by the real one. */
static const void *map_slowly(const struct op_guest_ref *guest, const uint64_t *frames,
			      size_t count, bool *ret_readable)
{
	script.now_ns += count * OP_NS_PER_MS;
	return guest->vmm->ops[1].map_pages(guest, frames, count, ret_readable);
}

static void a_costly_guest_gets_fewer_looks_but_all_its_samples(void **state)
{
	op_cleanup(fake_linux_freep) struct fake_linux *fake = fake_linux_new(OP_DOMAIN_HVM);
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	struct scripted_domain *db = create_domain(DB, "db", OP_DOMAIN_HVM, 1);
	struct op_vmm_ops ops[] = { *fake->vmm.ops, *fake->vmm.ops };
	const unsigned rounds = 2000;
	unsigned reads = 0;

	(void)state;
	ops[0].map_pages = map_slowly;
	fake->vmm.ops = ops;

	autosource *timer = start_timer(usual_request());
	uint64_t start_ns = script.now_ns;

	give_inspector(fake);
	for (unsigned round = 0; round < rounds; round++) {
		op_guest_inspector_unmap(given_inspector);
		run_vcpu(web, 0, PERIOD, OP_MODE_USER, USER_IP);
		run_vcpu(db, 0, PERIOD, OP_MODE_USER, USER_IP);
		look(timer);
		reads += script.reads;
	}
	assert_int_equal(script.heard[DB].samples, rounds);
	assert_in_range(reads - rounds, rounds / 50, rounds / 5);
	assert_in_range(script.heard[WEB].samples, rounds - 50, rounds);
	assert_int_equal(script.heard[WEB].outcomes[OP_LOST_UNREADABLE], 0);

	/* A fifth, and the debt that is still open. */
	uint64_t all_ns = script.now_ns - start_ns;

	assert_in_range(all_ns - rounds * (3 * PERIOD / 2), all_ns / 6, all_ns / 4);
	take_inspector(fake);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scripted_test(samples_follow_cpu_time_and_go_to_where_the_vcpu_is),
		scripted_test(a_look_is_one_query_and_one_reading_for_each_busy_guest),
		scripted_test(among_many_vcpus_only_guests_that_ran_are_queried),
		scripted_test(a_vcpu_on_its_way_to_idle_keeps_its_samples_for_later),
		scripted_test(samples_that_are_not_kept_are_counted),
		scripted_test(what_a_guest_is_owed_is_lost_before_it_is_gone),
		scripted_test(a_stop_counts_what_is_owed_and_the_next_run_begins_afresh),
		scripted_test(new_guests_are_sampled_if_they_are_wanted),
		scripted_test(only_a_guest_under_a_shim_has_samples_in_it),
		scripted_test(kernel_stacks_are_followed_or_marked_as_cut),
		scripted_test(a_guest_is_held_only_for_stacks_and_sampled_even_if_that_fails),
		scripted_test(a_costly_guest_gets_fewer_looks_but_all_its_samples),
		scripted_test(reports_are_warned_when_it_cannot_keep_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
