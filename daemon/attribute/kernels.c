// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/kernels.h"

/* x86-64 Xen keeps these addresses for itself in every PV guest. */
#define XEN_RESERVED_START UINT64_C(0xffff800000000000)
#define XEN_RESERVED_END UINT64_C(0xffff880000000000)

struct op_error *op_kernels_init(struct op_kernels *kernels, const struct op_settings *settings,
				 const struct op_notifier *notifier)
{
	*kernels = (struct op_kernels){ .settings = settings };

	/* Even with --no-vmlinux, it takes symbols to tell idle time from interrupts. */
	OP_TRY(op_kernel_read_running(settings->no_vmlinux ? NULL : settings->vmlinux,
				      settings->no_vmlinux ? NULL : notifier,
				      &kernels->linux_kernel));

	struct op_kernel *kernel = kernels->linux_kernel;

	if (settings->kernel_end) {
		kernels->text_start = settings->kernel_start;
		kernels->text_end = settings->kernel_end;
		if (!kernel->base)
			kernel->base = settings->kernel_start;
	} else if (kernel->base && kernel->text_size) {
		kernels->text_start = kernel->base;
		kernels->text_end = kernel->base + kernel->text_size;
	}
	return NULL;
}

void op_kernels_free(struct op_kernels *kernels)
{
	op_kernel_freep(&kernels->linux_kernel);
}

bool op_kernels_is_xen_address(const struct op_kernels *kernels, uint64_t address)
{
	return kernels->xen && address >= XEN_RESERVED_START && address < XEN_RESERVED_END;
}

static bool is_in_text(const struct op_kernels *kernels, uint64_t address)
{
	return !kernels->text_end ||
	       (address >= kernels->text_start && address < kernels->text_end);
}

static const char *path_or(const struct op_kernel *kernel, const char *name)
{
	return kernel && kernel->path ? kernel->path : name;
}

const char *op_kernels_name(struct op_kernels *kernels, const struct op_known_domain *domain,
			    enum op_mode mode, uint64_t address, uint64_t time_ns)
{
	if (mode == OP_MODE_XEN)
		return path_or(kernels->xen, "xen-syms");
	if (!domain->domain.local)
		return mode == OP_MODE_KERNEL ? path_or(domain->kernel, "") : "";
	if (kernels->settings->no_vmlinux)
		return "no-vmlinux";
	if (is_in_text(kernels, address))
		return path_or(kernels->linux_kernel, "vmlinux");
	(void)time_ns;
	return "";
}

static uint32_t add_image(const struct op_output *output, enum op_image_kind kind, uint32_t domain,
			  const struct op_kernel *kernel)
{
	struct op_image image = {
		.kind = kind,
		.domain = domain,
		.why_unnamed = "its symbols had not been found yet when these samples were taken",
	};

	if (kernel) {
		image.path = kernel->path;
		image.identity.build_id = kernel->build_id;
		image.start = kernel->base;
		image.end = kernel->base ? kernel->base + kernel->text_size : 0;
		image.why_unnamed = kernel->why_unnamed;
	}
	return op_slice_image(output->slice, &image);
}

static uint32_t add_frame(const struct op_output *output, uint32_t image,
			  const struct op_kernel *kernel, uint64_t address)
{
	struct op_slice *slice = output->slice;
	uint64_t offset = address - (kernel ? kernel->base : 0);
	size_t known = slice->frames.count;
	uint32_t frame = op_output_frame(output, image, offset);

	if (frame == OP_NONE || frame < known || !op_kernel_has_names(kernel))
		return frame;

	const struct op_symbol *symbol = op_symtab_find(kernel->symbols, offset);

	if (!symbol)
		return frame;
	slice->frames.items[frame].symbol =
		op_slice_symbol(slice, symbol->start, symbol->size, symbol->name);
	return slice->frames.items[frame].symbol == OP_NONE ? OP_NONE : frame;
}

static uint32_t kernel_frame(const struct op_output *output, struct op_known_domain *domain,
			     const struct op_kernel *kernel, uint64_t address)
{
	uint32_t image = op_memoize(&domain->kernel_image, output,
				    add_image(output, OP_IMAGE_KERNEL, domain->id.id, kernel));

	return add_frame(output, image, kernel, address);
}

static uint32_t no_vmlinux_frame(const struct op_output *output, uint32_t domain)
{
	const struct op_image image = {
		.kind = OP_IMAGE_KERNEL,
		.flags = OP_IMAGE_NO_VMLINUX,
		.domain = domain,
		.why_unnamed = "it was recorded with --no-vmlinux; record without that option",
	};

	return op_output_frame(output, op_slice_image(output->slice, &image), 0);
}

uint32_t op_kernels_local_frame(struct op_kernels *kernels, const struct op_output *output,
				struct op_known_domain *domain, uint64_t address, uint64_t time_ns)
{
	if (kernels->settings->no_vmlinux)
		return op_memoize(&kernels->unknown_frame, output,
				  no_vmlinux_frame(output, domain->id.id));
	if (is_in_text(kernels, address))
		return kernel_frame(output, domain, kernels->linux_kernel, address);
	(void)time_ns;
	return op_memoize(
		&kernels->unknown_frame, output,
		op_output_bucket(output, OP_IMAGE_UNPLACED, domain->id.id, "vmlinux-unknown"));
}

uint32_t op_kernels_xen_frame(const struct op_kernels *kernels, const struct op_output *output,
			      struct op_known_domain *domain, uint64_t address)
{
	const struct op_settings *settings = kernels->settings;

	if (settings->xen_end && (address < settings->xen_start || address >= settings->xen_end))
		return op_output_bucket(output, OP_IMAGE_UNPLACED, domain->id.id, "xen-unknown");

	uint32_t image = op_memoize(&domain->xen_image, output,
				    add_image(output, OP_IMAGE_XEN, domain->id.id, kernels->xen));

	return add_frame(output, image, kernels->xen, address);
}

uint32_t op_guest_frame(const struct op_output *output, struct op_known_domain *guest,
			enum op_mode mode, uint64_t address)
{
	const struct op_kernel *kernel = guest->kernel;

	if (mode == OP_MODE_USER)
		return op_memoize(&guest->user_frame, output,
				  op_output_bucket(output, OP_IMAGE_GUEST_USER, guest->id.id, ""));
	if (op_kernel_has_names(kernel) && address - kernel->base >= kernel->text_size)
		return op_memoize(
			&guest->modules_frame, output,
			op_output_bucket(output, OP_IMAGE_GUEST_MODULES, guest->id.id, ""));
	return kernel_frame(output, guest, kernel, address);
}

uint32_t op_stale_frame(const struct op_output *output, struct op_known_domain *guest,
			enum op_mode mode)
{
	if (mode == OP_MODE_USER)
		return op_guest_frame(output, guest, mode, 0);

	/* Its range, which no real kernel has, keeps it apart from one that only lacks symbols. */
	const struct op_image image = {
		.kind = OP_IMAGE_KERNEL,
		.domain = guest->id.id,
		.end = 1,
		.why_unnamed =
			"on AMD processors, Xen logs a stale address for HVM and PVH guests; "
			"record with --source=auto or --source=xen-timer",
	};

	return op_memoize(&guest->stale_frame, output,
			  op_output_frame(output, op_slice_image(output->slice, &image), 0));
}
