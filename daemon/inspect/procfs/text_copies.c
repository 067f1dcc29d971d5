// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/text_copies.h"

#include "daemon/inspect/capture/elf_file.h"
#include "daemon/inspect/capture/handle.h"
#include "daemon/inspect/procfs/originals.h"
#include "daemon/inspect/procfs/proc.h"
#include "daemon/inspect/share_calls.h"

/* So much is compared at once, around the sampled page. */
#define WINDOW_SIZE (UINT64_C(2) << 20)
/* And so much more on each side if there is time, for code that first runs as the process ends. */
#define WIDE_MARGIN (UINT64_C(16) << 20)

/* A page takes a few microseconds, so this allows about 1 % of a CPU, and 256 MiB in a burst. */
#define PAGE_COST_NS UINT64_C(250000)
#define BURST_NS (65536 * PAGE_COST_NS)
#define SPARE_BURST_NS (BURST_NS / 8)
#define CALL_COST_NS (32 * PAGE_COST_NS)
#define MAPS_BYTES_PER_PAGE 256

struct job {
	uint32_t tid;
	int handle;
	uint64_t address, start, end; /* as in the question */
	uint64_t margin;
	uint64_t cover_inode;
	uint64_t original_start, original_offset;

	struct op_text_match match;
	size_t maps_size, nr_pages;
};

/* A segment of code in a file, and where it would be in a process's memory. */
struct text {
	int file, memory;
	struct op_elf_part part;
};

/* The bytes of a page outside the segment are not code, and need not have been copied. */
static bool is_same_page(const struct text *text, uint64_t page)
{
	uint64_t start = OP_MAX(page, text->part.address);
	ssize_t size = OP_MIN(page + OP_PAGE_SIZE, text->part.address + text->part.size) - start;
	char there[OP_PAGE_SIZE], filed[OP_PAGE_SIZE];

	return op_file_pread(text->memory, there, size, start) == size &&
	       op_file_pread(text->file, filed, size,
			     text->part.offset + (start - text->part.address)) == size &&
	       !memcmp(there, filed, size);
}

static bool compare(struct job *job, const struct text *text)
{
	const uint64_t window = job->address - job->address % WINDOW_SIZE;
	const uint64_t lowest = OP_MAX(window - OP_MIN(window, job->margin), job->start);
	const uint64_t highest = OP_MIN(window + WINDOW_SIZE + job->margin, job->end);
	uint64_t start = op_page_start(job->address), end = start + OP_PAGE_SIZE;

	if (job->address - text->part.address >= text->part.size)
		return false;
	job->nr_pages++;
	if (!is_same_page(text, start))
		return false;
	while (start > lowest && start > text->part.address &&
	       is_same_page(text, start - OP_PAGE_SIZE))
		start -= OP_PAGE_SIZE;
	while (end < highest && end < text->part.address + text->part.size &&
	       is_same_page(text, end))
		end += OP_PAGE_SIZE;
	job->nr_pages += (end - start) / OP_PAGE_SIZE;
	job->match.start = start;
	job->match.end = end;
	job->match.offset = text->part.offset + (start - text->part.address);
	return true;
}

/*
 * The original's mapping tells where the file was loaded, once it is known which segment that
 * mapped. Several can share a page of the file, so each of those is tried.
 */
static bool compare_each_way(struct job *job, const struct op_elf_file *file, int memory)
{
	const struct op_elf_load *loads = file->head.loads, *end = loads + file->head.nr_loads;

	for (const struct op_elf_load *mapped = loads; mapped < end; mapped++) {
		uint64_t bias = (job->original_start - job->original_offset) -
				(mapped->part.address - mapped->part.offset);

		if (job->original_offset < op_page_start(mapped->part.offset) ||
		    job->original_offset >= mapped->part.offset + mapped->part.size ||
		    bias % OP_PAGE_SIZE)
			continue;
		for (const struct op_elf_load *code = loads; code < end; code++) {
			struct text text = { file->fd, memory, code->part };

			text.part.address += bias;
			if (code->is_code && compare(job, &text))
				return true;
		}
	}
	return false;
}

