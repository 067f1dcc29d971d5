// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/collect.h"
#include "tests/unit/unit.h"

static void count(struct op_slice *slice, const struct op_event *event, enum op_image_kind kind,
		  uint8_t flags, uint64_t samples)
{
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	key.domain = op_slice_domain(slice, &(struct op_domain){ .id = 2 });

	uint32_t image =
		op_slice_image(slice, &(struct op_image){ .kind = kind, .domain = key.domain });
	uint32_t caller = op_slice_stack(slice, OP_NONE, op_slice_frame(slice, image, 1));

	key.stack = op_slice_stack(slice, caller, op_slice_frame(slice, image, 2));
	key.event = op_slice_event(slice, event);
	key.mode = kind == OP_IMAGE_XEN ? OP_MODE_XEN : OP_MODE_KERNEL;
	key.flags = flags;
	require(op_slice_count(slice, &key, samples, 0));
}

/* A guest with 10 samples in Xen, and @stale ones of which the guide puts a quarter in modules. */
static void add_slice(struct op_collector *collector, uint64_t start_ns, uint64_t stale)
{
	static const struct op_event guide = { .name = "TIMER", .guide = true };
	static const struct op_event cycles = { .name = "CYCLES", .unit = OP_UNIT_CYCLES };
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();

	require(slice);
	slice->start_ns = start_ns;
	slice->end_ns = start_ns + 1;
	count(slice, &guide, OP_IMAGE_KERNEL, 0, 3);
	count(slice, &guide, OP_IMAGE_GUEST_MODULES, 0, 1);
	count(slice, &cycles, OP_IMAGE_KERNEL, OP_SAMPLE_STALE, stale);
	count(slice, &cycles, OP_IMAGE_XEN, 0, 10);
	assert_ok(op_collector_add(collector, slice));
}

/* Of two slices, the later one first. */
static struct op_profile *collect(const char *word, enum op_depth depth)
{
	const struct op_loading loading = { .depth = depth };
	op_cleanup(op_specs_free) struct op_specs specs = { 0 };
	op_cleanup(op_collector_freep) struct op_collector *collector = NULL;
	struct op_profile *profile = NULL;

	assert_ok(op_specs_parse(&specs, &word, 1, 0));
	assert_ok(op_collector_new(&specs.current, &loading, &collector));
	add_slice(collector, 20, 80);
	add_slice(collector, 10, 20);
	assert_ok(op_collector_finish(collector, &profile));
	return profile;
}

static void the_timeline_has_just_the_selected_samples(void **state)
{
	static const struct {
		const char *word;
		uint64_t first, second;
	} cases[] = {
		{ "domain:2", 30, 90 },
		{ "pxen2-syms", 10, 10 },
		{ "pmodules2-syms", 5, 20 },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_cleanup(op_profile_freep) struct op_profile *profile =
			collect(cases[i].word, OP_WITH_LEAVES);
		const struct op_moment expected[] = { { 10, 11, 0, 0, cases[i].first },
						      { 20, 21, 0, 0, cases[i].second } };

		assert_int_equal(profile->data->events.count, 1);
		assert_string_equal(profile->data->events.items[0].name, "CYCLES");
		assert_int_equal(profile->timeline.count, OP_ARRAY_SIZE(expected));
		assert_memory_equal(profile->timeline.items, expected, sizeof(expected));
	}
}

static void a_flat_profile_holds_no_callers(void **state)
{
	op_cleanup(op_profile_freep) struct op_profile *flat = collect("domain:2", OP_WITH_LEAVES);
	op_cleanup(op_profile_freep) struct op_profile *deep = collect("domain:2", OP_WITH_STACKS);

	(void)state;
	assert_int_equal(flat->data->frames.count, 3);
	assert_int_equal(deep->data->frames.count, 6);
}

/* One address, sampled in two processes that have two threads each, all with labels. */
static size_t samples_left_of_four(uint32_t separate, const struct op_loading *loading)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	op_cleanup(op_collector_freep) struct op_collector *collector = NULL;
	op_cleanup(op_profile_freep) struct op_profile *profile = NULL;
	const struct op_spec everything = { 0 };

	require(slice);
	slice->setup.separate = separate;
	slice->setup.has_threads = true;
	count(slice, &(struct op_event){ .name = "CYCLES" }, OP_IMAGE_KERNEL, 0, 0);
	for (uint32_t i = 0; i < 4; i++) {
		struct op_sample_key key = slice->samples.items[0].key;
		const char *name = i % 2 ? "odd" : "even";

		key.tgid = 10 + i / 2;
		key.thread = op_slice_string(slice, name);
		key.labels = op_slice_label(slice, OP_NONE, "reason", name);
		require(op_slice_count(slice, &key, 1, 1));
	}
	assert_ok(op_collector_new(&everything, loading, &collector));
	assert_ok(op_collector_add(collector, slice));
	assert_ok(op_collector_finish(collector, &profile));
	return profile->data->samples.count;
}

static void what_no_report_shows_is_merged_away(void **state)
{
	(void)state;
	assert_int_equal(samples_left_of_four(0, &(struct op_loading){ 0 }), 1);
	assert_int_equal(samples_left_of_four(OP_SEPARATE_THREAD, &(struct op_loading){ 0 }), 2);
	assert_int_equal(samples_left_of_four(0, &(struct op_loading){ .keys = OP_BY(THREAD) }), 2);
	assert_int_equal(
		samples_left_of_four(0, &(struct op_loading){ .keys = OP_BY(PID) | OP_BY(REASON) }),
		4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_timeline_has_just_the_selected_samples),
		cmocka_unit_test(a_flat_profile_holds_no_callers),
		cmocka_unit_test(what_no_report_shows_is_merged_away),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
