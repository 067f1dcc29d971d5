// SPDX-License-Identifier: GPL-3.0-or-later
/* Xen as a VMM, from dom0. It hides Xen's control interface, which changes between releases. */
#pragma once

#include "daemon/vmm/vmm.h"
#include "libutil/notifier.h"

op_must_check struct op_error *op_xen_connect(struct op_vmm **ret);

/* Unpauses the guests that recorders held when they were killed together with their watchdogs. */
op_must_check struct op_error *op_xen_undo_holds(const struct op_notifier *notifier);
