// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/vdso.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "daemon/inspect/capture/vdso_i386.h"
#include "libutil/file.h"

#define MAX_VDSO_SIZE 65536

static const ElfW(Ehdr) * own_vdso(void)
{
	return (const void *)getauxval(AT_SYSINFO_EHDR);
}

enum op_vdso_abi op_vdso_abi_of(const struct op_binary_outline *program, uint64_t address)
{
	const bool are_we_wide = UINTPTR_MAX > UINT32_MAX;
	const ElfW(Ehdr) *own = own_vdso();

	/* The address is only a hint: a process can move its vDSO, and x32 has one of its own. */
	if (!program || !program->machine || !own)
		return (address > UINT32_MAX) == are_we_wide ? OP_VDSO_OURS : OP_VDSO_I386;
	if (program->machine == own->e_machine && program->is_wide == are_we_wide)
		return OP_VDSO_OURS;
	return program->machine == EM_386 ? OP_VDSO_I386 : OP_VDSO_OTHER;
}

static struct op_located keep(const void *bytes, size_t size)
{
	struct op_located vdso = { .handle = -1, .is_elf = true, .is_local = true };
	op_autoclose int fd = size ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	struct op_identity identity;

	if (fd < 0 || !op_file_write(fd, bytes, size) ||
	    op_failed(op_identity_of_file(fd, "the vDSO", &identity)) || !identity.build_id.size)
		return vdso;
	/* Those are the memfd's, and would differ in each recording. */
	identity.device = identity.inode = identity.mtime_ns = 0;
	vdso.identity = identity;
	vdso.whereabouts = OP_FILE_DELETED;
	vdso.handle = op_steal_fd(&fd);
	return vdso;
}

static struct op_located keep_own(void)
{
	const ElfW(Ehdr) *header = own_vdso();

	/* The section headers come last. */
	return keep(header,
		    header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0);
}

struct fetch {
	ssize_t size;
	char bytes[MAX_VDSO_SIZE];
};

static void run_fetch(void *job)
{
	struct fetch *fetch = job;
	op_autoclose int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd >= 0)
		op_vdso_i386_write(fd);
	fetch->size = op_file_pread(fd, fetch->bytes, sizeof(fetch->bytes), 0);
}

/* A virus scanner or a debugger can hold up a new process. */
static struct op_located keep_i386(void)
{
	static const struct op_timed_call call = { run_fetch, free, 5 * OP_NS_PER_S };
	struct fetch *fetch = malloc(sizeof(*fetch));

	if (!fetch || !op_timed_call_run(&call, fetch, NULL))
		return keep(NULL, 0);

	struct op_located vdso = keep(fetch->bytes, OP_MAX(fetch->size, 0));

	free(fetch);
	return vdso;
}

struct op_located op_vdso_locate(enum op_vdso_abi abi)
{
	if (abi == OP_VDSO_OURS)
		return keep_own();
	return abi == OP_VDSO_I386 ? keep_i386() : keep(NULL, 0);
}
