// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/files/files.h"

#include "daemon/inspect/linux_guest/files/file_jobs.h"
#include "daemon/inspect/linux_guest/files/file_names.h"

#define MAX_BINARIES 1024
#define MAX_PATHS_SIZE (256 << 10)
#define MAX_VDSO_SIZE (1 << 20)
#define MAX_IDLE_SLICES 6
#define HEAD_PAGES 16

struct op_guest_files {
	struct op_linux_view *view;
	struct op_map binaries; /* of struct op_guest_binary, with a reference to each */
	size_t paths_size;
	struct op_file_jobs jobs;
};

struct op_guest_files *op_guest_files_new(struct op_linux_view *view)
{
	struct op_guest_files *files = calloc(1, sizeof(*files));

	if (!files)
		return NULL;
	files->view = view;
	files->jobs.names_room = OP_GUEST_NAMES_ROOM;
	files->jobs.cfi_room = OP_GUEST_CFI_ROOM;
	return files;
}

static void unlist(struct op_guest_files *files, struct op_guest_binary *binary)
{
	op_file_jobs_forget_names(&files->jobs, binary);
	op_file_jobs_forget_cfi(&files->jobs, binary);
	files->paths_size -= strlen(binary->path);
	binary->is_listed = false;
	op_binary_release(&binary->facts);
}

void op_guest_files_free(struct op_guest_files *files)
{
	if (!files)
		return;
	op_file_jobs_cancel(&files->jobs);
	op_map_each(entry, &files->binaries)
		unlist(files, entry->value);
	op_map_free(&files->binaries);
	free(files);
}

static uint64_t version_of(const struct op_cached_file *source)
{
	return op_hash_bytes(0, &source->stamp, sizeof(source->stamp)) ?: 1;
}

uint64_t op_guest_file_version(const struct op_linux_view *view, uint64_t file)
{
	struct op_cached_file source;

	return op_page_cache_identify(view, file, &source) ? version_of(&source) : 0;
}

/* False when out of memory. */
static bool list(struct op_guest_files *files, uint64_t key, struct op_guest_binary *binary)
{
	size_t paths_size = files->paths_size + strlen(binary->path);

	if (files->binaries.entries.count == MAX_BINARIES || paths_size > MAX_PATHS_SIZE ||
	    op_map_get(&files->binaries, key)) {
		binary->facts.why_unnamed = "the guest ran more files than are read from one guest";
		return true;
	}
	if (!op_map_put(&files->binaries, key, binary))
		return false;
	op_binary_share(&binary->facts);
	files->paths_size = paths_size;
	binary->is_listed = true;
	return true;
}

static bool is_same(const struct op_guest_binary *binary, const char *path,
		    const struct op_cached_file *source, uint64_t vdso)
{
	return !memcmp(&binary->source.stamp, &source->stamp, sizeof(source->stamp)) &&
	       binary->vdso == vdso && !strcmp(binary->path, path);
}

static struct op_binary *find(struct op_guest_files *files, const char *path,
			      const struct op_cached_file *source, uint64_t vdso)
{
	uint64_t key = op_hash_string(op_hash(version_of(source), vdso), path);
	struct op_guest_binary *binary = op_map_get(&files->binaries, key);

	if (binary && is_same(binary, path, source, vdso)) {
		op_binary_share(&binary->facts);
		/* The guest may have dropped the inode, and read it in again elsewhere. */
		binary->source.mapping = source->mapping;
		binary->idle_slices = 0;
	} else if (!(binary = op_guest_binary_new(path, source, vdso))) {
		return NULL;
	} else if (!list(files, key, binary)) {
		op_binary_release(&binary->facts);
		return NULL;
	}

	struct op_cache_reader reader = op_guest_binary_reader(binary, files->view, HEAD_PAGES);

	op_guest_binary_read_head(binary, &reader.file);
	/* There may be room for it later. */
	binary->facts.was_put_off |= !binary->is_listed;
	return &binary->facts;
}

static struct op_binary *unreadable(const struct op_guest_files *files, const char *path)
{
	struct op_guest_binary *binary =
		op_guest_binary_new(path, &(struct op_cached_file){ 0 }, 0);

	if (!binary)
		return NULL;
	binary->facts.was_put_off = op_guest_memory_is_exhausted(files->view->memory);
	binary->facts.why_unnamed = binary->facts.was_put_off
					    ? "the time for reading the guest was used up"
					    : "the guest's record of it could not be read";
	return &binary->facts;
}

struct op_binary *op_guest_files_find(struct op_guest_files *files, uint64_t file, const char *path)
{
	struct op_cached_file source;

	if (!op_page_cache_identify(files->view, file, &source))
		return unreadable(files, path);
	return find(files, path, &source, 0);
}

struct op_binary *op_guest_files_find_vdso(struct op_guest_files *files, uint64_t image)
{
	uint64_t data = op_linux_get(files->view, image, OP_VDSO_IMAGE_DATA);
	uint64_t size = op_linux_get(files->view, image, OP_VDSO_IMAGE_SIZE);

	if (!data || !size || size > MAX_VDSO_SIZE)
		return unreadable(files, "[vdso]");
	return find(files, "[vdso]", &(struct op_cached_file){ .stamp.size = size }, data);
}

bool op_guest_files_want_name(struct op_guest_files *files, struct op_binary *binary,
			      uint64_t offset)
{
	struct op_guest_binary *own = op_guest_binary_of(binary);

	own->idle_slices = 0;
	return !own->is_listed || !binary->is_code ||
	       op_known_names_want(&own->names, offset, &files->jobs.names_room);
}

bool op_guest_files_work(struct op_guest_files *files, bool *ret_has_more)
{
	return op_file_jobs_run(&files->jobs, &files->binaries, files->view, ret_has_more);
}

struct op_error *op_guest_files_settle(struct op_guest_files *files, struct op_slice *slice,
				       uint32_t domain)
{
	OP_TRY_ALLOC(op_file_names_settle(&files->binaries, files->view, slice, domain));
	return NULL;
}

struct op_cfi *op_guest_files_unwind_tables(struct op_guest_files *files, struct op_binary *binary)
{
	struct op_guest_binary *own = op_guest_binary_of(binary);

	own->idle_slices = 0;
	return op_file_jobs_want_cfi(&files->jobs, own);
}

void op_guest_files_sweep(struct op_guest_files *files)
{
	struct op_file_jobs *jobs = &files->jobs;
	/* What is still needed is soon found again, and the rest makes room for the next slice. */
	const bool are_names_crowded = jobs->names_room < OP_GUEST_NAMES_ROOM / 8;
	const bool is_crowded = files->binaries.entries.count > MAX_BINARIES / 2 ||
				files->paths_size > MAX_PATHS_SIZE / 2;

	for (size_t i = files->binaries.entries.count; i--;) {
		const struct op_map_entry entry = files->binaries.entries.items[i];
		struct op_guest_binary *binary = entry.value;
		bool is_idle = ++binary->idle_slices > MAX_IDLE_SLICES;

		binary->names.is_full = false;
		if (is_idle || are_names_crowded)
			op_file_jobs_forget_names(jobs, binary);
		if (is_idle)
			op_file_jobs_forget_cfi(jobs, binary);
		if ((is_idle || is_crowded) && binary->facts.references == 1)
			unlist(files, op_map_remove(&files->binaries, entry.key));
	}
}
