// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/breakdown.h"
#include "pp/profile/collect.h"
#include "tests/unit/unit.h"

/* Samples of one task. A table of them ends with a count of 0. */
struct task {
	uint64_t count, weight;
	const char *thread;
	uint32_t pid;
	const char *guest; /* NULL for the local domain */
	uint64_t boot;
};

static const struct op_event cycles = { .name = "CYCLES", .count = 100, .unit = OP_UNIT_CYCLES };

static void add_task(struct op_slice *slice, const struct task *task)
{
	const struct op_domain domain = { .name = task->guest ?: "host",
					  .boot = task->boot,
					  .local = !task->guest };
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	key.domain = op_slice_domain(slice, &domain);

	const struct op_image kernel = { .kind = OP_IMAGE_KERNEL, .domain = key.domain };

	key.stack = op_slice_stack(slice, OP_NONE,
				   op_slice_frame(slice, op_slice_image(slice, &kernel), 0));
	key.mode = OP_MODE_KERNEL;
	key.thread = task->thread ? op_slice_string(slice, task->thread) : OP_NONE;
	key.tgid = task->pid ?: OP_NONE;
	require(op_slice_count(slice, &key, task->count, task->weight));
}

static struct op_profile *profile_of(const struct op_event *event, const struct task *tasks,
				     uint32_t keys)
{
	const struct op_spec everything = { 0 };
	const struct op_loading loading = { .keys = keys };
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	op_cleanup(op_collector_freep) struct op_collector *collector = NULL;
	struct op_profile *profile = NULL;

	require(slice && op_slice_event(slice, event) == 0);
	slice->setup.has_threads = true;
	for (; tasks->count; tasks++)
		add_task(slice, tasks);
	assert_ok(op_collector_new(&everything, &loading, &collector));
	assert_ok(op_collector_add(collector, slice));
	assert_ok(op_collector_finish(collector, &profile));
	return profile;
}

struct question {
	const char *keys;
	const struct op_event *event, *old_event;
	const struct task *tasks, *old_tasks;
	double threshold;
};

/* @expected has each row as its samples, or in a diff its change, then its values and a ";". */
static void expect_rows(struct question question, const char *expected)
{
	struct op_breakdown_query query = { 0 };

	assert_ok(op_keys_add(&query.keys, question.keys));

	op_cleanup(op_profile_freep) struct op_profile *profile =
		profile_of(question.event, question.tasks, query.keys.set);
	op_cleanup(op_profile_freep) struct op_profile *baseline =
		question.old_tasks
			? profile_of(question.old_event, question.old_tasks, query.keys.set)
			: NULL;
	op_cleanup(op_breakdown_free) struct op_breakdown breakdown = { 0 };
	op_autobuffer struct op_buffer text = { 0 };

	query.profile = profile;
	query.baseline = baseline;
	assert_ok(op_breakdown_build(&breakdown, &query));
	op_vec_each(row, &breakdown.rows) {
		if (!op_breakdown_reaches(&breakdown, row, question.threshold))
			continue;
		op_buffer_printf(&text, "%g", baseline ? row->change : (double)row->sum.count);
		for (size_t i = 0; i < query.keys.count; i++)
			op_buffer_printf(&text, " %s", row->values[i] ?: "NULL");
		op_buffer_puts(&text, ";");
	}
	assert_string_equal(op_buffer_text(&text), expected);
}

static void ties_go_by_name_and_number_whatever_the_order_of_samples(void **state)
{
	static const struct task forwards[] = {
		{ 5, .thread = NULL, 7 }, { 5, .thread = "b", 10 }, { 5, .thread = "b", 9 },
		{ 5, .thread = "a", 11 }, { 6, .thread = "z", 12 }, { 0 },
	};
	struct task backwards[OP_ARRAY_SIZE(forwards)] = { 0 };
	const char *expected = "6 z 12;5 a 11;5 b 9;5 b 10;5 NULL 7;";

	(void)state;
	for (size_t i = 0; forwards[i].count; i++)
		backwards[OP_ARRAY_SIZE(forwards) - 2 - i] = forwards[i];
	expect_rows((struct question){ "thread,pid", &cycles, .tasks = forwards }, expected);
	expect_rows((struct question){ "thread,pid", &cycles, .tasks = backwards }, expected);
}

