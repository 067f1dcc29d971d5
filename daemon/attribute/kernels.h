// SPDX-License-Identifier: GPL-3.0-or-later
/* Places in kernels: ours, Xen and the guests'. A step is to be used before the next record. */
#pragma once

#include "daemon/attribute/bpf.h"
#include "daemon/attribute/domains.h"
#include "daemon/attribute/modules.h"
#include "libop/settings/settings.h"

struct op_kernels {
	struct op_kernel *linux_kernel;
	bool no_vmlinux;
	struct op_modules modules;
	struct op_bpf bpf;
	const struct op_kernel *xen; /* or NULL */
	uint64_t xen_start, xen_end;
	struct op_memo unknown_image;
};

op_must_check struct op_error *op_kernels_init(struct op_kernels *kernels,
					       const struct op_settings *settings,
					       const struct op_notifier *notifier);
void op_kernels_free(struct op_kernels *kernels);

/* Xen's vPMU hands these to perf as if they were the kernel's or the user's. */
bool op_kernels_is_xen_address(const struct op_kernels *kernels, uint64_t address);

/* The name that --image knows the code at @address by. */
const char *op_kernels_name(struct op_kernels *kernels, const struct op_known_domain *domain,
			    enum op_mode mode, uint64_t address, uint64_t time_ns);

/* @domain has its position in the slice. */
struct op_step op_kernels_local_step(struct op_kernels *kernels, const struct op_output *output,
				     struct op_known_domain *domain, uint64_t address,
				     uint64_t time_ns);
struct op_step op_kernels_xen_step(const struct op_kernels *kernels, const struct op_output *output,
				   struct op_known_domain *domain, uint64_t address);
struct op_step op_guest_step(const struct op_output *output, struct op_known_domain *guest,
			     enum op_mode mode, uint64_t address);
/* For a sample whose address is not to be believed. */
struct op_step op_stale_step(const struct op_output *output, struct op_known_domain *guest,
			     enum op_mode mode);
/* For a sample with OP_SAMPLE_SHIM, which is in the shim unless its @mode is unknown. */
struct op_step op_shim_step(const struct op_output *output, struct op_known_domain *guest,
			    enum op_mode mode);

static inline bool op_kernel_has_names(const struct op_kernel *kernel)
{
	return kernel && kernel->symbols && kernel->base;
}
