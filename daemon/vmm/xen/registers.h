// SPDX-License-Identifier: GPL-3.0-or-later
/* Takes a vCPU's registers from the context that Xen gives. */
#pragma once

#include <xenctrl.h>

#include "daemon/vmm/vmm.h"

struct op_vcpu_registers op_xen_registers_of(const struct op_guest_ref *guest,
					     const vcpu_guest_context_any_t *any);
