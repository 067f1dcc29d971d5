// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/locate.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "daemon/inspect/capture/elf_file.h"
#include "daemon/inspect/capture/handle.h"
#include "daemon/inspect/share_calls.h"
#include "libutil/file.h"

struct search {
	struct op_mapped_file file;
	struct op_identities *identities; /* NULL once it may block, on another thread */
	bool may_block;
	bool would_block;
	struct op_located found;
	char path[PATH_MAX];
};

static bool is_same_inode(const struct op_mapped_file *file, const struct statx *status)
{
	/* btrfs and overlayfs show one device in a mapping, and an anonymous one to stat. */
	return status->stx_ino == file->inode &&
	       (makedev(status->stx_dev_major, status->stx_dev_minor) == file->device ||
		status->stx_dev_major == 0);
}

/* A new file often gets the inode number of the one that it replaces. */
static bool is_newer_than_mapping(const struct op_mapped_file *file, const struct statx *status)
{
	uint64_t mapped = op_realtime_of(file->mapped_ns);
	uint64_t born = status->stx_mask & STATX_BTIME ? op_statx_ns(status->stx_btime) : 0;

	return file->mapped_ns && op_statx_ns(status->stx_ctime) > mapped &&
	       OP_MAX(op_statx_ns(status->stx_mtime), born) > mapped;
}

static struct op_error *identify(struct op_identities *identities, int fd, struct op_identity *ret)
{
	return identities ? op_identities_find(identities, fd, op_clock_ns(CLOCK_REALTIME), ret)
			  : op_identity_of_file(fd, "a mapped file", ret);
}

static bool read_identity(struct op_identities *identities, int handle, struct op_located *found)
{
	op_autoclose int fd = op_handle_open(handle);
	struct op_elf_file file;
	char magic[SELFMAG];

	if (fd < 0 || op_failed(identify(identities, fd, &found->identity)))
		return false;
	found->is_elf =
		op_file_pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
	if (found->is_elf && op_elf_file_open(fd, 0, &file))
		found->outline = op_elf_file_outline(&file);
	return true;
}

/* Consumes @candidate. True if the search is over. */
static bool consider(struct search *search, int candidate, bool by_path)
{
	const struct op_mapped_file *file = &search->file;
	op_autoclose int handle = candidate;
	struct op_located found = { 0 };
	struct statx status;

	if (handle < 0 || !op_handle_status(handle, &status) || !S_ISREG(status.stx_mode))
		return search->would_block;
	if (!is_same_inode(file, &status) || (by_path && is_newer_than_mapping(file, &status)))
		return false;
	if (!search->may_block && !op_handle_is_on_disk(handle)) {
		search->would_block = true;
		return true;
	}
	if (!read_identity(search->identities, handle, &found))
		return false;
	found.whereabouts = status.stx_nlink ? OP_FILE_FOREIGN : OP_FILE_DELETED;
	found.is_local = op_handle_is_local(handle);
	found.handle = op_steal_fd(&handle);
	search->found = found;
	return true;
}

/* Consumes @root. */
static int follow_path(struct search *search, int root)
{
	op_autoclose int folder = root;

	if (folder < 0)
		return -1;

	int handle = op_handle_below(folder, search->path, !search->may_block);

	if (handle < 0 && errno == EAGAIN && !search->may_block)
		search->would_block = true;
	return handle;
}

static int follow_own_path(struct search *search)
{
	return follow_path(search, op_handle_of_link("/"));
}

static int follow_path_of(struct search *search, uint32_t task)
{
	return follow_path(search, op_handle_of_link("/proc/%u/root", task));
}

/* The links are named by their exact range, which changes when a mapping is split or merged. */
static int follow_mapping(const struct op_mapped_file *file)
{
	char folder[48];
	int handle = op_handle_of_link("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, file->tid,
				       file->start, file->end);

	if (handle >= 0 || errno != ENOENT)
		return handle;
	snprintf(folder, sizeof(folder), "/proc/%u/map_files", file->tid);

	op_cleanup(closedirp) DIR *listing = op_folder_list(AT_FDCWD, folder);

	for (const char *name; listing && (name = op_folder_next(listing));) {
		struct op_span rest = op_span_of(name), first;
		uint64_t start, end;

		if (op_next_field(&rest, '-', &first) && op_span_number(first, 16, &start) &&
		    op_span_number(rest, 16, &end) && start <= file->start && file->start < end)
			return op_handle_of_link("%s/%s", folder, name);
	}
	return -1;
}

/* Only root may follow map_files, and only while the process lives. */
static void try_every_way(struct search *search)
{
	const struct op_mapped_file *file = &search->file;

	if (consider(search, follow_mapping(file), false) ||
	    consider(search, op_handle_of_link("/proc/%u/exe", file->tid), false) ||
	    consider(search, follow_path_of(search, file->tid), true) ||
	    consider(search, follow_own_path(search), true))
		return;
	for (size_t i = 0; i < OP_MAX_RELATIVES && file->relatives[i]; i++)
		if (consider(search, follow_path_of(search, file->relatives[i]), true))
			return;
}

/* /proc shows such a file by a path that works from outside, for as long as the chroot exists. */
static bool is_in_chroot(const struct search *search)
{
	op_autoclose int root = op_handle_of_link("/proc/%u/root", search->file.tid);
	struct op_span path = op_span_of(search->path);
	char prefix[PATH_MAX];

	return root >= 0 && op_handle_path(root, prefix) && op_span_eat(&path, prefix) &&
	       op_span_eat(&path, "/");
}

static void run_search(void *job)
{
	struct search *search = job;

	search->would_block = false;
	try_every_way(search);
	if (search->found.whereabouts != OP_FILE_FOREIGN)
		return;

	op_autoclose int ours = follow_own_path(search);

	if (search->would_block) {
		op_closep(&search->found.handle);
		search->found.whereabouts = OP_FILE_MISSING;
	} else if (ours >= 0 && op_handle_same_file(ours, search->found.handle) &&
		   !is_in_chroot(search)) {
		/* This handle pins no mount of another namespace, and shows where we would look. */
		close(search->found.handle);
		search->found.handle = op_steal_fd(&ours);
		search->found.whereabouts = OP_FILE_AT_PATH;
	}
}

static void discard_search(void *job)
{
	struct search *search = job;

	op_closep(&search->found.handle);
	free(search);
}

struct op_located op_locate(const struct op_mapped_file *file, struct op_identities *identities)
{
	static const struct op_timed_call call = { run_search, discard_search, OP_NS_PER_S };
	const struct op_located stalled = { .whereabouts = OP_FILE_STALLED, .handle = -1 };
	const struct op_located missing = { .whereabouts = OP_FILE_MISSING, .handle = -1 };
	op_autofree struct search *search = malloc(sizeof(*search));

	if (!search)
		return missing;
	*search = (struct search){ .file = *file, .identities = identities, .found = missing };
	snprintf(search->path, sizeof(search->path), "%s", file->path);
	search->file.path = search->path;

	/* Most files are found at once, which saves two trips through a busy scheduler. */
	run_search(search);
	if (!search->would_block)
		return search->found;
	if (!op_share_may_call(file->share, OP_CALL_BINARY))
		return (struct op_located){ .whereabouts = OP_FILE_PUT_OFF, .handle = -1 };
	search->may_block = true;
	search->identities = NULL;
	if (op_share_call(file->share, OP_CALL_BINARY, &call, search))
		return search->found;
	search = NULL;
	return stalled;
}
