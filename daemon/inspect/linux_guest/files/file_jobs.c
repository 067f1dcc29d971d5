// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/files/file_jobs.h"

#include "libutil/clock.h"

/* The clock is read after so many. The largest step that cannot be resumed needs fewer. */
#define PAGES_PER_BATCH 512
#define MAX_RETRY_DELAY 16
#define MAX_CFI_SIZE (OP_GUEST_CFI_ROOM / 2)
#define MAX_RULES_SIZE (128 << 10) /* of one binary's cache */
/* For that cache and the rest of an op_cfi, whatever the size of the tables. */
#define CFI_OVERHEAD (2 * (size_t)MAX_RULES_SIZE)

void op_file_jobs_cancel(struct op_file_jobs *jobs)
{
	op_function_search_free(op_steal(jobs->search));
	op_unwind_copy_free(op_steal(jobs->copy));
	if (jobs->binary)
		op_binary_release(&op_steal(jobs->binary)->facts);
}

void op_file_jobs_forget_names(struct op_file_jobs *jobs, struct op_guest_binary *binary)
{
	op_known_names_clear(&binary->names, &jobs->names_room);
}

void op_file_jobs_forget_cfi(struct op_file_jobs *jobs, struct op_guest_binary *binary)
{
	op_cfi_free(op_steal(binary->cfi));
	jobs->cfi_room += binary->cfi_size;
	binary->cfi_size = 0;
	binary->wants_cfi = binary->is_cfi_final = false;
}

struct op_cfi *op_file_jobs_want_cfi(const struct op_file_jobs *jobs,
				     struct op_guest_binary *binary)
{
	binary->wants_cfi |= !binary->is_cfi_final && binary->cfi_retry.round <= jobs->round;
	if (binary->cfi)
		op_cfi_trim(binary->cfi, MAX_RULES_SIZE);
	return binary->cfi;
}

static void back_off(const struct op_file_jobs *jobs, struct op_retry *retry)
{
	retry->delay = retry->delay ? OP_MIN(2 * retry->delay, MAX_RETRY_DELAY) : 1;
	retry->round = jobs->round + retry->delay;
}

static bool are_names_due(const struct op_file_jobs *jobs, const struct op_guest_binary *binary)
{
	return binary->names.wanted.count &&
	       (binary->names.has_new ||
		(!binary->idle_slices && binary->names_retry.round <= jobs->round));
}

static bool is_cfi_due(const struct op_file_jobs *jobs, const struct op_guest_binary *binary)
{
	return binary->wants_cfi && jobs->cfi_room > CFI_OVERHEAD;
}

/* They take turns, so that one with a large table cannot keep the others waiting for ever. */
static bool choose_binary(struct op_file_jobs *jobs, const struct op_map *binaries)
{
	for (size_t i = 0; i < binaries->entries.count; i++) {
		struct op_guest_binary *binary =
			binaries->entries.items[jobs->turn++ % binaries->entries.count].value;

		if (binary->head_state != OP_ELF_NONE &&
		    (are_names_due(jobs, binary) || is_cfi_due(jobs, binary))) {
			jobs->binary = op_guest_binary_of(op_binary_share(&binary->facts));
			return true;
		}
	}
	return false;
}

static bool search_names(struct op_file_jobs *jobs, struct op_sparse_file *file)
{
	struct op_guest_binary *binary = jobs->binary;
	struct op_known_names *names = &binary->names;

	if (!jobs->search) {
		names->has_new = false;
		jobs->search = op_function_search_new(&binary->head, names->wanted.items,
						      names->wanted.count);
	}
	if (!jobs->search || !op_function_search_run(jobs->search, file))
		return false;
	if (file->is_put_off)
		return true;

	op_cleanup(op_function_search_freep) struct op_function_search *search =
		op_steal(jobs->search);

	binary->verdict = op_function_search_verdict(search);
	binary->is_stripped |= binary->verdict == OP_SEARCH_STRIPPED;
	back_off(jobs, &binary->names_retry);
	return op_known_names_learn(names, search, &jobs->names_room);
}

