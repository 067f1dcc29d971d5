// SPDX-License-Identifier: GPL-3.0-or-later
/* The parts of guest profiling that need no Xen: selection, the timer's arithmetic, and callers. */
#include "tests/unit/unit.h"

#include "daemon/inspect/linux_guest/kernel/kernel_pool.h"
#include "daemon/inspect/linux_guest/stacks/callers.h"
#include "daemon/source/vcpu_timer/credit.h"
#include "daemon/vmm/selection.h"

#define PERIOD 1000000

static const struct op_named_domain domains[] = { { 0, "Domain-0" }, { 3, "web01" }, { 7, "db" } };

static struct op_error *choose(struct op_settings *settings, const char *passive,
			       const char *images, const char *active)
{
	op_settings_init(settings);
	assert_ok(op_settings_set(settings, "passive-domains", passive));
	assert_ok(op_settings_set(settings, "passive-images", images));
	assert_ok(op_settings_set(settings, "active-domains", active));
	return op_selection_check(settings, domains, OP_ARRAY_SIZE(domains));
}

static void domains_go_by_id_name_or_all(void **state)
{
	struct op_settings settings;

	(void)state;
	assert_ok(choose(&settings, "7,web01", "/a=b,/c", "none"));
	assert_string_equal(op_selection_image(&settings, domains[2]), "/a=b");
	assert_string_equal(op_selection_image(&settings, domains[1]), "/c");
	/* After a reboot the name still means the guest, and the id does not. */
	assert_true(op_selection_is_passive(&settings, (struct op_named_domain){ 8, "web01" }));
	assert_false(op_selection_is_passive(&settings, (struct op_named_domain){ 9, "db" }));
	op_settings_free(&settings);

	assert_ok(choose(&settings, "all", "web01=/c", "0,db"));
	for (size_t i = 0; i < OP_ARRAY_SIZE(domains); i++) {
		assert_int_equal(op_selection_is_passive(&settings, domains[i]), i == 1);
		assert_int_equal(op_selection_is_active(&settings, domains[i]), i == 2);
	}
	assert_string_equal(op_selection_image(&settings, domains[1]), "/c");
	assert_null(op_selection_image(&settings, (struct op_named_domain){ 9, "new" }));
	op_settings_free(&settings);
}

static void bad_lists_are_refused(void **state)
{
	static const struct {
		const char *passive, *images, *active;
		enum op_error_code code;
		const char *message;
	} cases[] = {
		{ "4", "none", "none", OP_ERR_NOT_FOUND, "no domain \"4\"; `xl list`" },
		{ "web10", "none", "none", OP_ERR_NOT_FOUND, "did you mean \"web01\"?" },
		{ "none", "none", "5", OP_ERR_NOT_FOUND, "--active-domains: there is no" },
		{ "0", "none", "none", OP_ERR_USAGE, "dom0 is always profiled" },
		{ "db", "none", "7", OP_ERR_USAGE, "domain 7 (db) is in both" },
		{ "db", "web01=/a", "none", OP_ERR_USAGE, "which is not profiled" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_cleanup(op_settings_free) struct op_settings settings;

		assert_fails(choose(&settings, cases[i].passive, cases[i].images, cases[i].active),
			     cases[i].code, cases[i].message);
	}
}

/* Looks once, after the vCPU ran for @ran_ns more. Returns the samples taken. */
static uint32_t look(struct op_credit *credit, uint64_t ran_ns, bool running, bool blocked,
		     uint64_t *missed)
{
	struct op_vcpu_state vcpu = { credit->cpu_ns + ran_ns, running, blocked };
	uint64_t now_missed;
	bool read = op_credit_look(credit, &vcpu, PERIOD, PERIOD, &now_missed);

	*missed += now_missed;
	return read ? op_credit_take(credit, PERIOD) : 0;
}

static void only_a_vcpu_at_work_is_charged(void **state)
{
	struct op_credit credit = { 0 };
	uint64_t missed = 0;

	(void)state;
	assert_int_equal(look(&credit, 500 * PERIOD, true, false, &missed), 0); /* before the run */
	assert_int_equal(look(&credit, PERIOD, true, false, &missed), 1);
	assert_int_equal(look(&credit, PERIOD, false, false, &missed), 1);    /* preempted */
	assert_int_equal(look(&credit, 2 * PERIOD, false, true, &missed), 0); /* asleep */
	assert_int_equal(look(&credit, 0, false, false, &missed), 0); /* woken, and waiting */
	assert_int_equal(look(&credit, PERIOD / 2, true, false, &missed), 2);
	assert_int_equal(missed, 0);
	assert_int_equal(op_credit_forfeit(&credit, PERIOD, PERIOD), 0);
	assert_int_equal(look(&credit, 12 * PERIOD, false, true, &missed), 0);
	assert_int_equal(op_credit_forfeit(&credit, PERIOD, PERIOD), 12);
}

static void cpu_time_that_steps_back_is_earned_once(void **state)
{
	static const uint64_t periods[] = { 100, 109, 100, 104, 110, 112 };
	struct op_credit credit = { 0 };
	uint64_t taken = 0, missed;

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(periods); i++) {
		struct op_vcpu_state vcpu = { periods[i] * PERIOD, .running = true };

		if (op_credit_look(&credit, &vcpu, PERIOD, PERIOD, &missed))
			taken += op_credit_take(&credit, PERIOD);
		assert_int_equal(missed, 0);
	}
	assert_int_equal(taken, 12);
}

