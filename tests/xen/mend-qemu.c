// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded into the rig's QEMU, it removes a race that kills HVM and PVH domains on the first CPU.
 *
 * Whenever any CPU restores its FPU, QEMU's cpu_clear_ignne() rewrites a word of the first CPU's
 * flags, without a lock. That word also says whether nested paging is on, so the rewrite can undo
 * half of an entry to a guest or of an exit from it. The flag that the function clears serves only
 * DOS's way of reporting FPU errors, so it may as well return at once.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdint.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096
#define RETURN_INSTRUCTION 0xc3

__attribute__((constructor)) static void mend(void)
{
	uint8_t *function = dlsym(RTLD_DEFAULT, "cpu_clear_ignne");

	if (!function) {
		warnx("cpu_clear_ignne() is not exported, so guests may die of its race");
		return;
	}

	uint8_t *page = function - (uintptr_t)function % PAGE_BYTES;

	if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "cannot change cpu_clear_ignne()");
	*function = RETURN_INSTRUCTION;
}
