// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The source that takes no samples: it describes dom0, follows the passive domains as they come and
 * go, and supplies their CPU time and symbols. The sampling sources borrow it.
 */
#pragma once

#include "daemon/source/source.h"
#include "daemon/xen/census.h"
#include "daemon/xen/guest.h"
#include "daemon/xen/platform.h"
#include "daemon/xen/selection.h"
#include "daemon/xen/toolstack.h"
#include "libop/settings/settings.h"

struct op_roster {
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
	struct op_census census;
	struct op_pending_call *lookup; /* of the names of new domains, or NULL */
	uint64_t lookup_ns;		/* when it began */
	bool unanswered;		/* the last one could not reach xenstore */
	struct op_finder *finder;
	op_kernel_pool kernels;
	struct op_arena arena;
	uint64_t next_look_ns;
	bool started;
};

/* Checks the domain lists, and finds the symbols of the guests that are there. Only in dom0. */
op_must_check struct op_error *op_roster_open(const struct op_settings *settings,
					      struct op_platform platform,
					      const struct op_notifier *notifier,
					      struct op_roster **ret);
