// SPDX-License-Identifier: GPL-3.0-or-later
/* The xentrace source, on scripted buffers. Times are in cycles, two to a nanosecond. */
#include "tests/unit/scripted_vmm.h"

#include <inttypes.h>

#include "daemon/source/xentrace/follower.h"
#include "daemon/source/xentrace/xentrace.h"
#include "libop/store/terms.h"
#include "tests/unit/scripted_trace.h"

#define WEB OP_VCPU_ID(3, 0)
#define WEB_1 OP_VCPU_ID(3, 1)
#define DB OP_VCPU_ID(7, 0)
#define STRANGER OP_VCPU_ID(9, 0) /* is not followed */
#define IDLE(cpu) OP_VCPU_ID(OP_IDLE_DOMAIN, cpu)
#define USER_IP 0x401000
#define KERNEL_IP UINT64_C(0xffffffff81000010)
#define INTEL_CPUID 10
#define INTEL_HLT 12
#define MS (TRACED_KHZ * UINT64_C(1))

struct scene {
	struct op_source *source;
	struct op_buffer heard; /* a line for each record */
	uint64_t nr_exits, nr_lost;
};

static void hear_sample(struct scene *scene, const struct op_raw_sample *sample)
{
	static const char *const modes[] = { "user", "kernel", "xen", "?" };
	struct op_buffer *out = &scene->heard;

	scene->nr_exits += strcmp(sample->event->name, "XEN_EXITS") ? 0 : sample->count;
	op_buffer_printf(out, "%u.%u", sample->domain, sample->cpu);
	for (size_t i = 0; i < sample->nr_labels; i++)
		op_buffer_printf(out, " %s=%s", sample->labels[i].key, sample->labels[i].value);
	if (!sample->lacks_address)
		op_buffer_printf(out, " %s:%" PRIx64, modes[sample->chains[0].mode],
				 sample->chains[0].addresses[0]);
	op_buffer_printf(out, " %ux %" PRIu64 "ns\n", sample->count, sample->weight);
}

static struct op_error *hear(void *arg, const struct op_record *record)
{
	struct scene *scene = arg;

	if (record->type == OP_RECORD_SAMPLE)
		hear_sample(scene, &record->sample);
	else if (record->type == OP_RECORD_NOTE)
		op_buffer_printf(&scene->heard, "note: %.24s\n", record->note.text);
	else
		op_buffer_printf(&scene->heard, "%s: %" PRIu64 "\n",
				 op_outcome_name(record->tally.outcome), record->tally.count);
	if (record->type == OP_RECORD_TALLY && record->tally.outcome == OP_LOST_TRACE)
		scene->nr_lost += record->tally.count;
	return NULL;
}

static void drain(struct scene *scene)
{
	op_buffer_resize(&scene->heard, 0);
	assert_ok(
		scene->source->ops->drain(scene->source, &(struct op_sink){ hear, scene }, false));
}

static void assert_drained(struct scene *scene, const char *expected)
{
	drain(scene);
	assert_string_equal(op_buffer_text(&scene->heard), expected);
}

static void open_source(struct scene *scene, unsigned what)
{
	if (scene->source)
		op_source_close(op_steal(scene->source));
	assert_ok(op_xentrace_open(script.tracker, script.linux_guests, what, &scene->source));
	assert_ok(scene->source->ops->start(scene->source));
}

static int begin(void **state)
{
	struct scene *scene = *state = calloc(1, sizeof(*scene));

	require(scene && !script_begin(NULL));
	create_domain(3, "web", OP_DOMAIN_HVM, 2);
	create_domain(7, "db", OP_DOMAIN_PV, 1);
	create_domain(9, "stranger", OP_DOMAIN_HVM, 1);
	traced = (struct scripted_trace){ .nr_cpus = 3, .buffer_size = 8192 };
	assert_ok(open_describers("web,db"));
	start_describers();
	open_source(scene, OP_WANT_EXITS | OP_WANT_WAITS);
	return 0;
}

static int end(void **state)
{
	op_autofree struct scene *scene = *state;

	op_source_close(scene->source);
	op_buffer_free(&scene->heard);
	return script_end(NULL);
}

