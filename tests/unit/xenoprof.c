// SPDX-License-Identifier: GPL-3.0-or-later
/* xenoprof's rings by replay, and the choice of counters. The Xen suite has the real thing. */
#include "tests/unit/unit.h"

#include <inttypes.h>

#include "daemon/source/xenoprof/hazards.h"
#include "daemon/source/xenoprof/ring.h"
#include "libop/store/tally.h"

#define CAPACITY 8
#define OPEN UINT64_MAX
#define KERNEL UINT64_C(0xffffffff81000000)
#define XEN UINT64_C(0xffff82d040200000)

struct shared_ring {
	uint32_t head, tail, capacity, vcpu;
	uint64_t logged[3], lost;
	struct {
		uint64_t address;
		uint8_t mode, counter;
	} entries[CAPACITY];
};

struct replay {
	struct shared_ring shared;
	struct op_ring ring;
	struct op_program program;
};

static void begin(struct replay *replay, unsigned callgraph)
{
	*replay = (struct replay){
		.shared = { .head = 6, .tail = 6, .lost = 1000 },
		.ring = { &replay->shared, sizeof(replay->shared), OP_LOCAL_DOMAIN, 3,
			  .kernel_callers = true },
		.program = { .events = { { "CYCLES", .count = 5, .kernel = true, .user = true },
					 { "USER", .count = 7, .user = true } },
			     .nr_events = 2,
			     .event_of = { 0, OP_NONE, 1, OP_NONE },
			     .callgraph = callgraph },
	};
	op_ring_begin(&replay->ring);
}

static void log_entry(struct replay *replay, uint64_t address, uint8_t mode, uint8_t counter)
{
	struct shared_ring *shared = &replay->shared;

	shared->entries[shared->head].address = address;
	shared->entries[shared->head].mode = mode;
	shared->entries[shared->head].counter = counter;
	shared->head = (shared->head + 1) % CAPACITY;
}

static struct op_error *print_record(void *out, const struct op_record *record)
{
	const struct op_raw_sample *sample = &record->sample;

	if (record->type == OP_RECORD_TALLY) {
		op_buffer_printf(out, "%" PRIu64 " %s; ", record->tally.count,
				 op_outcome_name(record->tally.outcome));
		return NULL;
	}
	assert_int_equal(sample->cpu, 3);
	assert_int_equal(sample->weight, sample->event->count);
	op_buffer_printf(out, "%s %c", sample->event->name, "ukx?"[sample->chains[0].mode]);
	for (uint32_t i = 0; i < sample->chains[0].depth; i++)
		op_buffer_printf(out, " %" PRIx64, sample->chains[0].addresses[i] & 0xffff);
	op_buffer_printf(out, "%s%s%s; ", sample->flags & OP_SAMPLE_TRUNCATED ? " cut" : "",
			 sample->flags & OP_SAMPLE_STALE ? " stale" : "",
			 sample->flags & OP_SAMPLE_SHIM ? " shim" : "");
	return NULL;
}

static void expect(struct replay *replay, const char *records)
{
	op_cleanup(op_batch_free) struct op_batch batch = { 0 };
	op_autobuffer struct op_buffer out = { 0 };

	assert_true(op_ring_read(&replay->ring, replay->program.callgraph, &batch));
	assert_ok(op_batch_hand_over(&batch, &replay->program,
				     &(struct op_sink){ print_record, &out }));
	assert_string_equal(op_buffer_text(&out), records);
	assert_int_equal(replay->shared.tail, replay->shared.head);
}

static void every_entry_is_accounted_for(void **state)
{
	struct replay replay;

	(void)state;
	begin(&replay, 0);
	log_entry(&replay, 0x10, 0, 0);
	log_entry(&replay, 0x20, 2, 0);
	log_entry(&replay, 0x30, 0, 1);
	log_entry(&replay, 0x40, 1, 2);
	log_entry(&replay, OPEN, 0, 2);
	log_entry(&replay, 0x60, 3, 0);
	log_entry(&replay, 0x70, 0, 200);
	replay.shared.lost += 4;
	expect(&replay, "CYCLES u 10; CYCLES x 20; 1 unused counter; 1 filtered out; USER u ffff; "
			"1 unused counter; 4 buffer overflow; 1 malformed record; ");
	expect(&replay, "");
}

static void a_sample_may_be_split_between_readings(void **state)
{
	struct replay replay;

	(void)state;
	begin(&replay, 4);
	log_entry(&replay, OPEN, 0, 1);
	expect(&replay, "");
	log_entry(&replay, 0x10, 0, 0);
	log_entry(&replay, 0x11, 0, 0);
	expect(&replay, "CYCLES u 10 11; ");
	log_entry(&replay, 0x12, 0, 0);
	log_entry(&replay, OPEN, 0, 1);
	log_entry(&replay, 0x20, 0, 2);
	expect(&replay, "USER u 20; ");
}

static void log_kernel_sample(struct replay *replay, uint64_t second_caller)
{
	log_entry(replay, OPEN, 1, 1);
	log_entry(replay, KERNEL + 1, 1, 0);
	log_entry(replay, KERNEL + 2, 1, 0);
	log_entry(replay, second_caller, 1, 0);
}

