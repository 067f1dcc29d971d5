// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/kernel_frames.h"

static bool is_in_text(const struct op_kernel *kernel, uint64_t address)
{
	return kernel && address - kernel->base < kernel->text_size;
}

static const char *image_name_of(const struct op_kernel_function *function)
{
	return strncmp(function->name, "bpf_", 4) ? "trampolines" : "bpf";
}

static const char *path_or(const struct op_kernel *kernel, const char *name)
{
	return kernel && kernel->path ? kernel->path : name;
}

const char *op_system_image_name(const struct op_attributor *attributor,
				 const struct op_placing *sample, uint64_t address)
{
	struct op_machine *machine = sample->machine;

	if (sample->mode == OP_MODE_XEN)
		return path_or(attributor->machines->hypervisor, "xen-syms");
	if (sample->is_opaque)
		return sample->mode == OP_MODE_KERNEL ? path_or(machine->kernel, "") : "";
	if (machine->hides_kernel)
		return "no-vmlinux";

	const struct op_kernel_function *function =
		op_kernel_code_find(&machine->kernel_code, address);
	struct op_module *module;

	if (function)
		return image_name_of(function);
	if (!is_in_text(machine->kernel, address) &&
	    op_machine_module(machine, address, sample->time_ns, &module) && module)
		return module->name;
	return path_or(machine->kernel, "vmlinux");
}

static uint32_t add_kernel_image(const struct op_output *output, const struct op_machine *machine,
				 enum op_image_kind kind, const struct op_kernel *kernel)
{
	struct op_image image = {
		.kind = kind,
		.domain = machine->memos.domain.id,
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

static struct op_draft_frame frame_in(uint32_t image, const struct op_kernel *kernel,
				      uint64_t address)
{
	return op_draft_at(image, address - (kernel ? kernel->base : 0),
			   op_kernel_has_names(kernel) ? kernel->symbols : NULL);
}

static struct op_draft_frame kernel_frame(const struct op_output *output,
					  struct op_machine *machine, uint64_t address)
{
	uint32_t image =
		op_memoize(&machine->memos.kernel, output,
			   add_kernel_image(output, machine, OP_IMAGE_KERNEL, machine->kernel));

	return frame_in(image, machine->kernel, address);
}

static struct op_draft_frame hypervisor_frame(const struct op_attributor *attributor,
					      struct op_machine *machine, uint64_t address)
{
	const struct op_output *output = &attributor->output;
	const struct op_kernel *hypervisor = attributor->machines->hypervisor;
	uint32_t image = op_memoize(&machine->memos.hypervisor, output,
				    add_kernel_image(output, machine, OP_IMAGE_XEN, hypervisor));