/* By now the process may have put something else there, even the file itself. */
static bool is_still_covered(struct job *job)
{
	op_autobuffer struct op_buffer text = { 0 };
	char path[PATH_MAX];

	if (!op_proc_read(job->tid, "maps", &text))
		return false;
	job->maps_size = text.size;

	struct op_span rest = op_buffer_span(&text);

	for (struct op_proc_map shown; op_proc_next_any_map(&rest, path, &shown);) {
		if (job->address < shown.map.start || job->address >= shown.map.end)
			continue;
		job->start = OP_MAX(job->start, shown.map.start);
		job->end = OP_MIN(job->end, shown.map.end);
		job->match.may_change = shown.may_change;
		return shown.map.inode == job->cover_inode;
	}
	return false;
}

static void run_job(void *arg)
{
	struct job *job = arg;
	op_autoclose int memory = op_proc_open(job->tid, "mem"), fd = op_handle_open(job->handle);
	struct op_elf_file file;
	char byte;

	if (memory < 0 || fd < 0 || !is_still_covered(job))
		return;
	if (op_elf_file_open(fd, 0, &file) && compare_each_way(job, &file, memory))
		job->match.verdict = OP_TEXT_SAME;
	else if (op_file_pread(memory, &byte, 1, job->address) == 1)
		job->match.verdict = OP_TEXT_OTHER;
}

static void discard_job(void *arg)
{
	struct job *job = arg;

	op_closep(&job->handle);
	free(job);
}

/* Looks at what is likely to be as it was leave most of the allowance to the others. */
static bool may_look_again(const struct op_share *share)
{
	return op_share_is_within(share, OP_PACE_COMPARING, SPARE_BURST_NS);
}

static void spend_on_maps(struct op_share *share, size_t size)
{
	op_share_spend(share, OP_PACE_COMPARING, size / MAPS_BYTES_PER_PAGE * PAGE_COST_NS);
}

struct op_text_match op_text_compare(const struct op_process *process, int handle,
				     const struct op_text_question *question)
{
	static const struct op_timed_call call = { run_job, discard_job, OP_NS_PER_S };
	struct op_text_match match = { .verdict = OP_TEXT_PUT_OFF };
	struct op_share *share = process->share;

	if (handle < 0)
		return (struct op_text_match){ .verdict = OP_TEXT_UNREADABLE };
	if ((question->was_same && !may_look_again(share)) ||
	    !op_share_may_call(share, OP_CALL_MEMORY))
		return match;
	if (!op_share_is_within(share, OP_PACE_COMPARING, BURST_NS)) {
		op_share_exceed(share, OP_PACE_COMPARING);
		return match;
	}

	struct job *job = malloc(sizeof(*job));

	if (!job)
		return match;
	*job = (struct job){
		.tid = op_process_thread(process),
		.handle = op_handle_copy(handle),
		.address = question->address,
		.start = question->start,
		.end = question->end,
		.margin = !question->was_same && may_look_again(share) ? WIDE_MARGIN : 0,
		.cover_inode = question->cover->inode,
		.original_start = question->original->start,
		.original_offset = question->original->offset,
		.match = { .verdict = OP_TEXT_UNREADABLE, .read_ns = op_clock_ns(CLOCK_MONOTONIC) },
	};
	if (!op_share_call(share, OP_CALL_MEMORY, &call, job))
		return (struct op_text_match){ .verdict = OP_TEXT_UNREADABLE };
	op_share_spend(share, OP_PACE_COMPARING, CALL_COST_NS + job->nr_pages * PAGE_COST_NS);
	spend_on_maps(share, job->maps_size);
	match = job->match;
	discard_job(job);
	return match;
}

bool op_text_read_moves(struct op_process *process)
{
	op_autobuffer struct op_buffer text = { 0 };

	process->looked_ns = op_clock_ns(CLOCK_MONOTONIC);
	if (!may_look_again(process->share) ||
	    !op_proc_read(op_process_thread(process), "maps", &text))
		return true;
	spend_on_maps(process->share, text.size);
	return op_originals_check(process, op_buffer_span(&text), op_clock_ns(CLOCK_MONOTONIC));
}