static void only_credible_callers_are_kept(void **state)
{
	struct replay replay;

	(void)state;
	begin(&replay, 2);
	log_kernel_sample(&replay, KERNEL + 3);
	expect(&replay, "CYCLES k 1 2 3 cut; ");
	log_kernel_sample(&replay, 0x400003);
	expect(&replay, "CYCLES k 1 2; ");
	replay.ring.kernel_callers = false;
	log_kernel_sample(&replay, KERNEL + 3);
	expect(&replay, "CYCLES k 1 cut; ");
	replay.ring.stale = true;
	log_kernel_sample(&replay, KERNEL + 3);
	expect(&replay, "CYCLES k 1 stale; ");
}

/* A program, the kernel in ring 3, the shim in ring 0, and the host's Xen. */
static void log_shim_guest(struct replay *replay)
{
	log_entry(replay, 0x400001, 0, 0);
	log_entry(replay, KERNEL + 2, 0, 0);
	log_entry(replay, XEN + 3, 1, 0);
	log_entry(replay, XEN + 4, 2, 0);
}

static void under_the_shim_the_mode_is_right_or_unknown(void **state)
{
	struct replay replay;

	(void)state;
	begin(&replay, 0);
	replay.ring.is_hvm = replay.ring.under_shim = true;
	log_shim_guest(&replay);
	expect(&replay, "CYCLES u 1; CYCLES k 2; CYCLES k 3 shim; CYCLES x 4; ");
	replay.ring.stale = true;
	log_shim_guest(&replay);
	expect(&replay, "CYCLES ? 1 shim; CYCLES ? 2 shim; CYCLES ? 3 shim; CYCLES x 4; ");
}

static void a_ring_with_a_wild_index_is_restarted(void **state)
{
	struct replay replay;

	(void)state;
	begin(&replay, 0);
	replay.shared.head = CAPACITY;
	expect(&replay, "1 malformed record; ");
	log_entry(&replay, 0x10, 0, 0);
	expect(&replay, "CYCLES u 10; ");
}

static struct op_error *make(const char *cpu_type, unsigned nr_counters, const char *list,
			     bool unsafe, struct op_program *ret)
{
	struct op_event_spec specs[8];
	struct op_program_request request = { .specs = specs, .unsafe_counts = unsafe };
	struct op_xenoprof_cpu cpu = { .nr_counters = nr_counters };

	snprintf(cpu.type, sizeof(cpu.type), "%s", cpu_type);
	for (struct op_span rest = op_span_of(list), word; op_next_word(&rest, &word);)
		assert_ok(op_event_spec_parse(word, true, &specs[request.nr_specs++]));
	return op_program_make(&request, &cpu, NULL, ret);
}

static void dangerous_counts_are_refused(void **state)
{
	const char *cpu = "x86-64/family10";
	struct op_program program;

	(void)state;
	assert_ok(make(cpu, 4, "CPU_CLK_UNHALTED:100000", false, &program));
	assert_fails(make(cpu, 4, "CPU_CLK_UNHALTED:99999", false, &program), OP_ERR_USAGE,
		     "--unsafe-counts");
	assert_ok(make(cpu, 4, "CPU_CLK_UNHALTED:99999", true, &program));
	assert_fails(make(cpu, 4, "CPU_CLK_UNHALTED:0x80000000", true, &program), OP_ERR_USAGE,
		     "at most 2147483647");
}

static void events_get_counters_of_their_own(void **state)
{
	const char *two = "CPU_CLK_UNHALTED:1000000 RETIRED_INSTRUCTIONS:1000000";
	struct op_program program;

	(void)state;
	assert_fails(make("x86-64/family10", 1, two, false, &program), OP_ERR_USAGE, "give fewer");
	assert_ok(make("x86-64/family10", 4, two, false, &program));
	assert_memory_equal(program.event_of, ((uint32_t[]){ 0, 1, OP_NONE, OP_NONE }),
			    4 * sizeof(uint32_t));
	assert_int_equal(program.codes[0].select, 0x76);

	/* At 2 GHz the two events fill 125 entries in 31.25 ms. */
	assert_in_range(op_program_drain_interval(&program, 125, 2000), 7812000, 7813000);
}

static struct op_error *rule_out(enum op_domain_type dom0, unsigned major, unsigned minor)
{
	return op_xenoprof_ruled_out((struct op_platform){ dom0, major, minor, .is_dom0 = true });
}

static void xenoprof_is_not_sought_where_it_cannot_be(void **state)
{
	(void)state;
	assert_ok(rule_out(OP_DOMAIN_PV, 4, 21));
	assert_fails(rule_out(OP_DOMAIN_PVH, 4, 17), OP_ERR_UNSUPPORTED, "needs a PV dom0");
	assert_fails(rule_out(OP_DOMAIN_PVH, 4, 22), OP_ERR_UNSUPPORTED, "removed in Xen 4.22");
	assert_fails(rule_out(OP_DOMAIN_PV, 5, 0), OP_ERR_UNSUPPORTED, "this is Xen 5.0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_entry_is_accounted_for),
		cmocka_unit_test(a_sample_may_be_split_between_readings),
		cmocka_unit_test(only_credible_callers_are_kept),
		cmocka_unit_test(under_the_shim_the_mode_is_right_or_unknown),
		cmocka_unit_test(a_ring_with_a_wild_index_is_restarted),
		cmocka_unit_test(dangerous_counts_are_refused),
		cmocka_unit_test(events_get_counters_of_their_own),
		cmocka_unit_test(xenoprof_is_not_sought_where_it_cannot_be),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
