// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/inspector.h"

#include "daemon/inspect/linux_guest/pace.h"
#include "daemon/inspect/linux_guest/stacks/stacks.h"
#include "daemon/inspect/linux_guest/tasks/suspects.h"
#include "libutil/clock.h"

/* Where a kernel that cannot move these has them. */
#define FIXED_DIRECT_MAP UINT64_C(0xffff888000000000)
#define FIXED_PAGE_ARRAY UINT64_C(0xffffea0000000000)

#define MAX_TEXT_PER_SLICE (1 << 20)

/* The most pages that are mapped anew, and the most time for that on a host that is slow at it. */
#define PAGES_PER_LOOK 256
#define LOOK_LIMIT_NS (200 * OP_NS_PER_MS)
#define PAGES_PER_HOLD 32
#define HOLD_LIMIT_NS (OP_MAX_HOLD_NS / 4)
#define PAGES_PER_SETTLING 1024
#define SETTLING_LIMIT_NS (200 * OP_NS_PER_MS)

/*
 * Pages are judged by so many looks, or else seconds. By time alone, a guest that is seldom looked
 * at would be cold and costly at each look, and so go on being seldom looked at.
 */
#define LOOKS_PER_TRIM 32
#define RENEWALS_PER_TRIM 30

#define COSTLY_DEBT_NS OP_NS_PER_MS

struct op_guest_inspector {
	struct op_inspector base;
	unsigned references;
	bool is_sampled, is_closed;

	struct op_linux_layout layout;
	struct op_linux_view view;
	uint64_t deadline_ns; /* for the stacks of this look */
	struct op_pace pace;
	unsigned looks, renewals; /* since its mappings were last trimmed */
	struct op_runner_finder finder;
	struct op_suspect_finder suspects;
	struct op_guest_processes processes;
	struct op_guest_files *files;
	struct op_guest_modules *modules;
	struct op_guest_stacks *stacks;
};

static struct op_guest_inspector *guest_of(struct op_inspector *inspector)
{
	return (struct op_guest_inspector *)inspector;
}

static int64_t time_for_look(const struct op_guest_inspector *inspector)
{
	return op_guest_memory_time_for(inspector->view.memory, PAGES_PER_LOOK, LOOK_LIMIT_NS);
}

static bool find_runner(struct op_inspector *base, struct op_tasks *tasks,
			const struct op_raw_sample *sample, op_runners *ret)
{
	struct op_guest_inspector *inspector = guest_of(base);
	struct op_process *process = NULL;
	struct op_guest_runner runner;

	if (!op_runner_find(&inspector->finder, &inspector->view, sample->cpu, sample->registers,
			    &runner))
		return true;
	if (runner.task.pid &&
	    !op_guest_processes_find(&inspector->processes, tasks, &runner, &process))
		return false;
	/* The idle task has no process, and runs no program. */
	if (!process && (runner.task.pid || sample->registers->mode == OP_MODE_USER))
		return true;
	return op_vec_push(ret, (struct op_runner){ process, .tid = runner.is_that_thread
									    ? runner.task.tid
									    : OP_NONE });
}

static bool find_suspects(struct op_inspector *base, struct op_tasks *tasks,
			  const struct op_raw_sample *sample, uint64_t time_ns, op_runners *ret)
{
	struct op_guest_inspector *inspector = guest_of(base);

	return op_suspects_find(&inspector->suspects, &inspector->processes, tasks, sample, time_ns,
				ret);
}

static bool read_mapping(struct op_inspector *base, struct op_process *process, uint64_t address,
			 uint64_t time_ns, const struct op_mapping **ret)
{
	return op_guest_processes_mapping(&guest_of(base)->processes, process, address, time_ns,
					  ret);
}

/* A guest's unwind tables are programs, and can be slow even where no page is mapped for them. */
static bool has_time(struct op_inspector *base)
{
	const struct op_guest_inspector *inspector = guest_of(base);

	return op_clock_ns(CLOCK_MONOTONIC) < inspector->deadline_ns;
}

static bool read_modules(struct op_inspector *base, uint64_t address, struct op_modules *modules)
{
	return op_guest_modules_update(guest_of(base)->modules, address, modules);
}

