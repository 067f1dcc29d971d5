// SPDX-License-Identifier: GPL-3.0-or-later
/* What a test against one live daemon cannot set up: guests, two events, and new code over time. */
#include "libutil/clock.h"
#include "pp/profile/collect.h"
#include "pp/top/view.h"
#include "tests/unit/unit.h"

#define FUNCTION_SIZE 0x100
#define LINK_BASE 0x400000
#define STRIPPED_FROM 0x400

struct op_error *__wrap_op_names_build(const struct op_slice *slice, const struct op_naming *naming,
				       const struct op_notifier *notifier, struct op_names **ret);

/* A file with the functions f0 to f3 and then stripped code. Each reading must be expected. */
struct op_error *__wrap_op_names_build(const struct op_slice *slice, const struct op_naming *naming,
				       const struct op_notifier *notifier, struct op_names **ret)
{
	static const char *const functions[] = { "f0", "f1", "f2", "f3" };
	struct op_names *names = calloc(1, sizeof(*names));

	(void)naming;
	(void)notifier;
	function_called();
	require(names);
	op_vec_each(frame, &slice->frames) {
		unsigned number = frame->offset / FUNCTION_SIZE;
		struct op_place place = { .function = names->functions.count,
					  .outer = OP_NONE,
					  .address = LINK_BASE + frame->offset };
		struct op_function function = { 0 };

		if (frame->offset < STRIPPED_FROM) {
			function.name = functions[number];
			function.address = LINK_BASE + number * FUNCTION_SIZE;
			function.size = FUNCTION_SIZE;
		}
		require(op_vec_push(&names->functions, function));
		require(op_vec_push(&names->places, place));
	}
	*ret = names;
	return NULL;
}

static void name_cache_reads_a_file_only_for_new_code(void **state)
{
	static const struct {
		uint64_t offset, build;
		const char *name;
		bool reads;
	} rounds[] = {
		{ 0x110, 1, "f1", true },
		{ 0x200, 1, OP_NOT_NAMED_YET, false },
		{ 0x200, 1, "f2", true },
		{ 0x100, 1, "f1", false },
		{ 0x1ff, 1, "f1", false },
		{ 0x2ff, 1, "f2", false },
		{ 0x0ff, 1, OP_NOT_NAMED_YET, false },
		{ 0x300, 1, OP_NOT_NAMED_YET, false },
		{ STRIPPED_FROM, 1, OP_NO_SYMBOLS, true },
		{ STRIPPED_FROM, 1, OP_NO_SYMBOLS, false },
		{ 0x110, 2, "f1", true }, /* rebuilt */
		{ STRIPPED_FROM, 3, OP_NO_SYMBOLS, true },
		{ STRIPPED_FROM + 1, 3, OP_NO_SYMBOLS, false },
	};
	op_cleanup(op_name_cache_free) struct op_name_cache cache = { 0 };

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(rounds); i++) {
		op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
		struct op_image image = { .domain = OP_NONE, .identity.mtime_ns = rounds[i].build };
		const char *name;

		require(slice);
		op_slice_frame(slice, op_slice_image(slice, &image), rounds[i].offset);
		if (rounds[i].reads)
			expect_function_call(__wrap_op_names_build);
		assert_ok(op_name_cache_refresh(&cache, slice, &(struct op_naming){ 0 },
						&slice->strings, &name));
		assert_string_equal(name ? name : OP_NO_SYMBOLS, rounds[i].name);
	}
}

static void name_cache_shares_nothing_between_machines(void **state)
{
	static const struct op_domain domains[] = {
		{ .id = 0, .local = true },
		{ .id = 1, .boot = 1 },
		{ .id = 2, .boot = 1 },
		{ .id = 2, .boot = 2 },
	};
	op_cleanup(op_name_cache_free) struct op_name_cache cache = { 0 };

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(domains); i++) {
		op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
		struct op_image image = { .path = "/bin/app", .identity.build_id.size = 20 };
		const char *name;

		require(slice);
		image.domain = op_slice_domain(slice, &domains[i]);
		op_slice_frame(slice, op_slice_image(slice, &image), 0);
		expect_function_call(__wrap_op_names_build);
		assert_ok(op_name_cache_refresh(&cache, slice, &(struct op_naming){ 0 },
						&slice->strings, &name));
	}
}

static void count(struct op_slice *slice, struct op_sample_key key, enum op_image_kind kind,
		  uint64_t samples)
{
	uint32_t image =
		op_slice_image(slice, &(struct op_image){ .kind = kind, .domain = key.domain });

	key.mode = kind == OP_IMAGE_XEN ? OP_MODE_XEN : OP_MODE_KERNEL;
	key.stack = op_slice_stack(slice, OP_NONE, op_slice_frame(slice, image, 0));
	require(op_slice_count(slice, &key, samples, samples * OP_NS_PER_MS));
}

