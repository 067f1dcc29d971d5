// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xenoprof/hazards.h"

#define LAST_MAJOR_WITH_XENOPROF 4
#define LAST_MINOR_WITH_XENOPROF 21

struct op_error *op_xenoprof_ruled_out(struct op_platform platform)
{
	if (platform.xen_major > LAST_MAJOR_WITH_XENOPROF ||
	    (platform.xen_major == LAST_MAJOR_WITH_XENOPROF &&
	     platform.xen_minor > LAST_MINOR_WITH_XENOPROF))
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "xenoprof was removed in Xen 4.22, and this is Xen %u.%u",
				    platform.xen_major, platform.xen_minor);
	if (platform.type != OP_DOMAIN_PV)
		return op_error_new(OP_ERR_UNSUPPORTED, "xenoprof needs a PV dom0");
	return NULL;
}

/* Xen's names for Intel's CPUs all begin with "i386/". */
static bool is_amd(const struct op_xenoprof_cpu *cpu)
{
	return !strncmp(cpu->type, "x86-64/", strlen("x86-64/"));
}

bool op_xenoprof_logs_stale_addresses(const struct op_xenoprof_cpu *cpu)
{
	return is_amd(cpu);
}

bool op_xenoprof_stops_watchdog(const struct op_xenoprof_cpu *cpu)
{
	return !is_amd(cpu);
}
