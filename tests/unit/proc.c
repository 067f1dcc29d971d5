// SPDX-License-Identifier: GPL-3.0-or-later
/* The text of /proc: tasks and modules. */
#include "daemon/inspect/procfs/proc.h"

#include <sys/sysmacros.h>

#include "daemon/inspect/procfs/cgroup_tree.h"
#include "daemon/inspect/procfs/module_list.h"
#include "libutil/clock.h"
#include "tests/unit/unit.h"

static void keeps_the_paths_of_executable_mappings_whole(void **state)
{
	static const char *const paths[] = { "/a b/c\nd \xff\r", "", "/x (deleted)" };
	struct op_span rest =
		op_span_of("1000-2000 r--p 00000000 fe:01 7       /data\n"
			   "2000-3000 r-xp 0000a000 103:1f 42     /a b/c\\012d \xff\r\n"
			   "nonsense r-xp\n"
			   "4000-5000 rwxp 00000000 00:00 0 \n"
			   "6000-7000 r-xs 00000000 00:01 9       /x (deleted)");
	struct op_raw_map map;
	char path[PATH_MAX];

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(paths); i++) {
		require(op_proc_next_map(&rest, path, &map));
		assert_string_equal(map.path, paths[i]);
		assert_int_equal(map.start, 0x2000 * (i + 1));
		assert_int_equal(map.end, map.start + 0x1000);
		if (i == 0)
			assert_true(map.offset == 0xa000 && map.inode == 42 &&
				    map.device == makedev(0x103, 0x1f));
	}
	assert_false(op_proc_next_map(&rest, path, &map));
}

static void is_not_misled_by_a_processes_name(void **state)
{
	struct op_proc_stat stat;

	(void)state;
	require(op_proc_parse_stat(
		op_span_of("9 (a) Z 1 (\n) S 2 0 0 0 -1 2129984 0 0 0 0 0 0 0 0 20 0 3 0 77 0"),
		&stat));
	assert_string_equal(stat.comm, "a) Z 1 (\n");
	assert_true(stat.parent == 2 && stat.nr_threads == 3 && stat.start_ticks == 77);
	assert_true(stat.is_kernel_thread && !stat.is_zombie);
	assert_false(op_proc_parse_stat(op_span_of("9 (short) S 2"), &stat));
}

static void does_not_name_a_kernel_worker_after_its_latest_work(void **state)
{
	static const struct {
		const char *shown, *flags, *name;
	} cases[] = {
		{ "kworker/0:1H-kblockd", "2129984", "kworker/0:1H" },
		{ "kworker/u8:0+flush-254:0", "2129984", "kworker/u8:0" },
		{ "kworker/R-netns", "2129984", "kworker/R-netns" },
		{ "irq/9-acpi", "2129984", "irq/9-acpi" },
		{ "kworker/0-fake", "0", "kworker/0-fake" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		struct op_proc_stat stat;
		char text[128];

		snprintf(text, sizeof(text), "9 (%s) S 2 0 0 0 -1 %s 0 0 0 0 0 0 0 0 20 0 1 0 77",
			 cases[i].shown, cases[i].flags);
		require(op_proc_parse_stat(op_span_of(text), &stat));
		assert_string_equal(stat.comm, cases[i].name);
	}
}

static void finds_the_users_and_the_innermost_pid(void **state)
{
	struct op_proc_status status;

	(void)state;
	require(op_proc_parse_status(
		op_span_of("Name:\tx\nTgid:\t900\nUid:\t5\t6\t7\t8\nNStgid:\t900\t30\t1\n"),
		&status));
	assert_true(status.real_user == 5 && status.effective_user == 6 && status.inner_pid == 1);
	assert_false(op_proc_parse_status(op_span_of("Tgid:\t900\n"), &status));
}

static void prefers_the_unified_cgroup_if_it_is_in_use(void **state)
{
	static const char *const cases[][2] = {
		{ "0::/a:b\n", "/a:b" },
		{ "0::/\n", "/" },
		{ "2:cpu:/c\n1:name=systemd:/old\n0::/\n", "/old" },
		{ "1:name=systemd:/old\n0::/new\n", "/new" },
	};
	struct op_span path;

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		require(op_proc_parse_cgroup(op_span_of(cases[i][0]), &path));
		assert_true(op_span_is(path, cases[i][1]));
	}
	assert_false(op_proc_parse_cgroup(op_span_of("2:cpu:/c\n"), &path));
}

