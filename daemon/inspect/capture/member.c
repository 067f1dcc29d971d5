// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/member.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "daemon/inspect/capture/elf_file.h"
#include "daemon/inspect/capture/handle.h"
#include "daemon/inspect/share_calls.h"
#include "libutil/file.h"
#include "libutil/hash.h"

/* A page takes about a microsecond, so this allows 1 % of a CPU, and 1 GiB in a burst. */
#define PAGE_COST_NS UINT64_C(100000)
#define BURST_NS (262144 * PAGE_COST_NS)
#define CALL_COST_NS (64 * PAGE_COST_NS)

/* Of other ELF files, which lie in the member's data. */
#define MAX_PASSED_HEADERS 64

#define ZIP_SIGNATURE 0x04034b50
#define ZIP_HEADER_SIZE 30
#define ZIP_MAX_HEADER_SIZE (ZIP_HEADER_SIZE + OP_MEMBER_NAME_SIZE + UINT16_MAX)
#define TAR_HEADER_SIZE 512
#define TAR_NAME_SIZE 100
#define TAR_MAGIC_OFFSET 257

/* The header of a zip's entry has the name, and then padding up to the contents. */
static struct op_span name_in_zip(struct op_cursor before)
{
	for (size_t size = ZIP_HEADER_SIZE; size <= before.left; size++) {
		struct op_cursor in = op_cursor_at(before, before.left - size);

		if (op_cursor_u32(&in) != ZIP_SIGNATURE)
			continue;
		op_cursor_skip(&in, 22); /* version, flags, method, time, checksum, sizes */

		size_t name_size = op_cursor_u16(&in), extra_size = op_cursor_u16(&in);

		if (name_size + extra_size == in.left)
			return (struct op_span){ op_cursor_bytes(&in, name_size), name_size };
	}
	return op_span_of("");
}

static struct op_span name_in_tar(struct op_cursor before)
{
	struct op_cursor header = op_cursor_at(before, before.left - TAR_HEADER_SIZE);
	struct op_cursor rest = op_cursor_at(header, TAR_MAGIC_OFFSET);
	const char *name = op_cursor_bytes(&header, TAR_NAME_SIZE);
	const char *magic = op_cursor_bytes(&rest, strlen("ustar"));

	/* A name that fills the field may be the start of a longer one. */
	if (!name || !magic || memcmp(magic, "ustar", strlen("ustar")) != 0 ||
	    !memchr(name, '\0', TAR_NAME_SIZE))
		return op_span_of("");
	return op_span_of(name);
}

/* The name becomes the end of a path, so it must not lead out of the archive. */
static void take_name(struct op_span name, char ret[OP_MEMBER_NAME_SIZE])
{
	while (op_span_eat(&name, "./") || op_span_eat(&name, "/"))
		continue;
	if (name.size >= OP_MEMBER_NAME_SIZE || memchr(name.at, '\0', name.size))
		return;
	for (struct op_span rest = name, part; op_next_field(&rest, '/', &part);)
		if (!part.size || op_span_is(part, ".."))
			return;
	snprintf(ret, OP_MEMBER_NAME_SIZE, "%.*s", OP_SPAN_ARGS(name));
}

static void read_name(int fd, struct op_member *member)
{
	size_t size = OP_MIN(member->start, ZIP_MAX_HEADER_SIZE);
	op_autofree void *bytes = malloc(size + 1);

	if (!bytes || op_file_pread(fd, bytes, size, member->start - size) != (ssize_t)size)
		return;

	struct op_span name = name_in_zip(op_cursor_of(bytes, size));

	take_name(name.size ? name : name_in_tar(op_cursor_of(bytes, size)), member->name);
}

static bool find_start(int fd, struct op_member_search search, struct op_elf_file *file,
		       struct op_member *member)
{
	unsigned passed = 0;

