// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/kernels.h"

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
	return address >= kernels->xen_start && address < kernels->xen_end;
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

static struct op_step step_in(uint32_t image, const struct op_kernel *kernel, uint64_t address)
{
	return op_step_at(image, address - (kernel ? kernel->base : 0),
			  op_kernel_has_names(kernel) ? kernel->symbols : NULL);
}

static struct op_step kernel_step(const struct op_output *output, struct op_known_domain *domain,
				  const struct op_kernel *kernel, uint64_t address)
{
	uint32_t image = op_memoize(&domain->kernel_image, output,
				    add_image(output, OP_IMAGE_KERNEL, domain->id.id, kernel));

	return step_in(image, kernel, address);
}

/* The one place in an image that keeps no offsets. */
static struct op_step bucket_step(const struct op_output *output, struct op_memo *memo,
				  const struct op_image *image)
{
	return op_step_at(op_memoize(memo, output, op_slice_image(output->slice, image)), 0, NULL);
}

/* Code comes and goes at these addresses, so the name is part of the frame. */
static struct op_step bpf_step(struct op_slice *slice, uint32_t domain,
			       const struct op_bpf_function *function, uint64_t address)
{
	const struct op_image image = { .kind = OP_IMAGE_MODULE,
					.domain = domain,
					.path = image_name_of(function) };
	uint32_t symbol = op_slice_symbol(slice, function->start, function->end - function->start,
					  function->name);

	return (struct op_step){
		.frame = { symbol == OP_NONE ? OP_NONE : op_slice_image(slice, &image), symbol,
			   address },
	};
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

/* Named at once: looking up the next caller may show that the module is gone. */
static struct op_step module_step(const struct op_output *output, uint32_t domain,
				  struct op_module *module, uint64_t address)
{
	uint32_t image =
		op_memoize(&module->image, output, add_module_image(output->slice, domain, module));
	struct op_step step = op_step_at(image, address - module->start, NULL);
	const struct op_symbol *symbol = op_symtab_find(module->symbols, step.frame.offset);

	if (symbol)
		step.frame.symbol =
			op_slice_symbol(output->slice, symbol->start, symbol->size, symbol->name);
	if (symbol && step.frame.symbol == OP_NONE)
		step.frame.image = OP_NONE;
	return step;
}

static struct op_step unknown_step(struct op_kernels *kernels, const struct op_output *output,
				   uint32_t domain)
{
	const struct op_image unplaced = { .kind = OP_IMAGE_UNPLACED,
					   .domain = domain,
					   .path = "vmlinux-unknown" };
	const struct op_image no_vmlinux = {
		.kind = OP_IMAGE_KERNEL,
		.flags = OP_IMAGE_NO_VMLINUX,
		.domain = domain,
		.why_unnamed = "it was recorded with --no-vmlinux; record without that option",
	};

	return bucket_step(output, &kernels->unknown_image,
			   kernels->no_vmlinux ? &no_vmlinux : &unplaced);
}

struct op_step op_kernels_local_step(struct op_kernels *kernels, const struct op_output *output,
				     struct op_known_domain *domain, uint64_t address,
				     uint64_t time_ns)
{
	const struct op_kernel *kernel = kernels->linux_kernel;

	if (kernels->no_vmlinux)
		return unknown_step(kernels, output, domain->id.id);
	if (is_in_text(kernel, address))
		return kernel_step(output, domain, kernel, address);

	const struct op_bpf_function *function = op_bpf_find(&kernels->bpf, address);
	struct op_module *module;

	if (function)
		return bpf_step(output->slice, domain->id.id, function, address);
	if (op_failed(op_modules_find(&kernels->modules, address, time_ns, &module)))
		return op_step_at(OP_NONE, 0, NULL);
	if (module)
		return module_step(output, domain->id.id, module, address);
	if (!kernel->base) /* its addresses are hidden */
		return kernel_step(output, domain, kernel, address);
	return unknown_step(kernels, output, domain->id.id);
}

struct op_step op_kernels_xen_step(const struct op_kernels *kernels, const struct op_output *output,
				   struct op_known_domain *domain, uint64_t address)
{
	uint32_t image = op_memoize(&domain->xen_image, output,
				    add_image(output, OP_IMAGE_XEN, domain->id.id, kernels->xen));

	return step_in(image, kernels->xen, address);
}

struct op_step op_guest_step(const struct op_output *output, struct op_known_domain *guest,
			     enum op_mode mode, uint64_t address)
{
	const struct op_kernel *kernel = guest->kernel;

	if (mode == OP_MODE_USER)
		return bucket_step(
			output, &guest->user_image,
			&(struct op_image){ OP_IMAGE_GUEST_USER, .domain = guest->id.id });
	if (op_kernel_has_names(kernel) && !is_in_text(kernel, address))
		return bucket_step(
			output, &guest->modules_image,
			&(struct op_image){ OP_IMAGE_GUEST_MODULES, .domain = guest->id.id });
	return kernel_step(output, guest, kernel, address);
}

struct op_step op_stale_step(const struct op_output *output, struct op_known_domain *guest,
			     enum op_mode mode)
{
	if (mode == OP_MODE_USER)
		return op_guest_step(output, guest, mode, 0);

	/* Its range, which no real kernel has, keeps it apart from one that only lacks symbols. */
	const struct op_image image = {
		.kind = OP_IMAGE_KERNEL,
		.domain = guest->id.id,
		.end = 1,
		.why_unnamed =
			"on AMD processors, Xen logs a stale address for HVM and PVH guests; "
			"record with --source=auto or --source=xen-timer",
	};

	return bucket_step(output, &guest->stale_image, &image);
}

struct op_step op_shim_step(const struct op_output *output, struct op_known_domain *guest,
			    enum op_mode mode)
{
	const struct op_image shim = {
		.kind = OP_IMAGE_UNPLACED,
		.domain = guest->id.id,
		.path = "[shim]",
		.why_unnamed = "this is the PV shim, a second Xen inside the guest, whose symbols "
			       "the host does not have",
	};
	const struct op_image unknown = {
		.kind = OP_IMAGE_UNPLACED,
		.domain = guest->id.id,
		.path = "[unknown]",
		.why_unnamed =
			"under the PV shim only the address tells kernel from user, and on "
			"AMD processors Xen logs a stale one; record with --source=xen-timer",
	};

	return mode == OP_MODE_UNKNOWN ? bucket_step(output, &guest->unknown_image, &unknown)
				       : bucket_step(output, &guest->shim_image, &shim);
}
