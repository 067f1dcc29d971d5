// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/unit.h"

#include "libop/settings/daemonrc.h"
#include "libop/settings/value.h"

#define SETTINGS(name)                                                \
	op_cleanup(op_settings_free) struct op_settings name = { 0 }; \
	op_settings_init(&(name))

/* What opcontrol would write back after reading @text. */
static void rewrite(const char *text, struct op_buffer *out)
{
	SETTINGS(settings);

	assert_ok(op_daemonrc_parse(op_span_of(text), "rc", NULL, COLLECT_INTO(out), &settings));
	op_daemonrc_format(&settings, out);
}

static void daemonrc_is_read_as_people_write_it(void **state)
{
	static const char clean[] = "SESSION_DIR=/a\nCHOSEN_EVENTS_0=TIMER:100000:0:1:1\n"
				    "NR_CHOSEN=1\nSEPARATE_CPU=1\nPASSIVE_DOMAINS=1,web\n";
	static const char *const variants[] = {
		"\xef\xbb\xbfSESSION_DIR=/"
		"a\r\nCHOSEN_EVENTS_0=TIMER:100000:0:1:1\r\nNR_CHOSEN=1\r\n"
		"SEPARATE_CPU=1\r\nPASSIVE_DOMAINS=1,web",
		"# mine\n\n  SESSION_DIR = \"/a\"  # here\n\tchosen_events_0\t=\t'timer:100000'\n"
		"export SEPARATE_CPU=yes # why not\nPASSIVE_DOMAINS=1, "
		"web\nVMLINUX=\nNOTE_SIZE=0\n",
		"SESSION_DIR=/"
		"a\rCHOSEN_EVENTS_0=TIMER:100000\rSEPARATE_CPU=1\rPASSIVE_DOMAINS=1,web\r",
		"NR_CHOSEN=1\nCHOSEN_EVENTS[1]=X:1\nCHOSEN_EVENTS[0]=TIMER:100000\nSESSION_DIR=/b\n"
		"SESSION_DIR=/a\nSEPARATE_CPU=1\nXENIMAGE=none\nPASSIVE_DOMAINS=\"1 , web\"\n",
	};
	op_autobuffer struct op_buffer expected = { 0 };

	(void)state;
	rewrite(clean, &expected);
	assert_contains(expected.data, "CHOSEN_EVENTS_0=TIMER:100000:0:1:1\nNR_CHOSEN=1\n");
	for (size_t i = 0; i < OP_ARRAY_SIZE(variants); i++) {
		op_autobuffer struct op_buffer text = { 0 };

		rewrite(variants[i], &text);
		assert_string_equal(text.data, expected.data);
	}
}

static void every_setting_is_stored(void **state)
{
	static const char all[] =
		"SESSION_DIR=/s\nCHOSEN_EVENTS_0=A:1::0:1\nCHOSEN_EVENTS_1=B:2:x:1:0\nNR_CHOSEN=2\n"
		"SEPARATE_LIB=1\nSEPARATE_KERNEL=1\nSEPARATE_THREAD=1\nSEPARATE_CPU=1\nVMLINUX="
		"none\n"
		"IMAGE_FILTER=/no/a,/no/"
		"b\nBUF_SIZE=9\nBUF_WATERSHED=8\nCPU_BUF_SIZE=7\nCALLGRAPH=6\n"
		"KERNEL_RANGE=a0,b0\nXENIMAGE=/x\nXEN_RANGE=c0,d0\nSOURCE=xen-timer\nUNWIND=dwarf\n"
		"UNSAFE_COUNTS=1\nPASSIVE_DOMAINS=all\nPASSIVE_IMAGES=web=/k\nSESSION_GROUP=adm\n"
		"MAX_SIZE=none\nMAX_AGE=36h\n";
	op_autobuffer struct op_buffer text = { 0 };

	(void)state;
	rewrite(all, &text);
	assert_string_equal(text.data, all);
}

static void any_path_comes_back(void **state)
{
	static const char *const paths[] = {
		"/a b/c ", "/it's",	   "/\"q\"",	"/line\nbreak\r", "/$(id)`id`",
		"/a #b",   "/back\\x41\\", "/\xff\x01", "/a=b",
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(paths); i++) {
		op_autobuffer struct op_buffer text = { 0 };
		SETTINGS(before);
		SETTINGS(after);

		assert_ok(op_settings_set(&before, "vmlinux", paths[i]));
		assert_ok(op_settings_set(&before, "passive-images", "/a\\,b, 2 = /c\\\\,/d=e"));
		op_daemonrc_format(&before, &text);
		assert_ok(op_daemonrc_parse(op_buffer_span(&text), "rc", NULL, NULL, &after));
		assert_string_equal(after.vmlinux, paths[i]);
		require(after.passive_images.count == 3);
		assert_string_equal(after.passive_images.items[0], "/a,b");
		assert_string_equal(after.passive_images.items[1], "2=/c\\");
		assert_string_equal(op_passive_image_file(after.passive_images.items[2]), "/d=e");
	}
}