static void knows_an_older_cgroup_by_its_folders_inode(void **state)
{
	op_cleanup(op_cgroups_free) struct op_cgroups cgroups = { 0 };
	struct stat status;

	require(chdir(*state) == 0);
	assert_ok(op_make_folders("system.slice/a.service", 0700));
	assert_ok(op_make_folders("system.slice/b.service", 0700));
	require(op_cgroup_tree_walk(&cgroups, *state) &&
		stat("system.slice/b.service", &status) == 0);

	const struct op_cgroup *group = op_cgroups_find(&cgroups, status.st_ino);

	require(group);
	assert_string_equal(group->path, "/system.slice/b.service");
}

static void write_proc(const char *root, const char *name, const char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/proc", root);
	assert_ok(op_make_folders(path, 0700));
	snprintf(path, sizeof(path), "%s/proc/%s", root, name);
	assert_ok(op_file_replace(path, 0600, text, strlen(text)));
}

/* "" for no module, and "?" for no function. */
static const char *function_at(struct op_modules *modules, const char *root, uint64_t address,
			       uint64_t time_ns)
{
	if (op_modules_are_outdated(modules, address, time_ns))
		assert_ok(op_module_list_refresh(modules, root));

	const struct op_module *module = op_modules_find(modules, address, time_ns);

	if (!module)
		return "";

	const struct op_symbol *symbol = op_symtab_find(module->symbols, address - module->start);

	return symbol ? symbol->name : "?";
}

static uint64_t soon(void)
{
	return op_clock_ns(CLOCK_MONOTONIC) + OP_NS_PER_S;
}

static void follows_modules_as_they_come_and_go(void **state)
{
	op_cleanup(op_modules_free) struct op_modules modules = { 0 };

	assert_string_equal(function_at(&modules, *state, 0x1000, soon()), "");
	write_proc(*state, "modules",
		   "xfs 16384 1 - Live 0x1000\nloop 4096 0 a,b, Live 0x3000 (E)\nhid 9 0 - Live "
		   "0x0\n");
	write_proc(*state, "kallsyms",
		   "1000 t xfs_a\t[xfs]\n1100 T xfs_b\t[xfs]\n1200 d table\t[xfs]\n3000 t "
		   "lo\t[loop]\n");
	assert_string_equal(function_at(&modules, *state, 0x10ff, soon()), "xfs_a");
	assert_string_equal(function_at(&modules, *state, 0x1100, soon()), "xfs_b");
	assert_string_equal(function_at(&modules, *state, 0x1200, soon()), "?");
	assert_string_equal(function_at(&modules, *state, 0x3fff, soon()), "lo");
	assert_string_equal(function_at(&modules, *state, 0x4000, soon()), "");

	uint64_t before_the_change = op_clock_ns(CLOCK_MONOTONIC);
	struct op_module *replaced = op_modules_find(&modules, 0x1000, 0);

	require(replaced);
	write_proc(*state, "modules", "tun 4096 0 - Live 0x1000\n");
	write_proc(*state, "kallsyms", "1000 t tun_a\t[tun]\n");
	assert_string_equal(function_at(&modules, *state, 0x1000, soon()), "tun_a");
	assert_string_equal(function_at(&modules, *state, 0x1000, before_the_change), "");
	assert_string_equal(function_at(&modules, *state, 0x3000, before_the_change), "lo");
	assert_string_equal(function_at(&modules, *state, 0x3000, soon()), "");
	/* An inner frame of the stack whose outer frame caused the change. */
	assert_string_equal(op_symtab_find(replaced->symbols, 0)->name, "xfs_a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_the_paths_of_executable_mappings_whole),
		cmocka_unit_test(is_not_misled_by_a_processes_name),
		cmocka_unit_test(does_not_name_a_kernel_worker_after_its_latest_work),
		cmocka_unit_test(finds_the_users_and_the_innermost_pid),
		cmocka_unit_test(prefers_the_unified_cgroup_if_it_is_in_use),
		scratch_test(knows_an_older_cgroup_by_its_folders_inode),
		scratch_test(follows_modules_as_they_come_and_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
