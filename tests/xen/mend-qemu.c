// SPDX-License-Identifier: GPL-3.0-or-later
/* Preloaded into the rig's QEMU, it replaces three of QEMU's functions. Each is explained below. */
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096

/* How `info lapic` shows that an overflow of the counters raises an NMI. */
#define COUNTERS_RAISE_NMI "\nLVTPC\t 0x00000400 "

/* QEMU exports these. Its errors and its CPUs are opaque here. */
extern __thread void *current_cpu; /* NOLINT(*-non-const-global-variables) */
void cpu_loop_exit_noexc(void *cpu);
char *qmp_human_monitor_command(const char *line, bool has_cpu, int64_t cpu, void **error);
void nmi_monitor_handle(int cpu, void **error);
void error_setg_internal(void **error, const char *file, int line, const char *function,
			 const char *format, ...);

/*
 * For cpu_clear_ignne(), whose race kills HVM and PVH domains on the first CPU.
 *
 * Whenever any CPU restores its FPU, that function rewrites a word of the first CPU's flags,
 * without a lock. That word also says whether nested paging is on, so the rewrite can undo half of
 * an entry to a guest or of an exit from it. The flag that the function clears serves only DOS's
 * way of reporting FPU errors, so it may as well return at once.
 */
static void do_nothing(void)
{
}

/*
 * For the monitor's inject-nmi, which stands in for an overflow of the counters.
 *
 * Stopped counters raise no NMI, and Xen crashes on one that comes while it releases them. QEMU
 * holds its lock throughout a command, so Xen cannot stop them between this look and the NMI.
 */
static void inject_nmi_while_counting(void **error)
{
	char *apic = qmp_human_monitor_command("info lapic", true, 0, NULL);

	if (apic && strstr(apic, COUNTERS_RAISE_NMI))
		nmi_monitor_handle(0, error);
	else
		error_setg_internal(error, __FILE__, __LINE__, __func__,
				    "the counters are stopped");
	free(apic);
}

/*
 * For do_pause(), which a CPU calls on each turn of a loop that waits for the other CPU.
 *
 * That function leaves the emulation and takes QEMU's lock, which the other CPU needs. Each has a
 * thread of its own, so the waiting one may as well go on with its next instruction.
 */
static void pause_without_lock(void)
{
	__builtin_ia32_pause();
	cpu_loop_exit_noexc(current_cpu);
}

static void replace(const char *name, uintptr_t replacement)
{
	/* movabs $replacement, %rax; jmp *%rax */
	uint8_t jump[12] = { 0x48, 0xb8, [10] = 0xff, 0xe0 };
	uint8_t *function = dlsym(RTLD_DEFAULT, name);

	if (!function)
		errx(1, "this QEMU does not export %s(), which the rig has to replace", name);

	size_t offset = (uintptr_t)function % PAGE_BYTES;

	if (mprotect(function - offset, offset + sizeof(jump), PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "cannot change %s()", name);
	memcpy(jump + 2, &replacement, sizeof(replacement));
	memcpy(function, jump, sizeof(jump));
}

__attribute__((constructor)) static void mend(void)
{
	replace("cpu_clear_ignne", (uintptr_t)do_nothing);
	replace("qmp_inject_nmi", (uintptr_t)inject_nmi_while_counting);
	replace("do_pause", (uintptr_t)pause_without_lock);
}
