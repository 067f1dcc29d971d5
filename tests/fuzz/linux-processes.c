// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Changes to a made-up guest's processes, files and cgroups, with samples in between. The first
 * byte chooses the kind of tree. Each change is three 16-bit numbers: one of the guest's words that
 * are not 0, another whose value it gets, and what is added to that.
 */
#include "daemon/inspect/linux_guest/tasks/paths.h"
#include "daemon/inspect/linux_guest/tasks/processes.h"
#include "tests/fuzz/harness/fuzz.h"
#include "tests/unit/fake_process.h"

#define LIBRARY UINT64_C(0x7f1200000000)
#define MAX_CHANGES 64

struct word {
	uint64_t *at, original;
};

struct guest {
	struct fake_linux *fake;
	struct fake_process tasks[3];
	OP_VEC(struct word) words;
	struct op_field_place maple_root;

	/* Of one input. */
	struct op_runner_finder finder;
	struct op_guest_processes processes;
	struct op_tasks known;
};

static void populate(struct guest *guest)
{
	struct fake_linux *fake = guest->fake = fake_linux_new(OP_DOMAIN_HVM);
	struct fake_process *tasks = guest->tasks;
	size_t first = fake->used / 8;

	tasks[0] = fake_start_process(fake, 40, "/usr//sbin/nginx");
	tasks[1] = fake_start_thread(fake, tasks, 41, "worker");
	tasks[2] = fake_kernel_thread(fake, 9, "kswapd0");
	fake_mmap(fake, tasks, LIBRARY, fake_open_file(fake, "/lib/libc.so.6"), 0x3000);
	fake_mmap(fake, tasks, LIBRARY + 2 * (uint64_t)FAKE_VMA_SIZE, 0, 0);
	fake_set(fake, tasks->task, OP_TASK_CGROUPS, fake_cgroups(fake, "/", "/docker/0a"));
	fake_switch_to(fake, 0, &tasks[1]);
	for (uint64_t *at = (uint64_t *)fake->ram + first; (uint8_t *)at < fake->ram + fake->used;
	     at++)
		FUZZ_CHECK(!*at || op_vec_push(&guest->words, (struct word){ at, *at }));
	guest->maple_root = fake->layout.fields[OP_MM_MAPLE_ROOT];
}

/* Making a guest takes far longer than an input does, so one serves for all. */
static struct guest *fresh_guest(void)
{
	static struct guest guest;

	if (!guest.fake)
		populate(&guest);
	op_vec_each(word, &guest.words)
		*word->at = word->original;
	guest.fake->layout.fields[OP_MM_MAPLE_ROOT] = guest.maple_root;
	guest.finder = (struct op_runner_finder){ 0 };
	guest.processes = (struct op_guest_processes){ &guest.fake->view,
						       op_guest_files_new(&guest.fake->view), 0 };
	FUZZ_CHECK(guest.processes.files);
	return &guest;
}

static void sample(struct guest *guest, const struct fake_process *task, uint64_t ip,
		   uint64_t time_ns)
{
	const struct op_vcpu_registers registers = fake_registers(task, ip);
	const struct op_linux_view *view = &guest->fake->view;
	const struct op_mapping *mapping = NULL;
	struct op_guest_runner runner;
	struct op_process *process = NULL;

	FUZZ_CHECK(
		op_runner_finder_prepare(&guest->finder, view, &(struct op_vcpu_reading){ 0 }, 1));
	if (op_runner_find(&guest->finder, view, 0, &registers, &runner) && runner.task.pid)
		FUZZ_CHECK(op_guest_processes_find(&guest->processes, &guest->known, &runner,
						   &process));
	if (!process)
		return;
	FUZZ_CHECK(strlen(process->cgroup->path) < sizeof(struct op_guest_path));
	FUZZ_CHECK(op_guest_processes_mapping(&guest->processes, process, ip, time_ns, &mapping));
	FUZZ_CHECK(!mapping || (mapping->start <= ip && ip < mapping->end &&
				strlen(mapping->region->path) < sizeof(struct op_guest_path)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t places[] = { FAKE_CODE_START, LIBRARY, LIBRARY + 2 * (uint64_t)FAKE_VMA_SIZE,
				    UINT64_C(0xffffffff81000000) };
	struct op_cursor input = op_cursor_of(data, size);
	struct guest *guest = fresh_guest();
	const struct word *words = guest->words.items;
	const size_t count = guest->words.count;

	if (op_cursor_u8(&input) % 2)
		guest->fake->layout.fields[OP_MM_MAPLE_ROOT].size = 0;
	for (uint64_t step = 1; step <= MAX_CHANGES && input.left && count; step++) {
		uint64_t *to = words[op_cursor_u16(&input) % count].at;
		const uint64_t *from = words[op_cursor_u16(&input) % count].at;

		*to = *from + (int16_t)op_cursor_u16(&input);
		for (size_t i = 0; i < OP_ARRAY_SIZE(places); i++)
			sample(guest, &guest->tasks[step % OP_ARRAY_SIZE(guest->tasks)], places[i],
			       step);
	}
	op_tasks_free(&guest->known);
	op_guest_files_free(guest->processes.files);
	op_runner_finder_free(&guest->finder);
	return 0;
}