	return frame_in(image, hypervisor, address);
}

/* The one place in an @image of @machine that keeps no offsets. */
static struct op_draft_frame bucket_frame(const struct op_output *output,
					  const struct op_machine *machine, struct op_memo *memo,
					  struct op_image image)
{
	image.domain = machine->memos.domain.id;
	return op_draft_at(op_memoize(memo, output, op_slice_image(output->slice, &image)), 0,
			   NULL);
}

static const char *why_in_bucket(const struct op_placing *sample, enum op_image_kind kind)
{
	if (op_machine_is_opaque(sample->machine))
		return sample->machine->why_opaque
			       ?: "its kernel had not been found yet when these samples were taken";
	if (sample->is_opaque)
		return "it had more names than one guest may add to a profile; record with a "
		       "longer period";
	if (kind == OP_IMAGE_GUEST_MODULES)
		return "this is a BPF program, a trampoline or a module's start-up code, which "
		       "only "
		       "a profiler in the guest can name; or its module could not be read in time";
	if (op_source_class(sample->raw->source) != OP_CLASS_LOOKS)
		return "xenoprof does not tell which program ran; record cycles with "
		       "--source=auto, or use --source=xen-timer";
	return "the process or its mapping was gone before it could be read; a CPU of dom0's own "
	       "lessens that";
}

struct op_draft_frame op_bucket_frame(const struct op_output *output,
				      const struct op_placing *sample, enum op_mode mode)
{
	struct op_machine *machine = sample->machine;
	bool is_user = mode == OP_MODE_USER;
	struct op_image bucket = { .kind = is_user ? OP_IMAGE_GUEST_USER : OP_IMAGE_GUEST_MODULES };

	/* Its range keeps it apart from the timer's bucket, which has another reason. */
	if (is_user && !sample->is_opaque && op_is_traced(sample)) {
		bucket.end = 1;
		bucket.why_unnamed =
			"Xen's trace tells an address and no process, and this one fits "
			"no process beyond doubt; the addresses of a program that is "
			"built with -pie do";
		return bucket_frame(output, machine, &machine->memos.unowned, bucket);
	}
	bucket.why_unnamed = why_in_bucket(sample, bucket.kind);
	return bucket_frame(output, machine,
			    is_user ? &machine->memos.programs : &machine->memos.modules, bucket);
}

/* Code comes and goes at these addresses, so the name is part of the frame. */
static struct op_draft_frame generated_frame(struct op_slice *slice, uint32_t domain,
					     const struct op_kernel_function *function,
					     uint64_t address)
{
	const struct op_image image = { .kind = OP_IMAGE_MODULE,
					.domain = domain,
					.path = image_name_of(function) };
	uint32_t symbol = op_slice_symbol(slice, function->start, function->end - function->start,
					  function->name);

	return (struct op_draft_frame){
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
static struct op_draft_frame module_frame(const struct op_output *output, uint32_t domain,
					  struct op_module *module, uint64_t address)
{
	uint32_t image =
		op_memoize(&module->image, output, add_module_image(output->slice, domain, module));
	struct op_draft_frame draft = op_draft_at(image, address - module->start, NULL);
	const struct op_symbol *symbol = op_symtab_find(module->symbols, draft.frame.offset);

	if (symbol)
		draft.frame.symbol =
			op_slice_symbol(output->slice, symbol->start, symbol->size, symbol->name);
	if (symbol && draft.frame.symbol == OP_NONE)
		draft.frame.image = OP_NONE;
	return draft;
}

static struct op_draft_frame unplaced_frame(const struct op_output *output,
					    struct op_machine *machine)
{
	const struct op_image unplaced = { .kind = OP_IMAGE_UNPLACED, .path = "vmlinux-unknown" };
	const struct op_image hidden = {
		.kind = OP_IMAGE_KERNEL,
		.flags = OP_IMAGE_NO_VMLINUX,
		.why_unnamed = "it was recorded with --no-vmlinux; record without that option",
	};

	return bucket_frame(output, machine, &machine->memos.unplaced_kernel,
			    machine->hides_kernel ? hidden : unplaced);
}

/* For kernel code that is not in the kernel's own text, as far as that is known. */
static struct op_draft_frame frame_beside_kernel(const struct op_output *output,
						 const struct op_placing *sample, uint64_t address)
{
	struct op_machine *machine = sample->machine;
	uint32_t domain = machine->memos.domain.id;
	const struct op_kernel_function *function =
		op_kernel_code_find(&machine->kernel_code, address);
	struct op_module *module;

	if (function)
		return generated_frame(output->slice, domain, function, address);
	if (!op_machine_module(machine, address, sample->time_ns, &module))
		return op_draft_at(OP_NONE, 0, NULL);
	if (module)
		return module_frame(output, domain, module, address);
	if (!machine->kernel || !machine->kernel->base) /* its addresses are hidden */
		return kernel_frame(output, machine, address);
	return machine->is_guest ? op_bucket_frame(output, sample, OP_MODE_KERNEL)
				 : unplaced_frame(output, machine);
}

static struct op_draft_frame opaque_frame(const struct op_output *output,
					  const struct op_placing *sample, enum op_mode mode,
					  uint64_t address)
{
	struct op_machine *machine = sample->machine;

	if (mode == OP_MODE_USER ||
	    (op_kernel_has_names(machine->kernel) && !is_in_text(machine->kernel, address)))
		return op_bucket_frame(output, sample, mode);
	return kernel_frame(output, machine, address);
}

struct op_draft_frame op_system_frame(const struct op_attributor *attributor,
				      const struct op_placing *sample, enum op_mode mode,
				      uint64_t address)
{
	const struct op_output *output = &attributor->output;
	struct op_machine *machine = sample->machine;

	if (mode == OP_MODE_XEN || op_machine_is_hypervisor_address(machine, address))
		return hypervisor_frame(attributor, machine, address);
	if (sample->is_opaque || (machine->is_guest && mode == OP_MODE_USER))
		return opaque_frame(output, sample, mode, address);
	if (machine->hides_kernel)
		return unplaced_frame(output, machine);
	return is_in_text(machine->kernel, address) ? kernel_frame(output, machine, address)
						    : frame_beside_kernel(output, sample, address);
}

struct op_draft_frame op_stale_frame(const struct op_output *output,
				     const struct op_placing *sample)
{
	struct op_machine *machine = sample->machine;
	/* Its range, which no real kernel has, keeps it apart from one that only lacks symbols. */
	const struct op_image kernel = {
		.kind = OP_IMAGE_KERNEL,
		.end = 1,
		.why_unnamed =
			"on AMD processors, Xen logs a stale address for HVM and PVH guests; "
			"record with --source=auto or --source=xen-timer",
	};

	return sample->mode == OP_MODE_USER
		       ? op_bucket_frame(output, sample, OP_MODE_USER)
		       : bucket_frame(output, machine, &machine->memos.stale, kernel);
}

/* A bucket with one function, so that a report by function tells it from unnamed code. */
static struct op_draft_frame named_bucket_frame(const struct op_output *output,
						const struct op_machine *machine,
						struct op_memo *memo, const char *name)
{
	const struct op_image bucket = { .kind = OP_IMAGE_UNPLACED, .path = name };
	struct op_draft_frame draft = bucket_frame(output, machine, memo, bucket);

	draft.frame.symbol = op_slice_symbol(output->slice, 0, 1, name);
	if (draft.frame.symbol == OP_NONE)
		draft.frame.image = OP_NONE;
	return draft;
}

struct op_draft_frame op_addressless_frame(const struct op_output *output,
					   struct op_machine *machine)
{
	return named_bucket_frame(output, machine, &machine->memos.no_address, OP_NO_ADDRESS);
}

struct op_draft_frame op_gap_frame(const struct op_output *output, struct op_machine *machine)
{
	return named_bucket_frame(output, machine, &machine->memos.missing_callers,
				  "[missing callers]");
}

struct op_draft_frame op_shim_frame(const struct op_output *output, struct op_machine *machine,
				    enum op_mode mode)
{
	const struct op_image shim = {
		.kind = OP_IMAGE_UNPLACED,
		.path = "[shim]",
		.why_unnamed = "this is the PV shim, a second Xen inside the guest, whose symbols "
			       "the host does not have",
	};
	const struct op_image unknown = {
		.kind = OP_IMAGE_UNPLACED,
		.path = "[unknown]",
		.why_unnamed =
			"under the PV shim only the address tells kernel from user, and on "
			"AMD processors Xen logs a stale one; record with --source=xen-timer",
	};

	return mode == OP_MODE_UNKNOWN
		       ? bucket_frame(output, machine, &machine->memos.unknown_under_shim, unknown)
		       : bucket_frame(output, machine, &machine->memos.shim, shim);
}

const char *op_kvm_guest_image_name(enum op_mode mode)
{
	return mode == OP_MODE_USER ? OP_KVM_GUEST_USER : OP_KVM_GUEST_KERNEL;
}

struct op_draft_frame op_kvm_guest_frame(const struct op_output *output,
					 const struct op_placing *sample)
{
	struct op_machine_memos *memos = &sample->machine->memos;
	struct op_memo *memo =
		sample->mode == OP_MODE_USER ? &memos->kvm_guest_user : &memos->kvm_guest_kernel;

	return named_bucket_frame(output, sample->machine, memo,
				  op_kvm_guest_image_name(sample->mode));
}
