// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/progress.h"
#include "tests/unit/unit.h"

#define ERASE "\r\033[K"

static void write_message(void *stream, enum op_level level, const char *message)
{
	(void)level;
	fprintf(stream, "<%s>", message);
}

/* Works long enough for a line, and warns twice. Checks what @reader sees of @writer. */
static void check_work(int reader, int writer, uint64_t due_ns, const char *expected)
{
	op_autofclose FILE *stream = fdopen(writer, "w");
	const struct op_notifier next = { write_message, stream };
	struct op_progress progress;
	char seen[256] = "";

	require(stream);
	op_progress_init(&progress, stream, &next);
	progress.due_ns = due_ns;
	op_progress_set(&progress, "step %d", 1);
	op_notify(&progress.notifier, OP_WARNING, "mind");
	op_notify(&progress.notifier, OP_WARNING, "mind");
	op_progress_deinit(&progress);
	fputs("$", stream);
	fflush(stream);

	for (size_t size = 0; !strchr(seen, '$'); size++)
		require(size + 1 < sizeof(seen) && read(reader, &seen[size], 1) == 1);
	assert_string_equal(seen, expected);
}

static void check_terminal(uint64_t due_ns, const char *expected)
{
	op_autoclose int master = posix_openpt(O_RDWR | O_NOCTTY);

	require(master >= 0 && !grantpt(master) && !unlockpt(master));

	const char *name = ptsname(master);

	require(name);
	check_work(master, open(name, O_WRONLY | O_NOCTTY), due_ns, expected);
}

static void long_work_shows_on_a_terminal_and_makes_way_for_messages(void **state)
{
	(void)state;
	check_terminal(0, ERASE "step 1..." ERASE "<mind>" ERASE "step 1..." ERASE "$");
}

static void short_work_shows_nothing(void **state)
{
	(void)state;
	check_terminal(UINT64_MAX, "<mind>$");
}

static void a_pipe_gets_only_the_messages(void **state)
{
	int ends[2];

	(void)state;
	require(!pipe(ends));
	check_work(ends[0], ends[1], 0, "<mind>$");
	close(ends[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_work_shows_on_a_terminal_and_makes_way_for_messages),
		cmocka_unit_test(short_work_shows_nothing),
		cmocka_unit_test(a_pipe_gets_only_the_messages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
