// SPDX-License-Identifier: GPL-3.0-or-later
/* Following guests and their kernels, on a scripted VMM. The Xen suite has the real thing. */
#include "tests/unit/scripted_vmm.h"

#define WEB 3
#define DB 7
#define SLID_BASE (FAKE_LINK_BASE + 0x1e00000)

static void assert_noticed(const char *text)
{
	assert_contains(op_buffer_text(&script.notices), text);
}

static void only_the_chosen_guests_are_followed(void **state)
{
	(void)state;
	create_domain(WEB, "web", OP_DOMAIN_HVM, 2)->start_time = "12.5";
	create_domain(4, "web-dm", OP_DOMAIN_PV, 1)->serves = WEB;
	create_domain(5, "other", OP_DOMAIN_PV, 1);
	create_domain(6, "crashed", OP_DOMAIN_PV, 1)->state.ended = true;
	create_domain(DB, "db", OP_DOMAIN_PV, 1);
	set_option("active-domains", "db");
	assert_ok(open_describers("web"));
	start_describers();

	for (uint32_t id = 0; id < MAX_DOMAINS; id++)
		assert_int_equal(script.heard[id].known, id == 0 || id == WEB || id == 4);
	assert_true(script.heard[0].latest.local && !script.heard[WEB].latest.local);
	assert_int_equal(script.heard[4].latest.serves, WEB);
	assert_int_not_equal(script.heard[WEB].latest.boot, script.heard[4].latest.boot);
	assert_int_equal(script.tracker->nr_left_out, 1);
	assert_int_equal(script.tracker->active.count, 1);
	assert_string_equal(script.tracker->active.items[0].named.name, "db");
}

static void opening_fails_without_the_tool_stack(void **state)
{
	(void)state;
	script.tool_stack_is_down = true;
	assert_fails(open_describers("all"), OP_ERR_NOT_FOUND, "tool stack is down");
}

static void a_guest_shows_that_it_has_ballooned(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_PV, 1);

	(void)state;
	web->state.pages = 1000;
	assert_ok(open_describers("all"));
	assert_int_equal(script.tracker->guests.items[0]->pages, 1000);
	start_describers();
	web->state.pages = 900;
	update_describers();
	assert_int_equal(script.tracker->guests.items[0]->pages, 900);
}

static void cpu_time_is_told_once_and_only_for_a_run(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_PV, 1);

	(void)state;
	assert_ok(open_describers("all"));
	web->state.cpu_ns += 1000;
	start_describers();
	web->state.cpu_ns += 200;
	script.domains[0].state.cpu_ns += 7;
	update_describers();
	update_describers();
	web->state.cpu_ns += 30;
	stop_describers();
	web->state.cpu_ns += 5000;
	start_describers();
	assert_int_equal(script.heard[WEB].cpu_ns, 230);
	assert_int_equal(script.heard[0].cpu_ns, 7);
}

static void a_guest_that_came_before_the_start_is_there_from_it(void **state)
{
	(void)state;
	assert_ok(open_describers("all"));
	create_domain(WEB, "web", OP_DOMAIN_PV, 1);
	assert_ok(script.tracker->describer.ops->prepare(&script.tracker->describer));
	assert_int_equal(script.tracker->guests.count, 1);
}

static void a_new_guest_is_asked_about_once_it_has_run(void **state)
{
	(void)state;
	assert_ok(open_describers("all"));
	start_describers();

	uint64_t usual_ns = script.tracker->describer.interval_ns;
	struct scripted_domain *web = create_domain(WEB, "being built", OP_DOMAIN_PV, 1);

	web->state.cpu_ns = 0;
	update_describers();
	assert_int_equal(script.tracker->describer.interval_ns, usual_ns);
	web->name = "web";
	web->state.cpu_ns = 40;
	update_describers();
	assert_true(script.tracker->describer.interval_ns < usual_ns);
	update_until(script.heard[WEB].known);
	assert_noticed("following the new domain 3 (web)");
	assert_int_equal(script.heard[WEB].cpu_ns, 40);
	assert_int_equal(script.tracker->describer.interval_ns, usual_ns);
}

