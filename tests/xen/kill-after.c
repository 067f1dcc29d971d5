// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded, it kills the process right after its KILL_AFTER-th xenoprof hypercall, and appends
 * that operation's number to the file KILL_LOG.
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <xencall.h>

#include <xen/xen.h>

int xencall2(xencall_handle *xcall, unsigned int op, uint64_t arg1, uint64_t arg2)
{
	static long calls;
	__typeof__(xencall2) *real = dlsym(RTLD_NEXT, "xencall2");
	int result = real(xcall, op, arg1, arg2), errnum = errno;
	const char *last = getenv("KILL_AFTER"), *path = getenv("KILL_LOG");

	if (op == __HYPERVISOR_xenoprof_op && last && path && ++calls == strtol(last, NULL, 10)) {
		FILE *log = fopen(path, "a");

		if (log) {
			fprintf(log, "%d\n", (int)arg1);
			fclose(log);
		}
		raise(SIGKILL);
	}
	errno = errnum;
	return result;
}