static void change(uint32_t cpu, uint64_t tsc, uint32_t vcpu, enum op_run_state from,
		   enum op_run_state to)
{
	trace_words(cpu, state_event(from, to), tsc, WORDS(vcpu));
}

/* @out leaves @cpu for the state @to, and @in gets it. */
static void swap(uint32_t cpu, uint64_t tsc, uint32_t out, enum op_run_state to, uint32_t in)
{
	change(cpu, tsc, out, OP_RUNNING, to);
	change(cpu, tsc, in, OP_RUNNABLE, OP_RUNNING);
}

static void leave_idle(uint32_t cpu, uint64_t tsc, uint32_t in)
{
	swap(cpu, tsc, IDLE(cpu), OP_RUNNABLE, in);
}

static void exit_at(uint32_t cpu, uint64_t tsc, uint32_t reason, uint64_t ip)
{
	trace_words(cpu, TRACED_EXIT, tsc, WORDS(reason, HALVES(ip)));
}

static void enter(uint32_t cpu, uint64_t tsc)
{
	trace_words(cpu, TRACED_ENTRY, tsc, NULL, 0);
}

static void exits_add_up_by_reason_and_address(void **state)
{
	leave_idle(0, 10, WEB_1);
	for (uint64_t tsc = 100; tsc < 400; tsc += 100) {
		exit_at(0, tsc, INTEL_CPUID, USER_IP);
		trace_words(0, TRACED_CPUID, 0, WORDS(1, 2, 3, 4, 5, 6));
		enter(0, tsc + 20);
	}
	exit_at(0, 500, 18, KERNEL_IP);
	trace_words(0, TRACED_HYPERCALL, 0, WORDS(32));
	enter(0, 600);
	assert_drained(*state,
		       "3.1 reason=CPUID user:401000 3x 30ns\n"
		       "3.1 reason=hypercall event_channel_op kernel:ffffffff81000010 1x 50ns\n");
}

static void an_exit_leaves_out_the_time_away_and_ends_on_any_cpu(void **state)
{
	open_source(*state, OP_WANT_EXITS);
	leave_idle(2, 10, WEB);
	exit_at(2, 100, INTEL_HLT, KERNEL_IP);
	swap(2, 140, WEB, OP_BLOCKED, IDLE(2));
	assert_drained(*state, "");
	change(1, 5000, WEB, OP_BLOCKED, OP_RUNNABLE);
	leave_idle(0, 6000, WEB);
	enter(0, 6060);
	assert_drained(*state, "3.0 reason=HLT kernel:ffffffff81000010 1x 50ns\n");
}

static void each_release_and_vendor_has_its_numbers(void **state)
{
	static const struct {
		bool is_amd;
		uint32_t event, code;
		const char *line;
	} examples[] = {
		{ false, TRACED_EXIT, 48, "nested page fault user:401000" },
		{ false, TRACED_EXIT, 0x80000021, "failed entry user:401000" },
		{ false, TRACED_EXIT, 0x72, "Intel exit 114 user:401000" },
		{ true, TRACED_EXIT, 0x72, "CPUID user:401000" }, /* up to Xen 4.18 */
		{ true, TRACED_AMD_EXIT, 0x72, "CPUID user:401000" },
		{ true, TRACED_AMD_EXIT, 0x400, "nested page fault user:401000" },
		{ true, TRACED_AMD_EXIT, 0x4e, "page fault user:401000" },
		{ true, TRACED_AMD_EXIT, UINT32_MAX, "failed entry user:401000" },
		{ true, TRACED_AMD_EXIT, 0x403, "AMD exit 0x403 user:401000" },
		{ true, TRACED_AMD_EXIT | 0x400, 0x72, "CPUID" },     /* of a guest's guest */
		{ true, TRACED_AMD_EXIT & ~0x100, 0x7b, "I/O port" }, /* of a 32-bit guest */
	};
	char expected[100];

	for (size_t i = 0; i < OP_ARRAY_SIZE(examples); i++) {
		traced.is_amd = examples[i].is_amd;
		open_source(*state, OP_WANT_EXITS);
		leave_idle(0, 10, WEB);
		trace_words(0, examples[i].event, 20, WORDS(examples[i].code, HALVES(USER_IP)));
		enter(0, 22);
		snprintf(expected, sizeof(expected), "3.0 reason=%s 1x 1ns\n", examples[i].line);
		assert_drained(*state, expected);
	}
}

