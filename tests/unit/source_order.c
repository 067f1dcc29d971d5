// SPDX-License-Identifier: GPL-3.0-or-later
/* The order in which a recording's sources and describers are started, drained and stopped. */
#include "tests/unit/unit.h"

#include "daemon/pipeline/sources.h"
#include "libutil/clock.h"

/* All of them write what is done to them in one log, as "NAME:VERB ". */
struct stage {
	struct op_buffer log;
	const char *refused; /* the one "NAME:VERB" that fails */
	struct fake_source {
		struct op_source source;
		struct stage *stage;
		const char *name;
	} fakes[OP_MAX_SOURCES + 1];
	struct fake_describer {
		struct op_describer describer;
		struct stage *stage;
	} guests;
	struct op_sources *sources;
};

static struct op_error *note(struct stage *stage, const char *name, const char *verb)
{
	char entry[32];

	snprintf(entry, sizeof(entry), "%s:%s", name, verb);
	op_buffer_printf(&stage->log, "%s ", entry);
	if (stage->refused && !strcmp(entry, stage->refused))
		return op_error_new(OP_ERR_DENIED, "%s was refused", entry);
	return NULL;
}

static struct op_error *note_source(struct op_source *source, const char *verb)
{
	struct fake_source *fake = (struct fake_source *)source;

	return note(fake->stage, fake->name, verb);
}

static struct op_error *note_describer(struct op_describer *describer, const char *verb)
{
	return note(((struct fake_describer *)describer)->stage, "guests", verb);
}

static struct op_error *start(struct op_source *source)
{
	return note_source(source, "start");
}

static struct op_error *stop(struct op_source *source)
{
	return note_source(source, "stop");
}

static void mark(struct op_source *source)
{
	assert_ok(note_source(source, "mark"));
}

static struct op_error *drain(struct op_source *source, const struct op_sink *sink, bool flush)
{
	(void)sink;
	return note_source(source, flush ? "flush" : "drain");
}

static void close_source(struct op_source *source)
{
	assert_ok(note_source(source, "close"));
}

static struct op_error *prepare(struct op_describer *describer)
{
	return note_describer(describer, "prepare");
}

static struct op_error *set_started(struct op_describer *describer, bool started)
{
	return note_describer(describer, started ? "start" : "stop");
}

static struct op_error *update(struct op_describer *describer, const struct op_sink *sink)
{
	(void)sink;
	return note_describer(describer, "update");
}

static void close_describer(struct op_describer *describer)
{
	assert_ok(note_describer(describer, "close"));
}

static const struct op_source_ops sampling_ops = {
	.start = start, .stop = stop, .mark = mark, .drain = drain, .close = close_source
};
static const struct op_source_ops task_ops = { .follows_tasks = true,
					       .start = start,
					       .stop = stop,
					       .mark = mark,
					       .drain = drain,
					       .close = close_source };
static const struct op_describer_ops describer_ops = {
	.prepare = prepare, .set_started = set_started, .update = update, .close = close_describer
};

static struct op_error *add(struct stage *stage, struct op_plan *plan, const char *name,
			    struct op_source source)
{
	struct fake_source *fake = &stage->fakes[plan->nr_sources];

	*fake = (struct fake_source){ source, stage, name };
	fake->source.fd = -1;
	return op_plan_add_source(plan, &fake->source);
}

/* The source that follows tasks is added last, as perf is. */
static void set_up(struct stage *stage)
{
	struct op_plan plan = { 0 };

	*stage = (struct stage){ .guests = { { &describer_ops, 1000 }, stage } };
	assert_ok(op_plan_add_describer(&plan, &stage->guests.describer));
	assert_ok(
		add(stage, &plan, "pidless",
		    (struct op_source){ &sampling_ops, .interval_ns = 100, .needs_round = true }));
	assert_ok(
		add(stage, &plan, "timer", (struct op_source){ &sampling_ops, .interval_ns = 10 }));
	assert_ok(add(stage, &plan, "tasks", (struct op_source){ .ops = &task_ops }));
	assert_ok(op_sources_open(&plan, &stage->sources));
}