static void a_stalled_tool_stack_delays_only_the_new_guest(void **state)
{
	struct scripted_domain *db = create_domain(DB, "db", OP_DOMAIN_PV, 1);

	(void)state;
	assert_ok(open_describers("all"));
	start_describers();
	pthread_mutex_lock(&script.facts_gate);
	create_domain(WEB, "web", OP_DOMAIN_PV, 1);
	update_describers();
	update_describers();
	assert_int_equal(script.notes.size, 0);
	script.now_ns += 6 * OP_NS_PER_S;
	db->state.cpu_ns += 50;
	update_describers();
	assert_contains(op_buffer_text(&script.notes), SLOW_FACTS);
	assert_int_equal(script.heard[DB].cpu_ns, 50);
	assert_false(script.heard[WEB].known);
	pthread_mutex_unlock(&script.facts_gate);
	update_until(script.heard[WEB].known);
}

static void a_tool_stack_that_was_down_is_asked_again_later(void **state)
{
	(void)state;
	assert_ok(open_describers("all"));
	start_describers();
	script.tool_stack_is_down = true;
	script.lookups = 0;
	create_domain(WEB, "web", OP_DOMAIN_PV, 1);
	update_until(script.notes.size);
	script.tool_stack_is_down = false;
	start_describers(); /* waits for any lookup */
	assert_false(script.heard[WEB].known);
	script.now_ns += 6 * OP_NS_PER_S;
	update_until(script.heard[WEB].known);
	assert_int_equal(script.lookups, 2);
}

static void an_answer_is_not_used_for_the_next_domain_with_that_id(void **state)
{
	(void)state;
	assert_ok(open_describers("all"));
	start_describers();
	pthread_mutex_lock(&script.facts_gate);
	script.lookups = 0;
	create_domain(WEB, "web", OP_DOMAIN_PV, 1);
	update_describers();
	create_domain(WEB, "web", OP_DOMAIN_PV, 1);
	pthread_mutex_unlock(&script.facts_gate);
	update_until(script.heard[WEB].known);
	assert_int_equal(script.lookups, 2);
}

static void an_ended_guest_keeps_its_id_while_it_is_held(void **state)
{
	(void)state;
	boot_linux(create_domain(WEB, "web", OP_DOMAIN_PV, 1), SLID_BASE);
	assert_ok(open_describers("web"));
	start_describers();

	const struct op_guest *first = script.tracker->guests.items[0];
	uint64_t generation = script.tracker->generation;

	op_guest_hold(first);
	create_domain(WEB, "web", OP_DOMAIN_PV, 4);
	start_describers(); /* waits for any lookup */
	assert_noticed("domain 3 (web) has ended");
	assert_true(first->ended && script.tracker->generation != generation);
	assert_int_equal(script.tracker->guests.count, 1);
	assert_int_equal(script.heard[WEB].times_gone, 0);
	assert_int_equal(script.heard[WEB].kernel->base, SLID_BASE);

	op_guest_release(first);
	update_describers();
	assert_int_equal(script.heard[WEB].times_gone, 1);
	update_until(script.heard[WEB].nr_kernels == 2);
	assert_int_equal(script.heard[WEB].latest.vcpus, 4);
}

static void a_suspended_guest_is_followed_again(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_PV, 1);

	(void)state;
	assert_ok(open_describers("web"));
	start_describers();
	web->state.ended = true;
	update_describers();
	assert_int_equal(script.heard[WEB].times_gone, 1);
	web->state.ended = false;
	start_describers();
	assert_true(script.heard[WEB].known);
}

#define NO_BTF                                                                                 \
	"its kernel names no BTF, so it was built without CONFIG_DEBUG_INFO_BTF or without "   \
	"CONFIG_KALLSYMS_ALL; programs are known only in 64-bit Linux with BTF, as the usual " \
	"distributions build it"

