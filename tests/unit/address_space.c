// SPDX-License-Identifier: GPL-3.0-or-later
/* Random maps, forks, execs and exits, against a model that keeps a plain table of pages. */
#include "daemon/machine/tasks.h"
#include "libutil/clock.h"
#include "tests/unit/unit.h"

#define NR_PROCESSES 6
#define NR_PAGES 48
#define PAGE 0x1000

struct page {
	uint64_t inode; /* 0 if nothing is mapped */
	uint64_t offset;
};

struct model {
	bool is_alive;
	struct page pages[NR_PAGES];
};

static void map_at_random(struct model *process, struct op_record *record, uint64_t *seed)
{
	uint64_t first = random_below(seed, NR_PAGES);
	uint64_t count = random_below(seed, OP_MIN(NR_PAGES - first, 16) + 1);
	uint32_t pid = record->task.pid;

	record->type = OP_RECORD_MAP;
	record->map = (struct op_raw_map){
		pid,
		pid,
		first * PAGE,
		(first + count) * PAGE,
		random_below(seed, 100) * PAGE,
		.path = "/file",
		.inode = record->time_ns,
	};
	for (uint64_t i = 0; i < count; i++)
		process->pages[first + i] =
			(struct page){ record->map.inode, record->map.offset + i * PAGE };
}

static struct op_record act_at_random(struct model models[NR_PROCESSES], uint64_t time_ns,
				      uint64_t *seed)
{
	uint32_t at = random_below(seed, NR_PROCESSES), parent = random_below(seed, NR_PROCESSES);
	struct op_record record = { .time_ns = time_ns, .task = { at + 1, at + 1 } };
	struct model *process = &models[at];
	uint64_t choice = random_below(seed, 20);

	if (!process->is_alive && models[parent].is_alive) {
		record.type = OP_RECORD_FORK;
		record.task.parent_pid = record.task.parent_tid = parent + 1;
		*process = models[parent];
	} else if (!process->is_alive || choice == 0) {
		record.type = OP_RECORD_EXEC;
		*process = (struct model){ .is_alive = true };
	} else if (choice < 3) {
		record.type = OP_RECORD_EXIT;
		process->is_alive = false;
	} else {
		map_at_random(process, &record, seed);
	}
	return record;
}

static void compare(const struct op_process *process, const struct model *model)
{
	require(process && !process->ended_ns);
	for (uint64_t address = 0; address < NR_PAGES * PAGE;
	     address += address % PAGE ? 1 : PAGE - 1) {
		const struct page *page = &model->pages[address / PAGE];
		const struct op_mapping *found = op_space_find(process->space, address);

		assert_int_equal(found ? found->region->inode : 0, page->inode);
		if (found)
			assert_int_equal(address - found->region->start + found->region->offset,
					 page->offset + address % PAGE);
	}
}

static void every_address_is_in_the_latest_map_over_it(void **state)
{
	(void)state;
	for (uint64_t round = 1; round <= 20; round++) {
		op_cleanup(op_tasks_free) struct op_tasks tasks = { 0 };
		struct model models[NR_PROCESSES] = { 0 };
		uint64_t seed = round;

		for (uint64_t step = 1; step <= 500; step++) {
			struct op_record record =
				act_at_random(models, step * OP_NS_PER_S / 4, &seed);

			assert_true(op_tasks_apply(&tasks, &record));
			for (uint32_t i = 0; i < NR_PROCESSES; i++)
				if (models[i].is_alive)
					compare(op_tasks_find(&tasks, i + 1), &models[i]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_address_is_in_the_latest_map_over_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