static struct op_cfi *find_unwind_tables(struct op_inspector *base, struct op_binary *binary)
{
	return op_guest_files_unwind_tables(guest_of(base)->files, binary);
}

static struct op_error *settle(struct op_inspector *base, struct op_slice *slice, uint32_t domain)
{
	struct op_guest_inspector *inspector = guest_of(base);
	int64_t ns = op_guest_memory_time_for(inspector->view.memory, PAGES_PER_SETTLING,
					      SETTLING_LIMIT_NS);
	bool has_more;

	OP_TRY_ALLOC(op_guest_inspector_work(inspector, ns, &has_more));
	/* No renewal would come. */
	if (!inspector->is_sampled)
		op_guest_memory_unmap(inspector->view.memory);
	return domain == OP_NONE ? NULL : op_guest_files_settle(inspector->files, slice, domain);
}

static void sweep(struct op_inspector *base)
{
	struct op_guest_inspector *inspector = guest_of(base);

	inspector->view.text_left = MAX_TEXT_PER_SLICE;
	inspector->processes.size = 0;
	op_guest_files_sweep(inspector->files);
}

static void release(struct op_inspector *base)
{
	struct op_guest_inspector *inspector = guest_of(base);

	if (--inspector->references)
		return;
	op_guest_stacks_free(inspector->stacks);
	op_guest_modules_free(inspector->modules);
	op_guest_files_free(inspector->files);
	op_runner_finder_free(&inspector->finder);
	op_suspect_finder_free(&inspector->suspects);
	op_guest_memory_free(inspector->view.memory);
	free(inspector);
}

static const struct op_inspector_ops guest_ops = {
	.find_runner = find_runner,
	.find_suspects = find_suspects,
	.read_mapping = read_mapping,
	.has_time = has_time,
	.read_modules = read_modules,
	.find_unwind_tables = find_unwind_tables,
	.settle = settle,
	.sweep = sweep,
	.close = release,
};

OP_DEFINE_CLEANUP(struct op_guest_inspector, op_guest_inspector_close)

static uint64_t read_base(const struct op_linux_view *view, enum op_linux_symbol symbol,
			  uint64_t fixed)
{
	uint64_t address = view->layout->symbols[symbol];

	return address ? op_guest_memory_word(view->memory, address) : fixed;
}

struct op_error *op_guest_inspector_open(const struct op_guest_ref *guest,
					 const struct op_kernel *kernel,
					 const struct op_linux_layout *layout,
					 struct op_page_root kernel_root,
					 struct op_guest_inspector **ret)
{
	op_cleanup(op_guest_inspector_closep) struct op_guest_inspector *inspector =
		calloc(1, sizeof(*inspector));

	OP_TRY_ALLOC(inspector);

	struct op_linux_view *view = &inspector->view;

	inspector->base.ops = &guest_ops;
	inspector->references = 1;
	inspector->layout = *layout;
	*view = (struct op_linux_view){ op_guest_memory_new(guest, kernel_root), &inspector->layout,
					kernel, .text_left = MAX_TEXT_PER_SLICE };
	OP_TRY_ALLOC(view->memory);
	op_guest_memory_allow(view->memory, INT64_MAX);
	view->direct_map = read_base(view, OP_SYMBOL_DIRECT_MAP, FIXED_DIRECT_MAP);
	view->page_array = read_base(view, OP_SYMBOL_PAGE_ARRAY, FIXED_PAGE_ARRAY);
	if (!view->direct_map || !view->page_array)
		return op_error_new(OP_ERR_NOT_FOUND, "its kernel's variables cannot be read");

	inspector->files = op_guest_files_new(view);
	inspector->modules = op_guest_modules_new(view);
	OP_TRY_ALLOC(inspector->files && inspector->modules);
	inspector->stacks = op_guest_stacks_new(view, inspector->modules);
	OP_TRY_ALLOC(inspector->stacks);
	inspector->processes = (struct op_guest_processes){ view, inspector->files, 0 };
	/* Sampling may not begin for hours. */
	op_guest_memory_unmap(view->memory);
	op_guest_memory_allow(view->memory, time_for_look(inspector));
	*ret = op_steal(inspector);
	return NULL;
}