static void all_cpu_time_is_sampled_or_counted_as_missed(void **state)
{
	struct op_credit credit = { .known = true };
	uint64_t seed = 1, taken = 0, missed = 0;

	(void)state;
	for (int i = 0; i < 10000; i++) {
		bool caught = i / 1000 % 2 && random_below(&seed, 4);

		taken += look(&credit, random_below(&seed, PERIOD), caught, !caught, &missed);
	}
	assert_true(taken > 0 && missed > 0);
	assert_int_equal((taken + missed) * PERIOD + credit.owed_ns, credit.cpu_ns);
}

static void many_vcpus_slow_the_looks_down(void **state)
{
	(void)state;
	assert_int_equal(op_look_delay(PERIOD, 4, 30000), PERIOD - 30000);
	assert_int_equal(op_look_delay(PERIOD, OP_MAX_READS_PER_SECOND / 10, 0), 100 * PERIOD);
	assert_int_equal(op_look_delay(PERIOD, 4, 2 * PERIOD), 8 * PERIOD);
}

#define TEXT UINT64_C(0xffffffff81000000)

static struct op_kernel *make_kernel(const char *first_name)
{
	const char *const names[] = { first_name, "middle", "outer", "other", "middle.cold" };
	struct op_kernel *kernel = calloc(1, sizeof(*kernel));

	require(kernel);
	kernel->base = TEXT;
	kernel->symbols = op_symtab_new();
	for (size_t i = 0; i < OP_ARRAY_SIZE(names); i++)
		assert_ok(op_symtab_add(kernel->symbols, i * 0x100, 0x100, op_span_of(names[i]),
					OP_BIND_GLOBAL));
	assert_ok(op_symtab_finish(kernel->symbols));
	return kernel;
}

/* Frame 2 is a page table of every level that leads to itself; frame 1 is the code. */
static size_t read_frames(void *code, const uint64_t *frames, size_t count, void *pages)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t *page = (uint64_t *)pages + i * 512;

		for (size_t entry = 0; entry < 512; entry++)
			page[entry] = entry ? 0x2001 : 0x1001;
		if (frames[i] == 1)
			memcpy(page, code, OP_GUEST_PAGE_SIZE);
	}
	return count;
}

static void a_caller_must_be_able_to_have_called(void **state)
{
	static const struct {
		uint64_t chain[3];
		size_t kept;
	} cases[] = {
		{ { 0x010, 0x125, 0x212 }, 3 },
		{ { 0x310, 0x125, 0x212 }, 1 }, /* middle calls leaf, not other */
		{ { 0x010, 0x125, 0x280 }, 2 }, /* no call ends there */
		{ { 0x010, 0x125, 0x912 }, 2 }, /* a call, but in no function */
		{ { 0x410, 0x245, 0x212 }, 3 }, /* a cold part is its function's */
	};
	uint8_t code[OP_GUEST_PAGE_SIZE] = {
		[0x120] = 0xe8, 0xdb, 0xfe, 0xff, 0xff, /* call leaf */
		[0x210] = 0xff, 0xd0,			/* call *%rax */
		[0x240] = 0xe8, 0xbb, 0xfe, 0xff, 0xff, /* call middle */
		[0x910] = 0xff, 0xd0,
	};
	struct op_guest_space space = { .frames = { read_frames, code },
					.root = { 0x2000, .is_kernels = true } };
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = make_kernel("leaf");
	op_cleanup(op_call_sites_free) struct op_call_sites sites = { 0 };

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		const uint64_t *at = cases[i].chain,
			       chain[] = { TEXT + at[0], TEXT + at[1], TEXT + at[2] };

		assert_int_equal(op_callers_check(&sites, &space, kernel, chain, 3), cases[i].kept);
	}
}

static void only_equal_kernels_share_symbols(void **state)
{
	struct op_kernel *kernels[] = { make_kernel("leaf"), make_kernel("forged"),
					make_kernel("leaf") };
	op_autovec op_kernel_pool pool = { 0 };

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(kernels); i++)
		op_kernel_pool_share(&pool, kernels[i]);
	assert_ptr_equal(kernels[0]->symbols, kernels[2]->symbols);
	assert_ptr_not_equal(kernels[0]->symbols, kernels[1]->symbols);
	op_kernel_pool_release(&pool, kernels[0]);
	op_kernel_pool_release(&pool, kernels[1]);
	assert_string_equal(op_symtab_find(kernels[2]->symbols, 0)->name, "leaf");
	op_kernel_pool_release(&pool, kernels[2]);
	assert_int_equal(pool.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(domains_go_by_id_name_or_all),
		cmocka_unit_test(bad_lists_are_refused),
		cmocka_unit_test(only_a_vcpu_at_work_is_charged),
		cmocka_unit_test(cpu_time_that_steps_back_is_earned_once),
		cmocka_unit_test(all_cpu_time_is_sampled_or_counted_as_missed),
		cmocka_unit_test(many_vcpus_slow_the_looks_down),
		cmocka_unit_test(a_caller_must_be_able_to_have_called),
		cmocka_unit_test(only_equal_kernels_share_symbols),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
