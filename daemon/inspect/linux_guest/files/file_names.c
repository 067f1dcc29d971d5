// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/files/file_names.h"

#include "daemon/inspect/linux_guest/files/guest_binary.h"
#include "daemon/machine/shares.h"

/* What is known of one image of the slice. */
struct naming {
	const struct op_guest_binary *binary;
	const char *why_unnamed;
};

/* An image lacks the build-id if it was added before the binary's head could be read. */
static bool is_image_of(const struct op_image *image, const struct op_guest_binary *binary)
{
	const struct op_identity *a = &image->identity, *b = &binary->facts.identity;

	return a->inode == b->inode && a->device == b->device && a->size == b->size &&
	       a->mtime_ns == b->mtime_ns && (image->kind == OP_IMAGE_VDSO) == !!binary->vdso &&
	       (!a->build_id.size || op_build_id_equal(&a->build_id, &b->build_id)) &&
	       !strcmp(image->path, binary->path);
}

static struct naming find_binary(const struct op_map *binaries, const struct op_image *image)
{
	const struct op_guest_binary *found = NULL;

	op_map_each(entry, binaries) {
		const struct op_guest_binary *binary = entry->value;

		if (!is_image_of(image, binary))
			continue;
		if (found && !image->identity.build_id.size)
			return (struct naming){ NULL, "the guest ran several files that cannot be "
						      "told apart from this one" };
		if (!found || binary->names.stretches.count > found->names.stretches.count)
			found = binary;
	}
	return (struct naming){ found, NULL };
}

static bool name_frame(struct op_linux_view *view, struct op_slice *slice, struct op_frame *frame,
		       struct naming *naming)
{
	const struct op_stretch *stretch =
		op_known_names_find(&naming->binary->names, frame->offset);

	if (!stretch || !stretch->function.name) {
		if (!stretch || !naming->why_unnamed)
			naming->why_unnamed = op_guest_binary_why_unnamed(naming->binary, stretch);
		return true;
	}

	const struct op_symbol *function = &stretch->function;
	const size_t size = strlen(function->name) + 1, nr_symbols = slice->symbols.count;

	if (size > view->text_left) {
		naming->why_unnamed = "the guest's names took more room than one guest is given";
		return true;
	}
	frame->symbol = op_slice_symbol(slice, function->start, function->size, function->name);
	if (slice->symbols.count > nr_symbols)
		op_linux_spend_text(view, size);
	return frame->symbol != OP_NONE;
}

static bool explain(struct op_slice *slice, uint32_t image, const struct naming *naming)
{
	return (!naming->binary && !naming->why_unnamed) ||
	       op_slice_explain(slice, image, naming->why_unnamed);
}

bool op_file_names_settle(const struct op_map *binaries, struct op_linux_view *view,
			  struct op_slice *slice, uint32_t domain)
{
	op_autofree struct naming *namings = calloc(slice->images.count + 1, sizeof(*namings));
	const size_t room = op_fair_room(OP_SLICE_TEXT_ROOM, slice->text_size, 0);

	if (!namings)
		return false;
	view->text_left = OP_MIN(view->text_left, room);
	for (size_t i = 0; i < slice->images.count; i++) {
		const struct op_image *image = &slice->images.items[i];

		if (image->domain == domain &&
		    (image->kind == OP_IMAGE_FILE || image->kind == OP_IMAGE_VDSO))
			namings[i] = find_binary(binaries, image);
	}
	op_vec_each(frame, &slice->frames)
		if (frame->symbol == OP_NONE && namings[frame->image].binary &&
		    !name_frame(view, slice, frame, &namings[frame->image]))
			return false;
	for (size_t i = 0; i < slice->images.count; i++)
		if (!explain(slice, i, &namings[i]))
			return false;
	return true;
}
