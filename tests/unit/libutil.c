// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/unit.h"

#include <errno.h>

#include "libutil/cursor.h"
#include "libutil/escape.h"
#include "libutil/intern.h"
#include "libutil/map.h"
#include "libutil/suggest.h"

static void errors_gain_context_and_remedy(void **state)
{
	struct op_error *err = op_error_from_errno(EACCES, "cannot open %s", "x");

	(void)state;
	err = op_error_advise(op_error_wrap(err, "--xen"), "run as %s", "root");
	assert_int_equal(err->errnum, EACCES);
	assert_fails(err, OP_ERR_DENIED, "--xen: cannot open x: Permission denied; run as root");
	assert_fails(op_error_wrap(op_error_no_memory(), "a"), OP_ERR_NO_MEMORY,
		     "a: out of memory");
}

static void map_agrees_with_an_array(void **state)
{
	enum {
		KEYS = 300
	};
	char values[2], *model[KEYS] = { 0 };
	struct op_map map = { 0 };
	uint64_t seed = 1;

	(void)state;
	for (int step = 0; step < 50000; step++) {
		uint64_t key = random_below(&seed, KEYS), probe = random_below(&seed, KEYS);

		if (random_below(&seed, 2)) {
			model[key] = &values[step & 1];
			assert_true(op_map_put(&map, key << 40, model[key]));
		} else {
			assert_ptr_equal(op_map_remove(&map, key << 40), model[key]);
			model[key] = NULL;
		}
		assert_ptr_equal(op_map_get(&map, probe << 40), model[probe]);
	}
	op_map_free(&map);
}

static void equal_strings_get_one_number(void **state)
{
	struct op_strings strings = { 0 };
	const char *first = op_strings_intern(&strings, "0");
	char text[16];

	(void)state;
	for (uint32_t i = 0; i < 20000; i++) {
		snprintf(text, sizeof(text), "%u.", i % 10000);
		assert_int_equal(op_strings_add(&strings, text, strlen(text) - 1), i % 10000);
	}
	assert_ptr_equal(op_strings_intern(&strings, "0"), first);
	op_strings_free(&strings);
}

static void cursor_reads_what_buffer_wrote_and_no_more(void **state)
{
	op_autobuffer struct op_buffer buffer = { 0 };

	(void)state;
	op_buffer_put_le(&buffer, 0x11223344, 4);
	op_buffer_put_varint(&buffer, UINT64_MAX);
	op_buffer_put(&buffer, "name", 5);
	for (size_t size = 0; size <= buffer.size; size++) {
		struct op_cursor cursor = op_cursor_of(buffer.data, size);

		assert_int_equal(op_cursor_u32(&cursor), size >= 4 ? 0x11223344 : 0);
		assert_int_equal(op_cursor_varint(&cursor), size >= 14 ? UINT64_MAX : 0);
		assert_string_equal(op_cursor_string(&cursor), size == 19 ? "name" : "");
		assert_int_equal(cursor.failed, size < 19);
	}
}

static void numbers_are_whole_or_refused(void **state)
{
	static const struct {
		const char *text;
		unsigned base;
		bool valid;
		uint64_t value;
	} cases[] = {
		{ "010", 0, true, 8 },
		{ "010", 10, true, 10 },
		{ "0x1F", 0, true, 31 },
		{ "ff", 16, true, 255 },
		{ "0", 0, true, 0 },
		{ "", 10, false, 0 },
		{ "0x", 0, false, 0 },
		{ "-1", 10, false, 0 },
		{ "1 ", 10, false, 0 },
		{ "08", 0, false, 0 },
		{ "g", 16, false, 0 },
		{ "\xe1", 16, false, 0 },
		{ "18446744073709551615", 10, true, UINT64_MAX },
		{ "18446744073709551616", 10, false, 0 },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		uint64_t value = 0;

		assert_int_equal(op_span_number(op_span_of(cases[i].text), cases[i].base, &value),
				 cases[i].valid);
		assert_int_equal(value, cases[i].value);
	}
}

