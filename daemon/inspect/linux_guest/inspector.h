// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The inspector of a Linux guest, which reads the guest's memory while it runs. Its machine uses it
 * through the inspector's table. The rest is for the one who made it, and for the timer.
 */
#pragma once

#include "daemon/inspect/linux_guest/memory/view.h"
#include "daemon/machine/inspector.h"

struct op_guest_inspector;

/* Copies @guest and @layout, and borrows @kernel. The error is in words for the user. */
op_must_check struct op_error *op_guest_inspector_open(const struct op_guest_ref *guest,
						       const struct op_kernel *kernel,
						       const struct op_linux_layout *layout,
						       struct op_page_root kernel_root,
						       struct op_guest_inspector **ret);
/* It reads no more of the guest, and is freed once its machine has closed it too. Accepts NULL. */
void op_guest_inspector_close(struct op_guest_inspector *inspector);

/* For a machine, which closes it through the table. */
struct op_inspector *op_guest_inspector_share(struct op_guest_inspector *inspector);

/* Call just before these vCPUs are read. False when out of memory, as below. */
op_must_check bool op_guest_inspector_prepare(struct op_guest_inspector *inspector,
					      const struct op_vcpu_reading *readings, size_t count);
/* As op_guest_stacks_copy() and op_guest_stacks_unwind(). */
op_must_check bool op_guest_inspector_copy_stacks(struct op_guest_inspector *inspector,
						  const struct op_vcpu_reading *readings,
						  size_t count);
void op_guest_inspector_unwind(struct op_guest_inspector *inspector,
			       const struct op_vcpu_reading *reading, size_t max_callers,
			       struct op_raw_sample *sample);

/* The look that ended at @now_ns has spent that long on this guest's samples. */
void op_guest_inspector_charge(struct op_guest_inspector *inspector, uint64_t spent_ns,
			       uint64_t now_ns);
/* A guest that has been costly to read must wait for its next look. */
bool op_guest_inspector_is_due(const struct op_guest_inspector *inspector, uint64_t now_ns);
/* Whether it has had to wait of late. */
bool op_guest_inspector_is_costly(const struct op_guest_inspector *inspector);

/* Looks for the names of sampled functions, for about @ns at most. */
op_must_check bool op_guest_inspector_work(struct op_guest_inspector *inspector, uint64_t ns,
					   bool *ret_has_more);

/* Call about once a second. @nr_costly guests share the time for inspection from now on. */
void op_guest_inspector_renew(struct op_guest_inspector *inspector, size_t nr_costly);
/* Lets go of the guest's pages. They are mapped again as they are needed. */
void op_guest_inspector_unmap(struct op_guest_inspector *inspector);
/* While it is not sampled it keeps no page mapped, and needs no renewal. */
void op_guest_inspector_set_sampled(struct op_guest_inspector *inspector, bool is_sampled);
