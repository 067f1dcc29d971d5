// SPDX-License-Identifier: GPL-3.0-or-later
/* The perf source with no events, as it runs beside xenoprof, on this machine's kernel. */
#include <sched.h>
#include <sys/resource.h>

#include "daemon/source/perf/kernel.h"
#include "daemon/source/perf/perf.h"
#include "tests/unit/unit.h"

struct seen {
	uint32_t cpu;
	bool rescan, ourselves, sample;
};

static struct op_error *note(void *arg, const struct op_record *record)
{
	struct seen *seen = arg;

	seen->rescan |= record->type == OP_RECORD_RESCAN;
	seen->sample |= record->type == OP_RECORD_SAMPLE;
	if (record->type == OP_RECORD_SWITCH && record->task.cpu == seen->cpu)
		seen->ourselves |= record->task.pid == (uint32_t)getpid();
	return NULL;
}

static long switches_so_far(void)
{
	struct rusage usage;

	require(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Whether we kept the CPU from before the start until we were named, so that no switch did it. */
static bool is_named_without_a_switch(struct op_source *source, uint32_t cpu)
{
	struct seen seen = { .cpu = cpu };
	struct op_sink sink = { note, &seen };

	sched_yield();

	long before = switches_so_far();

	assert_ok(source->ops->start(source));
	while (!seen.ourselves && switches_so_far() == before)
		assert_ok(source->ops->drain(source, &sink, true));

	bool undisturbed = switches_so_far() == before;

	assert_ok(source->ops->stop(source));
	assert_ok(source->ops->drain(source, &sink, true));
	assert_true(seen.rescan && seen.ourselves && !seen.sample);
	return undisturbed;
}

static void a_task_that_never_switches_is_named(void **state)
{
	const struct perf_event_attr probe = { .type = PERF_TYPE_SOFTWARE };
	const struct op_settings settings = { 0 };
	op_cleanup(op_source_closep) struct op_source *source = NULL;
	int cpu = sched_getcpu(), fd = op_perf_open_event(&probe, -1, cpu), named = 0;
	cpu_set_t only = { 0 };

	(void)state;
	if (fd < 0) {
		print_message("system-wide perf events are not permitted\n");
		skip();
	}
	close(fd);
	CPU_SET(cpu, &only);
	require(!sched_setaffinity(0, sizeof(only), &only));
	assert_ok(op_perf_open(&(struct op_perf_request){ .settings = &settings }, NULL, &source));
	assert_int_equal(source->nr_events, 0);

	/* A turn takes well under a time slice, so few are disturbed even on a busy machine. */
	for (int turn = 0; turn < 1000 && named < 3; turn++)
		named += is_named_without_a_switch(source, cpu);
	assert_int_equal(named, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_task_that_never_switches_is_named) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