static void collect(const struct op_slice *slice, struct op_profile **ret)
{
	const struct op_spec everything = { 0 };
	const struct op_loading loading = { .depth = OP_WITH_STACKS,
					    .labels = OP_LABELS_NAME,
					    .keys = OP_BY(DOMAIN) | OP_BY(PROCESS) | OP_BY(IMAGE) };
	op_cleanup(op_collector_freep) struct op_collector *collector = NULL;

	assert_ok(op_collector_new(&everything, &loading, &collector));
	assert_ok(op_collector_add(collector, slice));
	assert_ok(op_collector_finish(collector, ret));
}

/* One second: dom0 has @in_dom0 timer samples and 7 faults, and web01 has 400 timer samples. */
static void show(struct op_view *view, uint64_t in_dom0)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	require(slice);
	slice->sampled_ns = OP_NS_PER_S;
	key.event =
		op_slice_event(slice, &(struct op_event){ "TIMER", .unit = OP_UNIT_NANOSECONDS });
	key.domain = op_slice_domain(slice, &(struct op_domain){ .id = 1, .name = "web01" });
	count(slice, key, OP_IMAGE_KERNEL, 300);
	count(slice, key, OP_IMAGE_XEN, 100);
	key.domain = op_slice_domain(slice, &(struct op_domain){ .name = "dom0", .local = true });
	count(slice, key, OP_IMAGE_KERNEL, in_dom0);
	key.event = op_slice_event(slice, &(struct op_event){ .name = "FAULTS" });
	count(slice, key, OP_IMAGE_KERNEL, 7);

	op_snapshot_free(&view->snapshot);
	collect(slice, &view->snapshot.profile);
	view->snapshot.functions = calloc(slice->frames.count, sizeof(char *));
	assert_ok(op_view_update(view));
}

static void press(struct op_view *view, const char *keys)
{
	for (; *keys; keys++)
		assert_ok(op_view_press(view, *keys == '\n' ? OP_KEY_ENTER : (uint32_t)*keys));
}

static const char *cursor_row(const struct op_view *view)
{
	return view->board.rows.items[view->cursor].text;
}

static void cursor_follows_its_domain_and_opens_only_that(void **state)
{
	op_cleanup(op_view_free) struct op_view view = { 0 };

	(void)state;
	show(&view, 100);
	press(&view, "j");
	assert_string_equal(cursor_row(&view),
			    "      400   80.00   0.40    25.0    75.0     0.0  web01");
	show(&view, 600);
	assert_int_equal(view.cursor, 2);
	press(&view, "\n");
	assert_string_equal(cursor_row(&view), "      400   40.00   0.40  (all)");
	assert_contains(view.board.heading, "  process");
	press(&view, "bjjjj");
	assert_string_equal(cursor_row(&view), "      100   10.00   0.10  web01-xen");
	press(&view, "hh");
	assert_contains(cursor_row(&view), "web01");
}

static void events_have_their_own_percentages(void **state)
{
	op_cleanup(op_view_free) struct op_view view = { 0 };

	(void)state;
	show(&view, 100);
	press(&view, "e");
	show(&view, 200);
	assert_string_equal(cursor_row(&view), "        7  100.00       -   100.0     0.0  (all)");
	press(&view, "e");
	assert_contains(cursor_row(&view), " 600  100.00 ");
}

static void traced_exits_fill_xens_share_and_waits_add_a_column(void **state)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	op_cleanup(op_view_free) struct op_view view = { 0 };
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;
	struct op_event event = { "TIMER", .unit = OP_UNIT_NANOSECONDS };

	(void)state;
	require(slice);
	slice->sampled_ns = OP_NS_PER_S;
	slice->setup.unfiltered = true;
	key.domain = op_slice_domain(
		slice, &(struct op_domain){ .id = 1, .name = "web01", .type = OP_DOMAIN_HVM });
	slice->domains.items[key.domain].cpu_ns = 400 * OP_NS_PER_MS;
	key.event = op_slice_event(slice, &event);
	count(slice, key, OP_IMAGE_KERNEL, 400);
	event = (struct op_event){ "XEN_EXITS", .unit = event.unit,
				   .measure = OP_MEASURE_OCCURRENCES };
	key.event = op_slice_event(slice, &event);
	count(slice, key, OP_IMAGE_KERNEL, 40);
	event = (struct op_event){ "XEN_WAIT", .unit = event.unit,
				   .measure = OP_MEASURE_WAITING_TIME };
	key.event = op_slice_event(slice, &event);
	count(slice, key, OP_IMAGE_UNPLACED, 500);
	collect(slice, &view.snapshot.profile);
	view.snapshot.functions = calloc(slice->frames.count, sizeof(char *));
	assert_ok(op_view_update(&view));
	press(&view, "Bj");
	assert_contains(view.board.heading, "user% waiting  domain");
	assert_string_equal(cursor_row(&view),
			    "      400  100.00   0.40    10.0    90.0     0.0    0.50  web01");
}

