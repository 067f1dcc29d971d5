// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The source that takes no samples: it describes dom0, follows the passive domains as they come and
 * go, and supplies their CPU time and symbols. The sampling sources borrow it.
 */
#pragma once

#include "daemon/inspect/linux_guest/inspector.h"
#include "daemon/source/source.h"
#include "daemon/vmm/domain_table.h"
#include "daemon/vmm/selection.h"
#include "daemon/vmm/xen/platform.h"
#include "daemon/vmm/xen/toolstack.h"
#include "libop/settings/settings.h"

struct op_guest_tracker {
	struct op_source source;
	const struct op_settings *settings;
	const struct op_notifier *notifier;
	struct op_platform platform;
	struct op_hypervisor *hypervisor;
	struct op_xenstore *store;

	OP_VEC(struct op_guest *) guests;
	uint64_t generation; /* changes whenever a guest is added or ends */
	OP_VEC(struct op_named_domain) active;
	size_t nr_left_out; /* guests that were running, and not asked for, at the opening */

	struct op_domain dom0;
	struct op_domain_table census;
	struct op_pending_call *lookup; /* of the names of new domains, or NULL */
	uint64_t lookup_ns;		/* when it began */
	bool unanswered;		/* the last one could not reach xenstore */
	struct op_symbol_worker *finder;
	op_kernel_pool kernels;
	struct op_arena arena;
	uint64_t next_look_ns;
	bool started;
};

/* Checks the domain lists, and finds the symbols of the guests that are there. Only in dom0. */
op_must_check struct op_error *op_guest_tracker_open(const struct op_settings *settings,
						     struct op_platform platform,
						     const struct op_notifier *notifier,
						     struct op_guest_tracker **ret);
