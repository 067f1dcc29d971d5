// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/code.h"

#define MAX_FUNCTION_SIZE (UINT64_C(16) << 20)

struct op_error *op_files_reopen(struct op_files *files, const struct op_slice *slice,
				 const struct op_names *names, uint32_t image)
{
	const struct op_image_origin *origin = &names->origins[image];
	const struct op_identity *recorded = &slice->images.items[image].identity;

	if (origin->file.path)
		OP_TRY(op_object_open(origin->file, recorded, &files->binary));
	if (origin->debug_file.path)
		OP_TRY(op_object_open(origin->debug_file, recorded, &files->debug));
	if (origin->shared_dwarf.path)
		OP_TRY(op_object_open(origin->shared_dwarf, recorded, &files->shared_dwarf));
	if (files->binary && recorded->build_id.size &&
	    !op_identity_matches(recorded, &files->binary->identity))
		return op_error_new(OP_ERR_BUSY, "%s changed while it was being read; try again",
				    origin->file.path);
	return NULL;
}

const struct op_object *op_files_code(const struct op_files *files)
{
	if (files->binary && op_object_has_code(files->binary))
		return files->binary;
	return files->debug && op_object_has_code(files->debug) ? files->debug : NULL;
}

struct op_error *op_code_read(const struct op_object *object, uint64_t address, uint64_t size,
			      struct op_buffer *out)
{
	size = OP_MIN(size, MAX_FUNCTION_SIZE);

	void *room = op_buffer_reserve(out, size);

	OP_TRY_ALLOC(room);
	op_buffer_resize(out, out->size + op_object_read(object, address, room, size));
	return NULL;
}

void op_open_images_close(struct op_open_images *open)
{
	for (size_t i = 0; i < OP_NR_OPEN_IMAGES; i++)
		op_files_close(&open->slots[i].files);
}

/* Sets *@ret to the file with the code of @image, which may be NULL. */
static struct op_error *find_code(const struct op_slice *slice, const struct op_names *names,
				  uint32_t image, struct op_open_images *open,
				  const struct op_object **ret)
{
	op_autofiles struct op_files files = { 0 };

	for (size_t i = 0; i < OP_MIN(open->nr_opened, OP_NR_OPEN_IMAGES); i++) {
		if (open->slots[i].image == image) {
			*ret = op_files_code(&open->slots[i].files);
			return *ret ? op_object_check_steady(*ret) : NULL;
		}
	}
	OP_TRY(op_files_reopen(&files, slice, names, image));

	struct op_open_image *slot = &open->slots[open->nr_opened++ % OP_NR_OPEN_IMAGES];

	op_files_close(&slot->files);
	*slot = (struct op_open_image){ image, files };
	files = (struct op_files){ 0 };
	*ret = op_files_code(&slot->files);
	return NULL;
}

struct op_error *op_function_code(const struct op_slice *slice, const struct op_names *names,
				  uint32_t function, struct op_open_images *open,
				  struct op_buffer *out)
{
	const struct op_function *wanted = &names->functions.items[function];
	const struct op_object *code = NULL;

	if (wanted->linked)
		OP_TRY(find_code(slice, names, wanted->image, open, &code));
	return code ? op_code_read(code, wanted->address, wanted->padded_size, out) : NULL;
}