static bool copy_cfi(struct op_file_jobs *jobs, struct op_sparse_file *file)
{
	struct op_guest_binary *binary = jobs->binary;

	if (!jobs->copy) {
		size_t room = jobs->cfi_room + binary->cfi_size - CFI_OVERHEAD;

		jobs->copy = op_unwind_copy_new(&binary->head, OP_MIN(room, MAX_CFI_SIZE));
	}
	if (!jobs->copy || !op_unwind_copy_run(jobs->copy, file))
		return false;
	if (file->is_put_off)
		return true;

	struct op_unwind_result result = op_unwind_copy_finish(jobs->copy);

	/* Pages leave the cache too, so a later copy need not be a better one. */
	if (result.cfi &&
	    (result.is_final || result.coverage > binary->cfi_coverage || !binary->cfi)) {
		op_file_jobs_forget_cfi(jobs, binary);
		binary->cfi = op_steal(result.cfi);
		binary->cfi_coverage = result.coverage;
		binary->cfi_size = OP_MIN(result.size + CFI_OVERHEAD, jobs->cfi_room);
		jobs->cfi_room -= binary->cfi_size;
	}
	op_cfi_free(result.cfi);
	binary->wants_cfi = false;
	binary->is_cfi_final = result.is_final;
	back_off(jobs, &binary->cfi_retry);
	return true;
}

static void postpone(const struct op_file_jobs *jobs, struct op_guest_binary *binary)
{
	binary->verdict = OP_SEARCH_INCOMPLETE;
	binary->names.has_new = binary->wants_cfi = false;
	back_off(jobs, &binary->names_retry);
	back_off(jobs, &binary->cfi_retry);
}

/* Does all that is due for the job's binary, unless @file is put off. */
static bool advance(struct op_file_jobs *jobs, struct op_sparse_file *file)
{
	struct op_guest_binary *binary = jobs->binary;

	op_guest_binary_read_head(binary, file);
	if (binary->head_state != OP_ELF_FOUND) {
		if (!file->is_put_off)
			postpone(jobs, binary);
		return true;
	}
	if (!jobs->copy && (jobs->search || are_names_due(jobs, binary)) &&
	    !search_names(jobs, file))
		return false;
	return file->is_put_off || !(jobs->copy || is_cfi_due(jobs, binary)) ||
	       copy_cfi(jobs, file);
}

static bool run_batch(struct op_file_jobs *jobs, const struct op_map *binaries,
		      const struct op_linux_view *view, bool *ret_has_more)
{
	size_t pages_left = PAGES_PER_BATCH;

	*ret_has_more = false;
	while (jobs->binary || choose_binary(jobs, binaries)) {
		struct op_cache_reader reader =
			op_guest_binary_reader(jobs->binary, view, pages_left);
		bool has_memory = advance(jobs, &reader.file);

		*ret_has_more = has_memory && reader.file.is_put_off;
		if (*ret_has_more)
			return true;
		op_file_jobs_cancel(jobs);
		if (!has_memory)
			return false;
		pages_left = reader.file.pages_left;
	}
	jobs->round++;
	return true;
}

/* The guest's memory charges only for mapping. Parsing is paid for from the same allowance here. */
bool op_file_jobs_run(struct op_file_jobs *jobs, const struct op_map *binaries,
		      const struct op_linux_view *view, bool *ret_has_more)
{
	const uint64_t start_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const int64_t allowed_ns = op_guest_memory_allow(view->memory, 0);

	op_guest_memory_allow(view->memory, allowed_ns);
	do {
		if (!run_batch(jobs, binaries, view, ret_has_more))
			return false;

		int64_t spent_ns = (int64_t)(op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
		int64_t left_ns = op_guest_memory_allow(view->memory, 0);

		op_guest_memory_allow(view->memory, OP_MIN(left_ns, allowed_ns - spent_ns));
	} while (*ret_has_more && !op_guest_memory_is_exhausted(view->memory));
	return true;
}