static void a_pv_domain_has_counts_and_no_durations(void **state)
{
	leave_idle(0, 10, DB);
	trace_words(0, TRACED_PV_HYPERCALL, 20, WORDS(1 | 1 << 22, 5));
	trace_words(0, TRACED_PV_HYPERCALL, 21, WORDS(1));
	trace_words(0, 0x20200e, 22, WORDS(1)); /* a part of a multicall is no entry of its own */
	trace_words(0, TRACED_PV_HYPERCALL, 23, WORDS(11));
	trace_words(0, TRACED_PV_HYPERCALL, 24, WORDS(9999));
	trace_words(0, 0x201104, 30, WORDS(HALVES(USER_IP), HALVES(0xdead), 6));
	trace_words(0, 0x201103, 40, WORDS(HALVES(USER_IP), 0x8000 | 13));
	trace_words(0, 0x201106, 50, WORDS(HALVES(KERNEL_IP)));
	trace_words(0, 0x20110b, 60, WORDS(1, 2, 3, 4, HALVES(KERNEL_IP)));
	trace_words(0, 0x20100c, 70, WORDS(1, 2, 3, 0xc0000000));
	assert_drained(*state, "7.0 reason=hypercall mmu_update 2x 0ns\n"
			       "7.0 reason=hypercall (invalid) 2x 0ns\n"
			       "7.0 reason=page fault user:401000 1x 0ns\n"
			       "7.0 reason=general protection fault user:401000 1x 0ns\n"
			       "7.0 reason=privileged instruction kernel:ffffffff8100000f 1x 0ns\n"
			       "7.0 reason=page table write kernel:ffffffff81000010 1x 0ns\n"
			       "7.0 reason=page table write 1x 0ns\n");
}

static void exits_of_others_and_of_nobody_are_counted_as_discarded(void **state)
{
	exit_at(0, 10, INTEL_CPUID, USER_IP);
	enter(0, 11);
	trace_words(0, TRACED_STAYS, 20, WORDS(WEB));
	exit_at(0, 30, INTEL_CPUID, USER_IP);
	enter(0, 32);
	leave_idle(1, 10, STRANGER);
	exit_at(1, 30, INTEL_CPUID, USER_IP);
	enter(1, 32);
	assert_drained(*state, "3.0 reason=CPUID user:401000 1x 1ns\nunidentified guest: 2\n");
}

static void a_guest_cannot_bring_endless_addresses(void **state)
{
	struct scene *scene = *state;

	leave_idle(0, 10, WEB);
	for (uint64_t i = 0; i < OP_MAX_EXIT_PLACES + 20; i++) {
		exit_at(0, 100, INTEL_CPUID, USER_IP + i % (OP_MAX_EXIT_PLACES + 10));
		enter(0, 102);
	}
	drain(scene);
	assert_int_equal(scene->nr_exits, OP_MAX_EXIT_PLACES + 20);
	assert_contains(op_buffer_text(&scene->heard), "user:401009 2x 2ns\n");
	assert_contains(op_buffer_text(&scene->heard), "\n3.0 reason=CPUID 10x 10ns\n");
}

static void a_wait_is_shared_among_those_who_had_the_cpu(void **state)
{
	/* The wake is in a buffer that is read later than the one in which the wait ends. */
	change(2, 100, WEB, OP_BLOCKED, OP_RUNNABLE);
	change(1, 200, DB, OP_BLOCKED, OP_RUNNABLE);
	leave_idle(1, 200, DB);
	change(2, 500, STRANGER, OP_BLOCKED, OP_RUNNABLE);
	swap(1, 600, DB, OP_BLOCKED, STRANGER);
	swap(1, 1400, STRANGER, OP_BLOCKED, IDLE(1));
	leave_idle(1, 1420, WEB);
	assert_drained(*state, "3.0 behind=(idle) pcpu=1 1x 10ns\n"
			       "3.0 behind=stranger pcpu=1 1x 400ns\n"
			       "3.0 behind=db pcpu=1 1x 200ns\n"
			       "3.0 pcpu=1 1x 50ns\n"
			       "unidentified guest: 1\n");
	change(1, 2000, WEB_1, OP_BLOCKED, OP_RUNNABLE);
	swap(1, 2000, WEB, OP_RUNNABLE, WEB_1);
	change(0, 2600, WEB, OP_RUNNABLE, OP_OFFLINE);
	assert_drained(*state, "3.0 behind=web pcpu=1 1x 300ns\n");
}

