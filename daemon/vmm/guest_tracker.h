// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Describes the host's own domain, follows the guests that the user chose as they come and go, and
 * supplies the CPU time of all of them. Sources and inspectors borrow it, and only read.
 */
#pragma once

#include "daemon/source/describer.h"
#include "daemon/vmm/selection.h"
#include "daemon/vmm/vmm.h"
#include "libutil/notifier.h"

/* A passive domain. */
struct op_guest {
	struct op_domain domain; /* with no sums */
	struct op_guest_ref ref;
	uint64_t serial; /* no other struct op_guest gets it, even one for the same domain */
	/* Its memory at the last update. A change means that it has given up or got pages. */
	uint64_t pages;
	bool ended;
};

/* A guest that profiles itself. It is not followed. */
struct op_active_guest {
	struct op_named_domain named;
	enum op_domain_type type;
};

/* The part of the tracker that others may read. */
struct op_guest_tracker {
	struct op_describer describer;
	struct op_vmm *vmm;
	OP_VEC(const struct op_guest *) guests; /* one that has ended goes at an update */
	uint64_t generation;			/* changes whenever a guest is added or ends */
	OP_VEC(struct op_active_guest) active;
	size_t nr_left_out; /* guests that were running, and not asked for, at the opening */
	bool started;
};

/*
 * Checks the user's lists against the domains that exist. Takes @vmm, even if it fails, and borrows
 * the rest. @host_boot differs from one boot of the host to the next. Close it as a describer.
 */
op_must_check struct op_error *op_guest_tracker_open(struct op_vmm *vmm, uint64_t host_boot,
						     const struct op_settings *settings,
						     const struct op_notifier *notifier,
						     struct op_guest_tracker **ret);

/*
 * For as long as anyone holds a guest it stays in the tracker, and the sink is not told that it is
 * gone. So hold one while records of it may still come.
 */
void op_guest_hold(const struct op_guest *guest);
void op_guest_release(const struct op_guest *guest);

/* The name of any domain, followed or not; NULL if it is not known. Valid until the next update. */
const char *op_guest_tracker_name(const struct op_guest_tracker *shared, uint32_t id);
