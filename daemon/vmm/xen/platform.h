// SPDX-License-Identifier: GPL-3.0-or-later
/* Where this kernel runs, as sysfs tells it. Makes no hypercall. */
#pragma once

#include "libop/store/slice.h"

struct op_platform {
	enum op_domain_type type; /* OP_DOMAIN_NATIVE without Xen */
	unsigned xen_major, xen_minor;
	bool is_dom0;
	bool vpmu_sees_xen; /* perf gets samples of the hypervisor */
	uint64_t boot;	    /* differs from boot to boot */
};

struct op_platform op_platform_detect(void);