static void waits_count_at_both_ends_of_a_recording_and_while_they_last(void **state)
{
	struct scene *scene = *state;

	trace_words(0, TRACED_STAYS, 100, WORDS(DB));
	swap(0, 300, DB, OP_RUNNABLE, WEB);
	assert_drained(scene, "3.0 behind=db pcpu=0 1x 100ns\n");
	trace_words(0, TRACED_STAYS, 300 + 2000 * MS, WORDS(WEB));
	script.now_ns += 2 * OP_NS_PER_S;
	assert_drained(scene, "7.0 behind=web pcpu=0 1x 2000000000ns\n");
	trace_words(0, TRACED_STAYS, 400 + 2000 * MS, WORDS(WEB));
	assert_ok(scene->source->ops->stop(scene->source));
	assert_drained(scene, "7.0 behind=web pcpu=0 1x 50ns\n");
}

static void a_cpu_that_never_names_its_guest_loses_its_exits(void **state)
{
	script.now_ns += OP_NS_PER_S;
	drain(*state);
	exit_at(0, 10, INTEL_CPUID, USER_IP);
	assert_drained(*state, "note: some exits are lost, as \ntrace records dropped: 1\n");
}

static void pause_web(uint64_t tsc, uint64_t length, enum op_run_state next)
{
	swap(0, tsc, WEB, OP_OFFLINE, IDLE(0));
	change(0, tsc + length, WEB, OP_OFFLINE, next);
	if (next == OP_RUNNABLE)
		leave_idle(0, tsc + length + 2, WEB);
}

static void a_cap_is_told_from_a_pause(void **state)
{
	pause_web(10, 20 * MS, OP_RUNNABLE);
	assert_drained(*state, "3.0 behind=(idle) pcpu=0 1x 1ns\n");

	open_source(*state, OP_WANT_WAITS);
	pause_web(10, 5 * MS, OP_RUNNING);
	assert_drained(*state, "3.0 behind=(cap) pcpu=0 1x 5000000ns\n");

	traced.caps_by_pausing = true;
	open_source(*state, OP_WANT_WAITS);
	pause_web(10, 20 * MS, OP_RUNNABLE);
	pause_web(30 * MS, MS / 2, OP_RUNNABLE);
	pause_web(40 * MS, 5000 * MS, OP_RUNNABLE);
	assert_drained(*state, "3.0 behind=(cap) pcpu=0 1x 20000000ns\n"
			       "3.0 behind=(idle) pcpu=0 3x 3ns\n");
}

static void cause_exits(uint32_t cpu, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		trace_words(cpu, TRACED_PV_HYPERCALL, 100, (const uint32_t[7]){ 1 }, 1 + i % 7);
}

static void no_record_is_missed_as_the_buffer_goes_round(void **state)
{
	struct scene *scene = *state;

	leave_idle(0, 10, DB);
	for (unsigned round = 0; round < 100; round++) {
		cause_exits(0, 101);
		drain(scene);
	}
	assert_int_equal(scene->nr_exits, 100 * 101);
	assert_int_equal(scene->nr_lost, 0);
}

static void a_loss_counts_with_or_without_xens_note(void **state)
{
	struct scene *scene = *state;

	leave_idle(0, 10, DB);
	cause_exits(0, 1000);
	drain(scene);
	assert_int_equal(scene->nr_lost, 1);
	cause_exits(0, 1);
	drain(scene);
	assert_int_equal(scene->nr_exits + scene->nr_lost, 1001);

	scene->nr_lost = 0;
	cause_exits(0, 1000);
	assert_ok(scene->source->ops->stop(scene->source));
	drain(scene);
	assert_int_equal(scene->nr_lost, 1);
}