	for (uint64_t start = op_page_start(search.offset);
	     start && search.offset - start <= search.reach && passed <= MAX_PASSED_HEADERS;
	     start -= OP_PAGE_SIZE) {
		char magic[SELFMAG];

		member->pages_read++;
		if (op_file_pread(fd, magic, SELFMAG, start) != SELFMAG ||
		    memcmp(magic, ELFMAG, SELFMAG) != 0)
			continue;
		passed++;
		if (!op_elf_file_open(fd, start, file))
			continue;

		struct op_binary_outline outline = op_elf_file_outline(file);

		if (op_outline_has_code_at(&outline, search.offset - start)) {
			member->start = start;
			member->found.outline = outline;
			return true;
		}
	}
	return false;
}

static int take_out(const struct op_elf_file *file, uint64_t size)
{
	op_autoclose int copy = memfd_create("member", MFD_CLOEXEC);
	off_t from = file->start;

	for (ssize_t sent; size && (sent = sendfile(copy, file->fd, &from, size)) > 0;)
		size -= sent;
	return size ? -1 : op_steal_fd(&copy);
}

struct op_member op_member_read(int fd, struct op_member_search search)
{
	struct op_member member = { .found = { .handle = -1, .is_elf = true, .is_local = true } };
	struct op_located *found = &member.found;
	struct op_elf_file file;

	if (!find_start(fd, search, &file, &member))
		return member;
	read_name(fd, &member);
	found->whereabouts = OP_FILE_DELETED;
	found->identity.build_id = file.head.build_id;
	found->identity.size = op_elf_file_size(&file);
	if (found->identity.size > search.room)
		return member;
	member.pages_read += found->identity.size / OP_PAGE_SIZE;
	found->handle = take_out(&file, found->identity.size);
	if (found->handle >= 0 &&
	    op_failed(op_identity_of_file(found->handle, "a member", &found->identity)))
		op_closep(&found->handle);
	return member;
}

struct job {
	int handle;
	struct op_member_search search;
	struct op_member member;
};

static void run_job(void *arg)
{
	struct job *job = arg;
	op_autoclose int fd = op_handle_open(job->handle);

	if (fd >= 0)
		job->member = op_member_read(fd, job->search);
}

static void discard_job(void *arg)
{
	struct job *job = arg;

	op_closep(&job->handle);
	op_closep(&job->member.found.handle);
	free(job);
}

struct op_member op_member_locate(struct op_share *share, int handle,
				  struct op_member_search search)
{
	static const struct op_timed_call call = { run_job, discard_job, 2 * OP_NS_PER_S };
	struct op_member member = { .found = { .whereabouts = OP_FILE_PUT_OFF, .handle = -1 } };

	if (handle < 0)
		return (struct op_member){ .found.handle = -1 };
	if (!op_share_is_within(share, OP_PACE_UNPACKING, BURST_NS)) {
		op_share_exceed(share, OP_PACE_UNPACKING);
		return member;
	}

	struct job *job = malloc(sizeof(*job));

	if (!job)
		return member;
	*job = (struct job){ op_handle_copy(handle), search, { .found.handle = -1 } };
	if (!op_share_call(share, OP_CALL_ARCHIVE, &call, job))
		return member;
	member = job->member;
	job->member.found.handle = -1;
	discard_job(job);
	op_share_spend(share, OP_PACE_UNPACKING, CALL_COST_NS + member.pages_read * PAGE_COST_NS);
	return member;
}

/* A memfd is most often a JIT's, which is large and has many mappings. */
uint64_t op_member_reach(const char *path)
{
	struct op_span rest = op_span_of(path);

	return op_span_eat(&rest, "/memfd:") ? UINT64_C(1) << 20 : UINT64_C(128) << 20;
}

struct op_identity op_member_identity(const struct op_identity *archive,
				      const struct op_member *member)
{
	struct op_identity identity = member->found.identity;

	/* Without a build-id these tell it, and the memfd's own would be new each time. */
	identity.device = archive->device;
	identity.inode = op_hash(op_hash(archive->inode, archive->mtime_ns), member->start);
	identity.mtime_ns = 0;
	return identity;
}

char *op_member_path(const char *archive, const struct op_member *member)
{
	char *path;
	int size = *member->name ? asprintf(&path, "%s!/%s", archive, member->name)
				 : asprintf(&path, "%s@%#" PRIx64, archive, member->start);

	return size < 0 ? NULL : path;
}