static void no_name_can_pass_for_an_unknown_value(void **state)
{
	static const struct task tasks[] = {
		{ 3, .thread = OP_UNKNOWN_VALUE }, { 1, .thread = NULL }, { 1, .thread = "" }, { 0 }
	};

	(void)state;
	expect_rows((struct question){ "thread", &cycles, .tasks = tasks }, "3 (unknown);2 NULL;");
}

static void a_pid_belongs_to_one_boot_of_one_domain(void **state)
{
	static const struct task tasks[] = {
		{ 9, .thread = "t", 7, NULL, 1 },
		{ 8, .thread = "t", 7, NULL, 2 },
		{ 7, .thread = "t", 7, "web", 1 },
		{ 6, .thread = "t", 8, NULL, 2 },
		{ 2, .thread = "t", 0, "web", 1 },
		{ 1, .thread = "t", 0, "db", 1 },
		{ 0 },
	};

	(void)state;
	expect_rows((struct question){ "pid", &cycles, .tasks = tasks },
		    "9 7 (host boot 1);8 7 (host boot 2);7 7 (web);6 8;3 NULL;");
	expect_rows((struct question){ "domain,pid", &cycles, .tasks = tasks + 1 },
		    "8 host 7;7 web 7;6 host 8;2 web NULL;1 db NULL;");
	expect_rows((struct question){ "thread", &cycles, .tasks = tasks },
		    "23 t;9 t (web);1 t (db);");
}

static void only_waiting_ranks_by_time(void **state)
{
	static const struct task tasks[] = { { 9, 10, .thread = "often" },
					     { 1, 90, .thread = "long" },
					     { 0 } };
	struct op_event event = { .unit = OP_UNIT_NANOSECONDS, .measure = OP_MEASURE_WAITING_TIME };

	(void)state;
	expect_rows((struct question){ "thread", &event, .tasks = tasks }, "1 long;9 often;");
	expect_rows((struct question){ "thread", &event, .tasks = tasks, .threshold = 90 },
		    "1 long;");
	event.measure = OP_MEASURE_OCCURRENCES;
	expect_rows((struct question){ "thread", &event, .tasks = tasks }, "9 often;1 long;");
}

static void a_diff_ranks_by_the_size_of_the_change_at_the_new_rate(void **state)
{
	static const struct task before[] = {
		{ 20, .thread = "same" }, { 25, .thread = "gone" }, { 5, .thread = "up" }, { 0 }
	};
	static const struct task now[] = {
		{ 40, .thread = "same" }, { 30, .thread = "up" }, { 1, .thread = "new" }, { 0 }
	};
	struct op_event slower = cycles;

	(void)state;
	slower.count *= 2;
	expect_rows((struct question){ "thread", &cycles, &slower, now, before, 0 },
		    "-50 gone;20 up;1 new;0 same;");
	expect_rows((struct question){ "thread", &cycles, &slower, now, before, 20 },
		    "-50 gone;20 up;");
}

static void every_key_is_a_tag_and_has_a_word(void **state)
{
	struct op_keys keys = { 0 };

	(void)state;
	for (enum op_by key = 0; key < OP_NR_KEYS; key++) {
		assert_ok(op_keys_add(&keys, op_key_word(key)));
		assert_int_equal(keys.list[key], key);
		assert_in_range(op_tag_of(key), OP_TAG_IMAGE, OP_NR_TAGS - 1);
	}
	assert_fails(op_keys_add(&keys, "PID"), OP_ERR_USAGE, "pid is given twice");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ties_go_by_name_and_number_whatever_the_order_of_samples),
		cmocka_unit_test(no_name_can_pass_for_an_unknown_value),
		cmocka_unit_test(a_pid_belongs_to_one_boot_of_one_domain),
		cmocka_unit_test(only_waiting_ranks_by_time),
		cmocka_unit_test(a_diff_ranks_by_the_size_of_the_change_at_the_new_rate),
		cmocka_unit_test(every_key_is_a_tag_and_has_a_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