static void kernels_are_found_at_the_opening_or_the_user_is_told_why_not(void **state)
{
	static const char *const names[] = { "xen_entry_SYSCALL_64", NULL };
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_PV, 1);
	op_autobuffer struct op_buffer status = { 0 };

	(void)state;
	boot_linux(web, SLID_BASE);
	web->entry = (struct op_guest_entry){ SLID_BASE + FAKE_PV_ENTRY, .names = names };
	create_domain(DB, "db", OP_DOMAIN_PVH, 1)->entry =
		(struct op_guest_entry){ 1, .shim_advice = "a shim is in the way" };
	assert_ok(open_describers("all"));
	assert_string_equal(op_buffer_text(&script.notices),
			    "the programs of domain 3 (web) have no names: " NO_BTF "\n"
			    "the kernel of domain 7 (db) has no names: a shim is in the way\n");
	start_describers();
	update_describers();
	assert_int_equal(script.heard[WEB].nr_kernels, 1);
	assert_string_equal(name_at(script.heard[WEB].kernel->symbols, FAKE_FUNCTION(5)),
			    "function_5");

	struct op_describer *guests = op_linux_guests_describer(script.linux_guests);

	guests->ops->status(guests, &status);
	assert_string_equal(op_buffer_text(&status),
			    "Passive domain 3 (web): PV, symbols: from its memory\n"
			    "  Its programs have no names: " NO_BTF "\n"
			    "Passive domain 7 (db): PVH, symbols: none\n");
}

static void an_unreadable_image_is_refused(void **state)
{
	(void)state;
	boot_linux(create_domain(WEB, "web", OP_DOMAIN_PV, 1), SLID_BASE);
	set_option("passive-images", "web=/no/such/vmlinux");
	assert_fails(open_describers("web"), OP_ERR_NOT_FOUND, "--passive-images");
}

/* A stop waits for the searches, so each step of this sees their answers. */
static void a_kernel_that_comes_late_or_is_replaced_is_found(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 1);
	const struct heard_domain *heard = &script.heard[WEB];

	(void)state;
	assert_ok(open_describers("web"));
	stop_describers();
	assert_null(heard->kernel->symbols);

	boot_linux(web, FAKE_LINK_BASE);
	script.now_ns += OP_NS_PER_S;
	stop_describers();
	assert_int_equal(heard->kernel->base, FAKE_LINK_BASE);
	script.now_ns += 10 * OP_NS_PER_S;
	stop_describers();
	assert_int_equal(heard->nr_kernels, 2);

	boot_linux(web, SLID_BASE);
	script.now_ns += 10 * OP_NS_PER_S;
	stop_describers();
	assert_int_equal(heard->kernel->base, SLID_BASE);

	/* A guest that can no longer be read keeps its names. */
	web->entry.address = 0;
	script.now_ns += 10 * OP_NS_PER_S;
	stop_describers();
	assert_int_equal(heard->nr_kernels, 3);
}

static void a_guest_that_ends_during_a_search_gets_its_kernel_before_it_goes(void **state)
{
	struct scripted_domain *web = create_domain(WEB, "web", OP_DOMAIN_HVM, 1);

	(void)state;
	assert_ok(open_describers("web"));
	start_describers();
	boot_linux(web, SLID_BASE);
	pthread_mutex_lock(&script.worker_gate);
	script.now_ns += OP_NS_PER_S;
	update_describers();
	web->state.ended = true;
	update_describers();
	pthread_mutex_unlock(&script.worker_gate);
	assert_int_equal(script.heard[WEB].times_gone, 0);
	update_until(script.heard[WEB].times_gone);
	assert_int_equal(script.heard[WEB].nr_kernels, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scripted_test(only_the_chosen_guests_are_followed),
		scripted_test(opening_fails_without_the_tool_stack),
		scripted_test(a_guest_shows_that_it_has_ballooned),
		scripted_test(cpu_time_is_told_once_and_only_for_a_run),
		scripted_test(a_guest_that_came_before_the_start_is_there_from_it),
		scripted_test(a_new_guest_is_asked_about_once_it_has_run),
		scripted_test(a_stalled_tool_stack_delays_only_the_new_guest),
		scripted_test(a_tool_stack_that_was_down_is_asked_again_later),
		scripted_test(an_answer_is_not_used_for_the_next_domain_with_that_id),
		scripted_test(an_ended_guest_keeps_its_id_while_it_is_held),
		scripted_test(a_suspended_guest_is_followed_again),
		scripted_test(kernels_are_found_at_the_opening_or_the_user_is_told_why_not),
		scripted_test(an_unreadable_image_is_refused),
		scripted_test(a_kernel_that_comes_late_or_is_replaced_is_found),
		scripted_test(a_guest_that_ends_during_a_search_gets_its_kernel_before_it_goes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
