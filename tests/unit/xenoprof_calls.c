// SPDX-License-Identifier: GPL-3.0-or-later
/* The order of xenoprof's calls, on a scripted Xen. The Xen suite has the real thing. */
#include "tests/unit/scripted_xenoprof.h"

#include "daemon/source/xenoprof/handshake.h"
#include "daemon/source/xenoprof/invite.h"
#include "daemon/source/xenoprof/recover.h"
#include "daemon/source/xenoprof/xenoprof.h"

#define WEB 3
#define DB 7
#define KERNEL_IP (FAKE_LINK_BASE + FAKE_FUNCTION(1))

#define TAKE "probe init get_buffer reset_active dom0 "
#define START "reserve counter counter_off setup enable start "
#define RELEASE "stop release reset_passive disable reset_active shutdown "

#define autosource op_cleanup(op_source_closep) struct op_source

static struct op_error *open_xenoprof(unsigned callgraph, struct op_source **ret)
{
	struct op_event_spec cycles = op_event_spec_default(2000, 1000);
	struct op_xenoprof_request request = { script.tracker, script.linux_guests,
					       .program = { &cycles, 1, callgraph, false } };
	bool stale;

	return op_xenoprof_open(&request, &script.notifier, &stale, ret);
}

static void forget_calls(void)
{
	op_buffer_resize(&xenoprof.calls, 0);
}

static void expect_calls(const char *calls)
{
	assert_string_equal(op_buffer_text(&xenoprof.calls), calls);
	forget_calls();
}

static void drain(struct op_source *source)
{
	update_describers();
	source->ops->mark(source);
	assert_ok(source->ops->drain(source, &script.sink, true));
}

static struct op_source *open_for(const char *passive, unsigned callgraph)
{
	struct op_source *source = NULL;

	assert_ok(open_describers(passive));
	assert_ok(open_xenoprof(callgraph, &source));
	start_describers();
	return source;
}

static struct op_xenstore *xenstore(void)
{
	struct op_xenstore *store = NULL;

	assert_ok(op_xenstore_open(&store));
	return store;
}

static void add_active_guest(void)
{
	create_domain(DB, "db", OP_DOMAIN_PV, 1);
	set_option("active-domains", "db");
	assert_ok(op_xenstore_write(xenstore(), DB, OP_KEY_PRESENT, "1"));
}

static void xen_is_held_only_while_sampling(void **state)
{
	(void)state;
	create_domain(WEB, "web", OP_DOMAIN_HVM, 1);

	autosource *source = open_for("web", 0);

	expect_calls(TAKE "passive " RELEASE);
	assert_xen_is_as_it_was();
	assert_ok(source->ops->start(source));
	expect_calls(TAKE "passive " START);
	assert_true(xenoprof.counters_marked);

	log_sample(0, OP_MODE_USER, 0x401000);
	log_sample(WEB, OP_MODE_KERNEL, KERNEL_IP);
	assert_ok(source->ops->stop(source));
	expect_calls("stop " RELEASE);
	assert_xen_is_as_it_was();
	drain(source);
	assert_int_equal(script.heard[0].samples, 1);
	assert_int_equal(script.heard[WEB].samples, 1);
	assert_int_equal(script.heard[WEB].flags, OP_SAMPLE_STALE);
}

static void counters_that_another_has_are_not_touched(void **state)
{
	struct op_source *source = NULL;

	(void)state;
	assert_ok(open_describers("none"));
	xenoprof.counters = COUNTERS_RUNNING;
	assert_fails(open_xenoprof(0, &source), OP_ERR_BUSY, "other than domprof");
	expect_calls("probe ");

	xenoprof.locked_by_another = xenoprof.counters_marked = true;
	assert_fails(open_xenoprof(0, &source), OP_ERR_BUSY, "scripted lock");
	assert_ok(op_xenoprof_recover(NULL));
	expect_calls("");
}

static void a_start_that_is_refused_at_any_call_is_undone(void **state)
{
	autosource *source = open_for("none", 0);
	unsigned before = xenoprof.nr_calls;

	(void)state;
	assert_ok(source->ops->start(source));

	unsigned nr_calls = xenoprof.nr_calls - before;

	assert_ok(source->ops->stop(source));
	/* The first is the probe, whose refusal means that the counters are free. */
	for (unsigned call = 2; call <= nr_calls; call++) {
		xenoprof.fail_at = xenoprof.nr_calls + call;
		assert_true(op_failed(source->ops->start(source)));
		assert_xen_is_as_it_was();
	}
}

/* Opens, starts and closes. False if the kill was set for later than all of that. */
static bool live_until_killed(unsigned calls)
{
	struct op_source *source = NULL;

	xenoprof.kill_after = xenoprof.nr_calls + calls;
	if (!op_failed(open_xenoprof(0, &source))) {
		op_error_free(source->ops->start(source));
		op_source_close(source);
	}

	bool killed = xenoprof.nr_calls == xenoprof.kill_after;

	xenoprof.kill_after = 0;
	return killed;
}