static void bad_lines_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "\nCALLGRAPH=deep", "rc:2: --callgraph: \"deep\" is not a number" },
		{ "rm -rf /", "rc:1: expected KEY=value" },
		{ "VMLINUX=\"/a", "closing quote is missing" },
		{ "VMLINUX='/a' b", "text follows" },
		{ "SESSION_DIR=$HOME/x", "not an absolute path" },
		{ "SOURCE=pref", "did you mean perf?" },
		{ "CHOSEN_EVENTS_0=TIMER:0", "rc:1: bad event" },
		{ "SEPARATE_CPU=2", "neither 0 nor 1" },
	};
	op_autobuffer struct op_buffer text = { 0 };

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		SETTINGS(settings);

		assert_fails(
			op_daemonrc_parse(op_span_of(cases[i][0]), "rc", NULL, NULL, &settings),
			OP_ERR_USAGE, cases[i][1]);
	}
	rewrite("CALLGRAF=3", &text);
	assert_contains(text.data,
			"rc:1: unknown setting CALLGRAF is ignored; did you mean CALLGRAPH?");
}

static void sizes_and_durations(void **state)
{
	static const struct {
		struct op_error *(*parse)(const char *, uint64_t *);
		const char *text;
		uint64_t value; /* 0 if it is refused */
	} cases[] = {
		{ op_value_size, "100000", 100000 },
		{ op_value_size, "64k", 65536 },
		{ op_value_size, "1.5 GB", 3U << 29 },
		{ op_value_size, "2MiB", 2 << 20 },
		{ op_value_size, "1,5G", 0 },
		{ op_value_size, "G", 0 },
		{ op_value_size, "99999999T", 0 },
		{ op_value_size, "1.2.3", 0 },
		{ op_value_duration, "90", 90 },
		{ op_value_duration, "0.5h", 1800 },
		{ op_value_duration, "7 days", 604800 },
		{ op_value_duration, "1h30m", 5400 },
		{ op_value_duration, " 1 day 2s ", 86402 },
		{ op_value_duration, "1h30", 0 },
		{ op_value_duration, "1 30m", 0 },
		{ op_value_duration, "-1d", 0 },
		{ op_value_duration, "9999w", 0 },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		uint64_t value = 0;

		assert_int_equal(op_failed(cases[i].parse(cases[i].text, &value)), !cases[i].value);
		assert_int_equal(value, cases[i].value);
	}
}

static void none_clears_each_setting(void **state)
{
	static const char *const options[][2] = {
		{ "session-dir", "/s" },      { "session-group", "g" },	  { "max-age", "1d" },
		{ "source", "perf" },	      { "event", "default" },	  { "unsafe-counts", NULL },
		{ "separate", "all" },	      { "callgraph", "4" },	  { "unwind", "dwarf" },
		{ "guest-detail", "kernel" }, { "image", "/a" },	  { "buffer-size", "1" },
		{ "buffer-watershed", "1" },  { "cpu-buffer-size", "1" }, { "vmlinux", "/v" },
		{ "no-vmlinux", NULL },	      { "kernel-range", "1,2" },  { "xen", "/x" },
		{ "domains", "1" },	      { "domain-images", "/k" },  { "xen-trace", NULL },
	};
	op_autobuffer struct op_buffer defaults = { 0 };

	(void)state;
	rewrite("", &defaults);
	for (size_t i = 0; i < OP_ARRAY_SIZE(options); i++) {
		op_autobuffer struct op_buffer set = { 0 }, cleared = { 0 };
		SETTINGS(settings);

		assert_ok(op_settings_set(&settings, options[i][0], options[i][1]));
		op_daemonrc_format(&settings, &set);
		assert_string_not_equal(set.data, defaults.data);
		assert_ok(op_settings_set(&settings, options[i][0], "none"));
		op_daemonrc_format(&settings, &cleared);
		assert_string_equal(cleared.data, defaults.data);
	}
}

static void contradictions_are_refused(void **state)
{
	static const char *const cases[][5] = {
		{ "domains", "1,2", "passive-images", "/a", "lists 2 and --passive-images 1" },
		{ "domains", "ALL", "passive-images", "/a", "write DOMAIN=FILE" },
		{ "domains", "1,2", "active-domain", "2", "both active and passive" },
		{ "event", "TIMER:10000", "event", "timer:10000:0", "given twice" },
		{ "event", "INST_RETIRED:6000", "callgraph", "8", "below the minimum 45000" },
		{ "buffer-size", "10", "buffer-watershed", "10", "lower --buffer-watershed" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		SETTINGS(settings);

		assert_ok(op_settings_set(&settings, cases[i][0], cases[i][1]));
		assert_ok(op_settings_check(&settings));
		assert_ok(op_settings_set(&settings, cases[i][2], cases[i][3]));
		assert_fails(op_settings_check(&settings), OP_ERR_USAGE, cases[i][4]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(daemonrc_is_read_as_people_write_it),
		cmocka_unit_test(every_setting_is_stored),
		cmocka_unit_test(any_path_comes_back),
		cmocka_unit_test(bad_lines_are_named),
		cmocka_unit_test(sizes_and_durations),
		cmocka_unit_test(none_clears_each_setting),
		cmocka_unit_test(contradictions_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