static void tear_down(struct stage *stage)
{
	op_sources_close(stage->sources);
	op_buffer_free(&stage->log);
}

#define autostage op_cleanup(tear_down) struct stage

static void expect(struct stage *stage, const char *log)
{
	assert_string_equal(op_buffer_text(&stage->log), log);
	op_buffer_resize(&stage->log, 0);
}

#define STARTS "guests:prepare tasks:start guests:start pidless:start timer:start "
#define MARKS "timer:mark pidless:mark tasks:mark "
#define ROUND MARKS "tasks:flush pidless:drain timer:drain "

static void tasks_are_followed_from_first_to_last(void **state)
{
	autostage stage;

	(void)state;
	set_up(&stage);
	assert_ok(op_sources_start(stage.sources));
	expect(&stage, STARTS);
	stage.refused = "pidless:stop";
	assert_fails(op_sources_stop(stage.sources), OP_ERR_DENIED, stage.refused);
	expect(&stage, "timer:stop pidless:stop guests:stop tasks:stop ");
	assert_ok(op_sources_flush(stage.sources, NULL));
	expect(&stage, "guests:update " MARKS "tasks:flush pidless:flush timer:flush ");
	op_sources_close(op_steal(stage.sources));
	expect(&stage, "timer:close pidless:close tasks:close guests:close ");
}

static void a_start_that_fails_is_undone(void **state)
{
	autostage stage;

	(void)state;
	set_up(&stage);
	stage.refused = "guests:start";
	assert_fails(op_sources_start(stage.sources), OP_ERR_DENIED, stage.refused);
	expect(&stage, "guests:prepare tasks:start guests:start tasks:stop ");
	stage.refused = "timer:start";
	assert_fails(op_sources_start(stage.sources), OP_ERR_DENIED, stage.refused);
	expect(&stage, STARTS "pidless:stop guests:stop tasks:stop ");
	assert_false(stage.sources->running);
}

static void step(struct stage *stage, uint64_t now_ns, const char *log)
{
	assert_ok(op_sources_step(stage->sources, NULL, now_ns, UINT64_MAX));
	expect(stage, log);
}

static void each_is_served_when_it_is_due_and_describers_first(void **state)
{
	autostage stage;

	(void)state;
	set_up(&stage);
	for (int run = 0; run < 2; run++) {
		assert_ok(op_sources_start(stage.sources));
		expect(&stage, STARTS);
		step(&stage, 0, "guests:update " ROUND);
		step(&stage, 9, "");
		step(&stage, 10, "timer:mark timer:drain ");
		step(&stage, 100, ROUND);
		step(&stage, 1000, "guests:update " ROUND);
		assert_ok(op_sources_stop(stage.sources));
		op_buffer_resize(&stage.log, 0);
	}
}

static void a_broken_describer_does_not_cost_the_local_samples(void **state)
{
	autostage stage;

	(void)state;
	set_up(&stage);
	stage.refused = "guests:update";
	assert_fails(op_sources_flush(stage.sources, NULL), OP_ERR_DENIED, stage.refused);
	expect(&stage, "guests:update tasks:mark tasks:flush ");
}

static void one_source_too_many_is_refused_and_closed(void **state)
{
	autostage stage = { 0 };
	op_cleanup(op_plan_free) struct op_plan plan = { 0 };
	struct op_source source = { .ops = &sampling_ops };

	(void)state;
	for (size_t i = 0; i < OP_MAX_SOURCES; i++)
		assert_ok(add(&stage, &plan, "fits", source));
	assert_fails(add(&stage, &plan, "extra", source), OP_ERR_UNSUPPORTED, "cannot add");
	expect(&stage, "extra:close ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tasks_are_followed_from_first_to_last),
		cmocka_unit_test(a_start_that_fails_is_undone),
		cmocka_unit_test(each_is_served_when_it_is_due_and_describers_first),
		cmocka_unit_test(a_broken_describer_does_not_cost_the_local_samples),
		cmocka_unit_test(one_source_too_many_is_refused_and_closed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
