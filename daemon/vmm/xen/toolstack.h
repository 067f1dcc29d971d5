// SPDX-License-Identifier: GPL-3.0-or-later
/* What Xen's tool stack has written of domains in xenstore. */
#pragma once

#include "daemon/vmm/vmm.h"

/* The read_facts() of struct op_vmm_ops. It connects to xenstored, and waits for its answers. */
op_must_check struct op_error *op_toolstack_read(op_facts_list *list);