static void lines_lose_their_endings(void **state)
{
	struct op_span rest = op_span_skip_bom(op_span_of("\xef\xbb\xbfone\r\n\ntwo")), line;

	(void)state;
	assert_true(op_next_line(&rest, &line) && op_span_is(line, "one"));
	assert_true(op_next_line(&rest, &line) && op_span_is(line, ""));
	assert_true(op_next_line(&rest, &line) && op_span_is(line, "two"));
	assert_false(op_next_line(&rest, &line));
}

static void words_end_only_at_blanks(void **state)
{
	(void)state;
	for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
		for (size_t at = 1; at < 20; at++) {
			char text[20];
			struct op_span rest = { memset(text, 'x', sizeof(text)), sizeof(text) },
				       word;

			text[at] = (char)byte;
			assert_true(op_next_word(&rest, &word));
			assert_int_equal(word.size, byte && strchr(" \t\n\v\f\r", (int)byte)
							    ? at
							    : sizeof(text));
		}
	}
}

static void escaping_disarms_a_terminal(void **state)
{
	static const char *const cases[][2] = {
		{ "caf\xc3\xa9 \\", "caf\xc3\xa9 \\" }, { "a\033[2J\n", "a\\x1b[2J\\x0a" },
		{ "\xc2\x9b", "\\xc2\\x9b" },	       /* CSI */
		{ "\xe2\x80\xae", "\\xe2\\x80\\xae" }, // NOLINT(misc-misleading-bidirectional)
		{ "\xc0\xaf", "\\xc0\\xaf" },	       /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\xf0\x9f", "\\xf0\\x9f" },	       /* cut short */
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_autobuffer struct op_buffer out = { 0 };

		op_escape(&out, cases[i][0]);
		assert_string_equal(op_buffer_text(&out), cases[i][1]);
	}
}

static void only_close_words_are_suggested(void **state)
{
	static const char *const cases[][2] = {
		{ "symblos", "symbols" },
		{ "SORT", "sort" },
		{ "call", "callgraph" },
		{ "banana", "" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		struct op_suggestion suggestion = { .typed = cases[i][0] };

		op_suggestion_offer(&suggestion, "sort");
		op_suggestion_offer(&suggestion, "symbols");
		op_suggestion_offer(&suggestion, "callgraph");
		assert_string_equal(suggestion.best ? suggestion.best : "", cases[i][1]);
	}
}

static void only_regular_files_are_read_within_a_limit(void **state)
{
	op_autobuffer struct op_buffer contents = { 0 };
	int fd;

	assert_int_equal(chdir(*state), 0);
	assert_ok(op_file_replace("file", 0600, "12345", 5));
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_int_equal(symlink("file", "link"), 0);
	assert_ok(op_file_read(AT_FDCWD, "link", 5, &contents));
	assert_string_equal(contents.data, "12345");
	assert_fails(op_file_read(AT_FDCWD, "file", 4, &contents), OP_ERR_LIMIT,
		     "limit of 4 bytes");
	assert_fails(op_file_read(AT_FDCWD, "fifo", 5, &contents), OP_ERR_UNSUPPORTED,
		     "not a regular file");
	assert_fails(op_file_open(AT_FDCWD, "link", O_NOFOLLOW, NULL, &fd), OP_ERR_UNSUPPORTED,
		     "not a regular file");
}

static void removing_a_tree_follows_no_link(void **state)
{
	assert_int_equal(chdir(*state), 0);
	assert_ok(op_make_folders("tree/deep//er/", 0700));
	assert_ok(op_make_folders("kept/inside", 0700));
	assert_int_equal(symlink("../../kept", "tree/deep/link"), 0);
	assert_ok(op_remove_tree(AT_FDCWD, "tree"));
	assert_int_equal(access("tree", F_OK), -1);
	assert_int_equal(access("kept/inside", F_OK), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(errors_gain_context_and_remedy),
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(equal_strings_get_one_number),
		cmocka_unit_test(cursor_reads_what_buffer_wrote_and_no_more),
		cmocka_unit_test(numbers_are_whole_or_refused),
		cmocka_unit_test(lines_lose_their_endings),
		cmocka_unit_test(words_end_only_at_blanks),
		cmocka_unit_test(escaping_disarms_a_terminal),
		cmocka_unit_test(only_close_words_are_suggested),
		scratch_test(only_regular_files_are_read_within_a_limit),
		scratch_test(removing_a_tree_follows_no_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
