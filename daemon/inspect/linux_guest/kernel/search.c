// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/kernel/search.h"

#include "daemon/inspect/linux_guest/kernel/find_layout.h"

void op_kernel_search_clear(struct op_kernel_search *search)
{
	op_kernel_free(op_steal(search->kernel));
	op_error_free(op_steal(search->error));
	op_error_free(op_steal(search->image_error));
	search->image_unreadable = false;
	free(op_steal(search->layout));
	op_error_free(op_steal(search->layout_error));
}

static struct op_error *find_layout(struct op_kernel_search *search,
				    const struct op_guest_frames *frames,
				    const struct op_guest_landmarks *landmarks)
{
	op_autofree struct op_linux_layout *layout = malloc(sizeof(*layout));

	OP_TRY_ALLOC(layout);
	OP_TRY(op_guest_find_layout(frames, landmarks, layout));
	search->layout = op_steal(layout);
	search->kernel_root = landmarks->kernel_root;
	return NULL;
}

static struct op_error *find_in_memory(struct op_kernel_search *search, struct op_guest_entry entry)
{
	const struct op_guest_ref *guest = &search->guest;
	struct op_vcpu_reading first = { .vcpu = 0 };
	struct op_guest_landmarks landmarks;

	if (entry.address)
		guest->vmm->ops->read_vcpus(guest, &first, 1);
	if (!first.found)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "it has no 64-bit system-call entry, so it is still booting, "
				    "or 32-bit, or not Linux");

	struct op_guest_space space = op_guest_space(guest, &first.registers);

	OP_TRY(op_guest_find_kernel(&space, entry, &landmarks, &search->kernel));
	if (search->wants_layout)
		search->layout_error = find_layout(search, &space.frames, &landmarks);
	return NULL;
}

void op_kernel_search_run(struct op_kernel_search *search)
{
	op_cleanup(op_kernel_freep) struct op_kernel *image = NULL;
	struct op_guest_entry entry = search->guest.vmm->ops->read_entry(&search->guest);

	search->entry = entry.address;
	search->under_shim = entry.shim_advice;
	if (search->known_entry && entry.address == search->known_entry)
		return;
	if (entry.shim_advice) {
		search->error = op_error_new(OP_ERR_UNSUPPORTED, "%s", entry.shim_advice);
		return;
	}
	if (search->image && (entry.address || !search->image_tried)) {
		search->image_tried = true;
		search->image_error = op_kernel_read_file(search->image, &image);
		search->image_unreadable = search->image_error;
	}
	search->error = find_in_memory(search, entry);
	if (!image || !entry.address)
		return;

	search->image_error = op_guest_place_kernel(entry, search->kernel, image);
	if (search->image_error)
		return;
	if (search->error && search->wants_layout)
		search->layout_error = op_steal(search->error);
	op_error_free(op_steal(search->error));
	op_kernel_free(search->kernel);
	search->kernel = op_steal(image);
}