void op_guest_inspector_close(struct op_guest_inspector *inspector)
{
	if (!inspector)
		return;
	inspector->is_closed = true;
	if (inspector->view.memory) {
		op_guest_memory_unmap(inspector->view.memory);
		op_guest_memory_allow(inspector->view.memory, 0);
	}
	release(&inspector->base);
}

struct op_inspector *op_guest_inspector_share(struct op_guest_inspector *inspector)
{
	inspector->references++;
	return &inspector->base;
}

bool op_guest_inspector_prepare(struct op_guest_inspector *inspector,
				const struct op_vcpu_reading *readings, size_t count)
{
	inspector->looks++;
	op_guest_memory_allow(inspector->view.memory, time_for_look(inspector));
	return op_runner_finder_prepare(&inspector->finder, &inspector->view, readings, count);
}

bool op_guest_inspector_copy_stacks(struct op_guest_inspector *inspector,
				    const struct op_vcpu_reading *readings, size_t count)
{
	struct op_guest_memory *memory = inspector->view.memory;
	int64_t whole_ns = op_guest_memory_allow(memory, 0);
	int64_t part_ns =
		OP_MIN(whole_ns, op_guest_memory_time_for(memory, PAGES_PER_HOLD, HOLD_LIMIT_NS));

	op_guest_memory_allow(memory, part_ns);

	bool ok = op_guest_stacks_copy(inspector->stacks, readings, count);

	op_guest_memory_allow(memory, whole_ns - part_ns + op_guest_memory_allow(memory, 0));
	inspector->deadline_ns = op_clock_ns(CLOCK_MONOTONIC) + time_for_look(inspector);
	return ok;
}

void op_guest_inspector_unwind(struct op_guest_inspector *inspector,
			       const struct op_vcpu_reading *reading, size_t max_callers,
			       struct op_raw_sample *sample)
{
	op_guest_stacks_unwind(inspector->stacks, reading, max_callers, sample);
}

void op_guest_inspector_charge(struct op_guest_inspector *inspector, uint64_t spent_ns,
			       uint64_t now_ns)
{
	op_pace_charge(&inspector->pace, spent_ns, now_ns);
}

bool op_guest_inspector_is_due(const struct op_guest_inspector *inspector, uint64_t now_ns)
{
	return now_ns >= inspector->pace.next_look_ns;
}

bool op_guest_inspector_is_costly(const struct op_guest_inspector *inspector)
{
	return inspector->pace.debt_ns > COSTLY_DEBT_NS;
}

bool op_guest_inspector_work(struct op_guest_inspector *inspector, uint64_t ns, bool *ret_has_more)
{
	*ret_has_more = false;
	if (inspector->is_closed)
		return true;

	int64_t for_samples_ns = op_guest_memory_allow(inspector->view.memory, (int64_t)ns);
	bool ok = op_guest_files_work(inspector->files, ret_has_more);

	op_guest_memory_allow(inspector->view.memory, for_samples_ns);
	return ok;
}

void op_guest_inspector_renew(struct op_guest_inspector *inspector, size_t nr_costly)
{
	bool trims =
		++inspector->renewals == RENEWALS_PER_TRIM || inspector->looks >= LOOKS_PER_TRIM;

	if (trims)
		inspector->looks = inspector->renewals = 0;
	inspector->pace.nr_sharing = nr_costly;
	op_pace_charge(&inspector->pace, 0, op_clock_ns(CLOCK_MONOTONIC));
	/* For the samples of a source that makes no looks. */
	op_guest_memory_allow(inspector->view.memory, time_for_look(inspector));
	op_guest_memory_renew(inspector->view.memory, trims);
}

void op_guest_inspector_unmap(struct op_guest_inspector *inspector)
{
	op_guest_memory_unmap(inspector->view.memory);
}

void op_guest_inspector_set_sampled(struct op_guest_inspector *inspector, bool is_sampled)
{
	inspector->is_sampled = is_sampled;
	if (!is_sampled)
		op_guest_inspector_unmap(inspector);
}
