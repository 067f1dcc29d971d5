// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The describer of what runs in the tracker's guests, as far as that is Linux: it finds their
 * kernels, gives each machine an inspector, keeps both up to date, and tells sources what a vCPU's
 * registers mean.
 */
#pragma once

#include "daemon/inspect/linux_guest/inspector.h"
#include "daemon/vmm/guest_tracker.h"

struct op_linux_guests;

/*
 * Finds the kernels of the guests that are there, so that the user hears at once of a bad file or
 * a guest without names. Borrows its arguments. Update it after @tracker, and close it before.
 */
op_must_check struct op_error *op_linux_guests_open(const struct op_guest_tracker *tracker,
						    const struct op_settings *settings,
						    const struct op_notifier *notifier,
						    struct op_linux_guests **ret);
struct op_describer *op_linux_guests_describer(struct op_linux_guests *guests);

/* Each is false until it is known. */
struct op_kernel_traits {
	bool keeps_frame_pointers;
	bool under_shim;
};

struct op_kernel_traits op_linux_guest_traits(const struct op_linux_guests *guests,
					      const struct op_guest *guest);

/* NULL for an opaque guest. Borrowed until the next update. */
struct op_guest_inspector *op_linux_guest_inspector(const struct op_linux_guests *guests,
						    const struct op_guest *guest);

/* The address of the page tables that @registers use, the same in both modes; or 0. */
uint64_t op_linux_guest_address_space(struct op_linux_guests *guests, const struct op_guest *guest,
				      const struct op_vcpu_registers *registers);

/* Whether the kernel's code at @ip is where it halts a CPU that has nothing to do. */
bool op_linux_guest_is_idle(const struct op_linux_guests *guests, const struct op_guest *guest,
			    uint64_t ip);

/*
 * For @registers in kernel mode. Puts up to @max_callers return addresses after @chain[0], which is
 * their ip, and returns the chain's depth. Sets @ret_truncated unless the chain reached its end.
 */
size_t op_linux_guest_add_callers(struct op_linux_guests *guests, const struct op_guest *guest,
				  const struct op_vcpu_registers *registers, size_t max_callers,
				  uint64_t *chain, bool *ret_truncated);