static void no_wait_or_exit_reaches_across_a_loss(void **state)
{
	struct scene *scene = *state;

	leave_idle(0, 10, WEB);
	change(1, 20, DB, OP_BLOCKED, OP_RUNNABLE);
	exit_at(0, 30, INTEL_CPUID, USER_IP);
	while (!traced.nr_lost[0])
		trace_words(0, TRACED_SCHEDULER, 40, NULL, 0);
	swap(0, 50, WEB, OP_BLOCKED, DB);
	swap(0, 60, DB, OP_RUNNABLE, WEB_1);
	leave_idle(1, 9000, DB);
	assert_drained(scene, "trace records dropped: 1\n");
	enter(0, 10000);
	exit_at(0, 10010, INTEL_HLT, KERNEL_IP);
	enter(0, 10020);
	assert_drained(scene, "3.0 reason=CPUID user:401000 1x 0ns\n"
			      "3.1 reason=HLT kernel:ffffffff81000010 1x 5ns\n"
			      "trace records dropped: 4\n");
}

static void a_stop_counts_the_exits_under_way_and_a_start_forgets(void **state)
{
	struct scene *scene = *state;

	leave_idle(0, 10, WEB);
	exit_at(0, 100, INTEL_HLT, KERNEL_IP);
	change(0, 140, DB, OP_BLOCKED, OP_RUNNABLE);
	swap(0, 140, WEB, OP_BLOCKED, DB);
	change(1, 150, WEB, OP_BLOCKED, OP_RUNNABLE);
	assert_ok(scene->source->ops->stop(scene->source));
	assert_false(traced.is_on);
	assert_drained(scene, "3.0 reason=HLT kernel:ffffffff81000010 1x 20ns\n");
	assert_false(traced.is_on);
	assert_ok(scene->source->ops->start(scene->source));
	cause_exits(0, 1);
	swap(0, 90000, DB, OP_BLOCKED, WEB);
	assert_drained(scene, "unidentified guest: 1\n");
}

static void records_under_anothers_mask_are_lost(void **state)
{
	const uint32_t mask = traced.mask;

	leave_idle(0, 10, DB);
	traced.mask = 0x201000;
	cause_exits(0, 5);
	assert_drained(*state, "note: another program changed \ntrace records dropped: 7\n");
	assert_int_equal(traced.mask, mask);
	assert_true(traced.is_on);
}

static void a_buffer_that_makes_no_sense_is_passed_over(void **state)
{
	leave_idle(0, 10, DB);
	trace_words(0, TRACED_EXIT, 20, WORDS(INTEL_CPUID));
	positions_of(1)[0] = 1 << 20;
	assert_drained(*state, "malformed record: 2\n");
	leave_idle(1, 30, DB);
	cause_exits(1, 1);
	assert_drained(*state, "7.0 reason=hypercall mmu_update 1x 0ns\n");
}

static void nothing_is_placed_when_xen_schedules_by_core(void **state)
{
	leave_idle(0, 10, WEB);
	swap(0, 10, IDLE(1), OP_RUNNABLE, WEB_1);
	exit_at(0, 100, INTEL_CPUID, USER_IP);
	enter(0, 120);
	assert_drained(*state, "note: Xen schedules by core or\ntrace records dropped: 1\n");
}

#define trace_test(function) cmocka_unit_test_setup_teardown(function, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		trace_test(exits_add_up_by_reason_and_address),
		trace_test(an_exit_leaves_out_the_time_away_and_ends_on_any_cpu),
		trace_test(each_release_and_vendor_has_its_numbers),
		trace_test(a_pv_domain_has_counts_and_no_durations),
		trace_test(exits_of_others_and_of_nobody_are_counted_as_discarded),
		trace_test(a_guest_cannot_bring_endless_addresses),
		trace_test(a_wait_is_shared_among_those_who_had_the_cpu),
		trace_test(waits_count_at_both_ends_of_a_recording_and_while_they_last),
		trace_test(a_cpu_that_never_names_its_guest_loses_its_exits),
		trace_test(a_cap_is_told_from_a_pause),
		trace_test(no_record_is_missed_as_the_buffer_goes_round),
		trace_test(a_loss_counts_with_or_without_xens_note),
		trace_test(no_wait_or_exit_reaches_across_a_loss),
		trace_test(a_stop_counts_the_exits_under_way_and_a_start_forgets),
		trace_test(records_under_anothers_mask_are_lost),
		trace_test(a_buffer_that_makes_no_sense_is_passed_over),
		trace_test(nothing_is_placed_when_xen_schedules_by_core),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