static void filter_may_be_long_and_match_nothing(void **state)
{
	op_cleanup(op_view_free) struct op_view view = { 0 };

	(void)state;
	show(&view, 100);
	press(&view, "/");
	for (int i = 0; i < 2 * OP_VIEW_FILTER_SIZE; i++)
		press(&view, "q");
	press(&view, "\nj");
	assert_false(view.ended);
	assert_int_equal(view.board.rows.count, 1);
	press(&view, "h/WEB\n\n");
	assert_contains(cursor_row(&view), " 400 ");
}

static void a_guests_function_says_whose_it_is_among_those_of_all_domains(void **state)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	op_cleanup(op_view_free) struct op_view view = { 0 };
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	(void)state;
	require(slice);
	key.event = op_slice_event(slice, &(struct op_event){ .name = "FAULTS" });
	key.domain = op_slice_domain(slice, &(struct op_domain){ .id = 1, .name = "web01" });
	count(slice, key, OP_IMAGE_VDSO, 3);
	collect(slice, &view.snapshot.profile);
	view.snapshot.functions = calloc(1, sizeof(char *));
	assert_ok(op_view_update(&view));

	press(&view, "B\n\n");
	assert_string_equal(view.board.rows.items[1].origin, "web01:[vdso]");
	press(&view, "hhj\n\n");
	assert_string_equal(view.board.rows.items[1].origin, "[vdso]");
}

static void a_function_opens_on_its_callers_and_those_on_theirs(void **state)
{
	static const char *const names[] = { "main", "parse", "print", "copy" };
	static const struct {
		uint32_t frames[3];
		uint64_t count;
	} stacks[] = { { { 0, 1, 3 }, 30 }, { { 0, 2, 3 }, 10 }, { { 0, 2, 1 }, 7 } };
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	op_cleanup(op_view_free) struct op_view view = { 0 };
	op_autobuffer struct op_buffer trail = { 0 };
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	(void)state;
	require(slice);
	slice->setup.callgraph = 8;
	key.event = op_slice_event(slice, &(struct op_event){ .name = "FAULTS" });
	key.domain = op_slice_domain(slice, &(struct op_domain){ .local = true });
	key.application = op_slice_image(slice, &(struct op_image){ .path = "/bin/app" });
	for (size_t i = 0; i < OP_ARRAY_SIZE(stacks); i++) {
		key.stack = OP_NONE;
		for (size_t j = 0; j < OP_ARRAY_SIZE(stacks[i].frames); j++)
			key.stack = op_slice_stack(
				slice, key.stack,
				op_slice_frame(slice, key.application, stacks[i].frames[j]));
		require(op_slice_count(slice, &key, stacks[i].count, stacks[i].count));
	}
	collect(slice, &view.snapshot.profile);
	view.snapshot.functions = calloc(OP_ARRAY_SIZE(names), sizeof(char *));
	for (size_t i = 0; i < OP_ARRAY_SIZE(names); i++)
		view.snapshot.functions[i] =
			names[view.snapshot.profile->data->frames.items[i].offset];
	assert_ok(op_view_update(&view));
	press(&view, "j\nj\njj");
	assert_string_equal(cursor_row(&view), "       10   21.28  app                      print");
	press(&view, "\nj");
	assert_string_equal(cursor_row(&view), "       10   21.28  app                      main");
	op_view_breadcrumbs(&trail, &view);
	assert_string_equal(op_buffer_text(&trail), "app > copy > print > callers");
	press(&view, "\nj");
	assert_contains(cursor_row(&view), "(no caller)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(name_cache_reads_a_file_only_for_new_code),
		cmocka_unit_test(cursor_follows_its_domain_and_opens_only_that),
		cmocka_unit_test(name_cache_shares_nothing_between_machines),
		cmocka_unit_test(a_guests_function_says_whose_it_is_among_those_of_all_domains),
		cmocka_unit_test(events_have_their_own_percentages),
		cmocka_unit_test(traced_exits_fill_xens_share_and_waits_add_a_column),
		cmocka_unit_test(a_function_opens_on_its_callers_and_those_on_theirs),
		cmocka_unit_test(filter_may_be_long_and_match_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