static void a_kill_after_any_call_is_recovered_from(void **state)
{
	unsigned calls = 1, left_running = 0;

	(void)state;
	create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	add_active_guest();
	assert_ok(open_describers("web"));
	for (; live_until_killed(calls); calls++) {
		left_running += xenoprof.counters == COUNTERS_RUNNING;
		assert_ok(op_xenoprof_recover(NULL));
		assert_xen_is_as_it_was();
		assert_false(op_is_invited(xenstore(), DB) || xenoprof.invitations_marked);
	}
	assert_int_equal(left_running, 1);
}

static void an_opening_recovers_before_it_takes_the_counters(void **state)
{
	(void)state;
	xenoprof.counters = COUNTERS_RUNNING;
	xenoprof.counters_marked = xenoprof.domains[0].active = true;

	autosource *source = open_for("none", 0);

	expect_calls("probe stop " RELEASE TAKE RELEASE);
	assert_contains(op_buffer_text(&script.notices), "a killed profiler");
}

static void the_lists_change_by_a_restart_and_not_too_often(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_PV, 1);
	autosource *source = open_for("all", 0);

	(void)state;
	boot_linux(web, FAKE_LINK_BASE);
	assert_ok(source->ops->start(source));
	script.now_ns += 10 * OP_NS_PER_S;
	forget_calls();
	drain(source);
	expect_calls("");

	create_domain(DB, "db", OP_DOMAIN_PV, 1);
	update_until(script.heard[DB].known && script.heard[WEB].nr_kernels == 2);
	drain(source);
	expect_calls("stop " RELEASE TAKE "passive passive " START);
	assert_contains(op_buffer_text(&script.notes), "were restarted");

	/* A guest that ends waits for the next restart, and is gone when its last sample is in. */
	web->exists = false;
	script.now_ns += 9 * OP_NS_PER_S;
	drain(source);
	expect_calls("");
	log_sample(WEB, OP_MODE_KERNEL, KERNEL_IP);
	script.now_ns += OP_NS_PER_S;
	drain(source);
	expect_calls("stop " RELEASE TAKE "passive " START);
	update_describers();
	assert_int_equal(script.heard[WEB].samples, 1);
	assert_int_equal(script.heard[WEB].times_gone, 1);
}

static void call_graphs_end_when_an_hvm_guest_arrives(void **state)
{
	autosource *source = open_for("all", 4);

	(void)state;
	assert_ok(source->ops->start(source));
	assert_true(xenoprof.backtrace);
	create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	update_until(script.heard[WEB].known);
	script.now_ns += 10 * OP_NS_PER_S;
	drain(source);
	assert_true(xenoprof.domains[WEB].passive && !xenoprof.backtrace);
	drain(source);
	assert_contains(op_buffer_text(&script.notes), "they were switched off");
}

static void with_active_guests_that_hvm_guest_is_left_out_instead(void **state)
{
	(void)state;
	add_active_guest();

	autosource *source = open_for("all", 4);

	create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	update_until(script.heard[WEB].known);
	assert_ok(source->ops->start(source));
	assert_true(!xenoprof.domains[WEB].passive && xenoprof.backtrace);
	assert_contains(op_buffer_text(&script.notices), "domain 3 (web) is left out");
}

static void an_active_guest_is_listed_between_its_answers(void **state)
{
	(void)state;
	add_active_guest();

	struct op_source *source = open_for("none", 0);

	forget_calls();
	assert_ok(source->ops->start(source));
	expect_calls(TAKE "[prepare] passive active [join] " START);
	assert_true(op_is_invited(xenstore(), DB) && xenoprof.invitations_marked);
	op_source_close(source);
	expect_calls("stop [leave] " RELEASE);
	assert_xen_is_as_it_was();
	assert_false(op_is_invited(xenstore(), DB) || xenoprof.invitations_marked);
}

static void a_guest_that_is_silent_or_only_pretends_is_not_listed(void **state)
{
	(void)state;
	add_active_guest();

	autosource *source = open_for("none", 0);

	xenoprof.domains[DB].only_pretends = true;
	assert_fails(source->ops->start(source), OP_ERR_DENIED, "without taking its rings");
	assert_xen_is_as_it_was();
	op_xenstore_remove(xenstore(), DB, OP_KEY_PRESENT);
	assert_fails(source->ops->start(source), OP_ERR_NOT_FOUND,
		     "waiting for the active domain 7");
	assert_xen_is_as_it_was();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		xenoprof_test(xen_is_held_only_while_sampling),
		xenoprof_test(counters_that_another_has_are_not_touched),
		xenoprof_test(a_start_that_is_refused_at_any_call_is_undone),
		xenoprof_test(a_kill_after_any_call_is_recovered_from),
		xenoprof_test(an_opening_recovers_before_it_takes_the_counters),
		xenoprof_test(the_lists_change_by_a_restart_and_not_too_often),
		xenoprof_test(call_graphs_end_when_an_hvm_guest_arrives),
		xenoprof_test(with_active_guests_that_hvm_guest_is_left_out_instead),
		xenoprof_test(an_active_guest_is_listed_between_its_answers),
		xenoprof_test(a_guest_that_is_silent_or_only_pretends_is_not_listed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
