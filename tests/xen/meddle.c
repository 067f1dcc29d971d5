// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded, it watches or changes what passes between the product and its host, as the
 * environment says:
 *
 *   XENOPROF_LOG=FILE   appends the number of each xenoprof operation to the file
 *   KILL_AFTER=N        kills the process right after its Nth such operation, and logs only that
 *   CPU_TYPE=NAME       has Xen give this name for its CPU
 *   STEP_BACK=FILE      makes every second CPU time of a domain or a vCPU 9 ms lower than the one
 *                       before, and appends a byte to the file each time
 *   NO_USER_DATABASE=1  makes each lookup of a user by name wait for ever
 */
#include <dlfcn.h>
#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xencall.h>
#include <xenctrl.h>

#include <xen/xenoprof.h>

#define STEP_NS 9000000
#define MAX_DOMAINS 1024

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

struct account {
	uint64_t last_ns;
	unsigned readings;
};

static void append(const char *variable, const char *text)
{
	const char *path = getenv(variable);
	FILE *file = path ? fopen(path, "a") : NULL;

	if (!file)
		return;
	fputs(text, file);
	fclose(file);
}

static uint64_t step_back(struct account *account, uint64_t cpu_ns)
{
	if (!getenv("STEP_BACK"))
		return cpu_ns;
	if (account->readings++ % 2 && account->last_ns > STEP_NS) {
		append("STEP_BACK", ".");
		return account->last_ns - STEP_NS;
	}
	account->last_ns = cpu_ns;
	return cpu_ns;
}

static void *pointer(uint64_t argument)
{
	return (void *)(uintptr_t)argument; // NOLINT(performance-no-int-to-ptr)
}

static void after_domctl(struct xen_domctl *request)
{
	static struct account accounts[MAX_DOMAINS];
	struct xen_domctl_getvcpuinfo *info = &request->u.getvcpuinfo;

	if (request->cmd == XEN_DOMCTL_getvcpuinfo && !info->vcpu)
		info->cpu_time =
			step_back(&accounts[request->domain % MAX_DOMAINS], info->cpu_time);
}

static void after_xenoprof(int operation, void *argument)
{
	static long calls;
	const char *last = getenv("KILL_AFTER"), *type = getenv("CPU_TYPE");
	struct xenoprof_init *init = argument;
	char line[16];

	if (operation == XENOPROF_init && type)
		snprintf(init->cpu_type, sizeof(init->cpu_type), "%s", type);
	if (last && ++calls != strtol(last, NULL, 10))
		return;
	snprintf(line, sizeof(line), "%d\n", operation);
	append("XENOPROF_LOG", line);
	if (last)
		raise(SIGKILL);
}

int xencall1(xencall_handle *xcall, unsigned int op, uint64_t arg1)
{
	int result = REAL(xencall1)(xcall, op, arg1), errnum = errno;

	if (op == __HYPERVISOR_domctl && !result)
		after_domctl(pointer(arg1));
	errno = errnum;
	return result;
}

int xencall2(xencall_handle *xcall, unsigned int op, uint64_t arg1, uint64_t arg2)
{
	int result = REAL(xencall2)(xcall, op, arg1, arg2), errnum = errno;
	const multicall_entry_t *calls = pointer(arg1);

	if (op == __HYPERVISOR_xenoprof_op)
		after_xenoprof((int)arg1, pointer(arg2));
	for (size_t i = 0; op == __HYPERVISOR_multicall && !result && i < arg2; i++)
		if (calls[i].op == __HYPERVISOR_domctl && !calls[i].result)
			after_domctl(pointer(calls[i].args[0]));
	errno = errnum;
	return result;
}

int xc_domain_getinfolist(xc_interface *xch, uint32_t first_domain, unsigned int max_domains,
			  xc_domaininfo_t *info)
{
	static struct account accounts[MAX_DOMAINS];
	int count = REAL(xc_domain_getinfolist)(xch, first_domain, max_domains, info);

	for (int i = 0; i < count; i++)
		info[i].cpu_time =
			step_back(&accounts[info[i].domain % MAX_DOMAINS], info[i].cpu_time);
	return count;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int getpwnam_r(const char *name, struct passwd *entry, char *buffer, size_t size,
	       struct passwd **ret)
{
	while (getenv("NO_USER_DATABASE"))
		pause();
	return REAL(getpwnam_r)(name, entry, buffer, size, ret);
}
