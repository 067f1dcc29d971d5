// SPDX-License-Identifier: GPL-3.0-or-later
/* The files of /proc that tell of tasks and modules: maps, stat, status, cgroup, cmdline. */
#include "daemon/inspect/procfs/proc.h"
#include "daemon/inspect/procfs/originals.h"

#include "daemon/inspect/procfs/module_list.h"
#include "daemon/inspect/procfs/serves.h"
#include "daemon/source/perf/account.h"
#include "daemon/source/waits/peek.h"
#include "tests/fuzz/harness/fuzz.h"

static void map_all(struct op_span text)
{
	struct op_space *space = NULL;
	char path[PATH_MAX];

	for (struct op_raw_map map; op_proc_next_map(&text, path, &map);) {
		op_cleanup(op_region_releasep) struct op_region *region = op_region_new(&map, 0);

		FUZZ_CHECK(region && op_space_map(&space, region));
		FUZZ_CHECK(op_space_find(space, map.start)->region == region);
		FUZZ_CHECK(op_space_find(space, map.end - 1)->region == region);
	}
	for (size_t i = 1; space && i < space->mappings.count; i++)
		FUZZ_CHECK(space->mappings.items[i - 1].end <= space->mappings.items[i].start);
	op_space_release(space);
}

static void find_originals(struct op_span text)
{
	struct op_tasks tasks = { 0 };
	struct op_process *process = op_tasks_add(&tasks, 1);

	FUZZ_CHECK(process && op_originals_guess(process, text, 0) &&
		   op_originals_check(process, text, 0));
	op_space_each(mapping, process->covered, 0, UINT64_MAX)
		FUZZ_CHECK(mapping->start < mapping->end && mapping->region->kind == OP_IMAGE_FILE);
	op_tasks_free(&tasks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_span text = { (const char *)data, size }, part;
	struct op_proc_status status;
	struct op_proc_stat stat;
	struct op_account_reading reading = { 0 };
	uint64_t start, length;

	map_all(text);
	find_originals(text);
	if (op_proc_parse_stat(text, &stat))
		FUZZ_CHECK(memchr(stat.comm, '\0', sizeof(stat.comm)));
	if (op_proc_parse_status(text, &status))
		FUZZ_CHECK(status.inner_pid);
	if (op_proc_parse_cgroup(text, &part))
		FUZZ_CHECK(part.size < size);
	if (op_module_list_parse_line(text, &part, &start, &length))
		FUZZ_CHECK(start + length >= start);
	FUZZ_CHECK(op_account_parse_cpus(text, &reading));
	op_vec_free(&reading.cpus);
	op_peek_parse_place(text, &start, &length);
	op_peek_parse_is_blocked(text);
	op_serves_by_thread_name(text);
	op_serves_by_command_line(text);
	op_serves_by_maps(text);
	return 0;
}
