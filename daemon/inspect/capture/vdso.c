// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/vdso.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "libutil/file.h"

#define MAX_VDSO_SIZE 65536

struct peek {
	uint32_t tid;
	uint64_t address;
	ssize_t size;
	char bytes[MAX_VDSO_SIZE];
};

bool op_vdso_is_native(const struct op_mapped_file *file)
{
	return (file->start > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);
}

static struct op_located keep(const void *bytes, size_t size)
{
	struct op_located vdso = { .handle = -1, .is_elf = true, .is_local = true };

	if (!size || !op_build_id_from_elf(bytes, size, &vdso.identity.build_id))
		return vdso;

	op_autoclose int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd >= 0 && op_file_write(fd, bytes, size)) {
		vdso.whereabouts = OP_FILE_DELETED;
		vdso.handle = op_steal_fd(&fd);
		vdso.identity.size = size;
	}
	return vdso;
}

static struct op_located keep_own(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	/* The section headers come last. */
	return keep(header,
		    header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0);
}

/* By now the process may have mapped anything there, a file of a stalled server included. */
static void run_peek(void *job)
{
	struct peek *peek = job;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", peek->tid);

	op_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	peek->size = op_file_pread(fd, peek->bytes, peek->size, peek->address);
}

struct op_located op_vdso_locate(const struct op_mapped_file *file, struct op_backoff *backoff)
{
	static const struct op_timed_call call = { run_peek, free, OP_NS_PER_S };

	if (op_vdso_is_native(file))
		return keep_own();

	struct peek *peek = malloc(sizeof(*peek));

	if (!peek)
		return keep(NULL, 0);
	peek->tid = file->tid;
	peek->address = file->start;
	peek->size = OP_MIN(file->end - file->start, MAX_VDSO_SIZE);
	if (!op_timed_call_run(&call, peek, backoff))
		return (struct op_located){ .whereabouts = OP_FILE_STALLED, .handle = -1 };

	struct op_located vdso = keep(peek->bytes, OP_MAX(peek->size, 0));

	free(peek);
	return vdso;
}
