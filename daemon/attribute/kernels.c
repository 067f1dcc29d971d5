// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/kernels.h"

/* x86-64 Xen keeps these addresses for itself in every PV guest. */
#define XEN_RESERVED_START UINT64_C(0xffff800000000000)
#define XEN_RESERVED_END UINT64_C(0xffff880000000000)

static struct op_error *visit_module_line(void *arg, const struct op_kallsyms_line *line)
{
	struct op_kernels *kernels = arg;

	OP_TRY_ALLOC(op_bpf_visit(&kernels->bpf, line));
	return op_modules_visit(&kernels->modules, line);
}

struct op_error *op_kernels_init(struct op_kernels *kernels, const struct op_settings *settings,
				 const struct op_notifier *notifier)
{
	const struct op_running_options options = {
		.path = settings->vmlinux,
		.start = settings->kernel_start,
		.end = settings->kernel_end,
		.visit_module = visit_module_line,
		.arg = kernels,
	};

	*kernels = (struct op_kernels){ .no_vmlinux = settings->no_vmlinux, .modules.root = "" };

	/* Even then it takes symbols to tell idle time from interrupts. */
	if (settings->no_vmlinux)
		return op_kernel_read_running(NULL, NULL, &kernels->linux_kernel);

	OP_TRY_ALLOC(op_bpf_scan(&kernels->bpf));
	OP_TRY(op_modules_list(&kernels->modules));
	OP_TRY(op_kernel_read_running_with(&options, notifier, &kernels->linux_kernel));
	/* Other users seldom get kernel samples. If they do, the report explains. */
	if (kernels->linux_kernel->why_unnamed && geteuid() == 0)
		op_notify(notifier, OP_WARNING, "the kernel's functions will have no names: %s",
			  kernels->linux_kernel->why_unnamed);
	return op_modules_finish(&kernels->modules);
}

void op_kernels_free(struct op_kernels *kernels)
{
	op_kernel_free(kernels->linux_kernel);
	op_modules_free(&kernels->modules);
	op_bpf_free(&kernels->bpf);
}

bool op_kernels_is_xen_address(const struct op_kernels *kernels, uint64_t address)
{
	return kernels->xen && address >= XEN_RESERVED_START && address < XEN_RESERVED_END;
}

static bool is_in_text(const struct op_kernel *kernel, uint64_t address)
{
	return address - kernel->base < kernel->text_size;
}

static const char *image_name_of(const struct op_bpf_function *function)
{
	return strncmp(function->name, "bpf_", 4) ? "trampolines" : "bpf";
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
	if (kernels->no_vmlinux)
		return "no-vmlinux";

	const struct op_bpf_function *function = op_bpf_find(&kernels->bpf, address);
	struct op_module *module;

	if (function)
		return image_name_of(function);
	if (!is_in_text(kernels->linux_kernel, address) &&
	    !op_failed(op_modules_find(&kernels->modules, address, time_ns, &module)) && module)
		return module->name;
	return path_or(kernels->linux_kernel, "vmlinux");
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

/* Code comes and goes at these addresses, so the name is part of the frame. */
static uint32_t named_frame(struct op_slice *slice, uint32_t image, uint64_t offset,
			    const struct op_symbol *symbol)
{
	struct op_frame frame = { image, OP_NONE, offset };

	if (symbol)
		frame.symbol = op_slice_symbol(slice, symbol->start, symbol->size, symbol->name);
	if (image == OP_NONE || (symbol && frame.symbol == OP_NONE))
		return OP_NONE;
	return op_slice_named_frame(slice, &frame);
}

static uint32_t bpf_frame(struct op_slice *slice, uint32_t domain,
			  const struct op_bpf_function *function, uint64_t address)
{
	const struct op_image image = { .kind = OP_IMAGE_MODULE,
					.domain = domain,
					.path = image_name_of(function) };
	const struct op_symbol symbol = { function->start, function->end - function->start,
					  function->name };

	return named_frame(slice, op_slice_image(slice, &image), address, &symbol);
}

static uint32_t add_module_image(struct op_slice *slice, uint32_t domain,
				 const struct op_module *module)
{
	const struct op_image image = {
		.kind = OP_IMAGE_MODULE,
		.domain = domain,
		.path = module->name,
		.identity.build_id = module->build_id,
		.start = module->start,
		.end = module->start + module->size,
	};

	return op_slice_image(slice, &image);
}

static uint32_t module_frame(const struct op_output *output, uint32_t domain,
			     struct op_module *module, uint64_t address)
{
	uint32_t image =
		op_memoize(&module->image, output, add_module_image(output->slice, domain, module));
	uint64_t offset = address - module->start;

	return named_frame(output->slice, image, offset, op_symtab_find(module->symbols, offset));
}

uint32_t op_kernels_local_frame(struct op_kernels *kernels, const struct op_output *output,
				struct op_known_domain *domain, uint64_t address, uint64_t time_ns)
{
	const struct op_kernel *kernel = kernels->linux_kernel;
	uint32_t position = domain->id.id;

	if (kernels->no_vmlinux)
		return op_memoize(&kernels->unknown_frame, output,
				  no_vmlinux_frame(output, position));
	if (is_in_text(kernel, address))
		return kernel_frame(output, domain, kernel, address);

	const struct op_bpf_function *function = op_bpf_find(&kernels->bpf, address);
	struct op_module *module;

	if (function)
		return bpf_frame(output->slice, position, function, address);
	if (op_failed(op_modules_find(&kernels->modules, address, time_ns, &module)))
		return OP_NONE;
	if (module)
		return module_frame(output, position, module, address);
	if (!kernel->base) /* its addresses are hidden */
		return kernel_frame(output, domain, kernel, address);
	return op_memoize(&kernels->unknown_frame, output,
			  op_output_bucket(output, OP_IMAGE_UNPLACED, position, "vmlinux-unknown"));
}

uint32_t op_kernels_xen_frame(const struct op_kernels *kernels, const struct op_output *output,
			      struct op_known_domain *domain, uint64_t address)
{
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
	if (op_kernel_has_names(kernel) && !is_in_text(kernel, address))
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
