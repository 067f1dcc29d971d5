// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/names.h"

#include "libutil/map.h"
#include "pp/symbols/demangle.h"
#include "pp/symbols/search.h"

struct namer {
	const struct op_slice *slice;
	const struct op_naming *naming;
	const struct op_notifier *notifier;
	struct op_names *names;
	struct op_index by_address;
};

/* The function of @image that @match describes; its unnamed code if that has no name. */
static uint32_t function_of(struct namer *namer, uint32_t image, struct op_match match)
{
	struct op_names *names = namer->names;
	struct op_function function = { .image = image,
					.address = match.start,
					.size = match.size };
	op_autobuffer struct op_buffer readable = { 0 };
	uint64_t hash = op_hash(image, match.start);

	op_index_each(id, &namer->by_address, hash) {
		const struct op_function *known = &names->functions.items[id];

		if (known->image == image && known->address == match.start &&
		    (known->raw_name && match.name ? !strcmp(known->raw_name, match.name)
						   : known->raw_name == match.name))
			return id;
	}
	if (match.name) {
		op_demangle(&readable, match.name, namer->naming->demangle);
		function.raw_name = op_arena_strdup(&names->arena, match.name);
		function.name = op_arena_strdup(&names->arena, op_buffer_text(&readable));
		if (!function.raw_name || !function.name || readable.failed)
			return OP_NONE;
	}
	if (!op_index_add(&namer->by_address, hash, names->functions.count) ||
	    !op_vec_push(&names->functions, function))
		return OP_NONE;
	return names->functions.count - 1;
}

static struct op_error *name_image(struct namer *namer, uint32_t id)
{
	const struct op_slice *slice = namer->slice;
	const struct op_image *image = &slice->images.items[id];
	op_cleanup(op_search_free) struct op_search search = { .naming = namer->naming,
							       .image = image,
							       .notifier = namer->notifier };
	op_cleanup(op_functions_free) struct op_functions functions = { 0 };
	op_autofiles struct op_files files = { 0 };
	uint64_t address;

	if (image->kind == OP_IMAGE_FILE || image->kind == OP_IMAGE_VDSO)
		OP_TRY(op_search_binary(&search, &files.binary));
	if (files.binary) {
		if (!op_object_has_symtab(files.binary))
			OP_TRY(op_search_debug(&search, files.binary, false, &files.debug));
		op_vec_each(frame, &slice->frames)
			if (frame->image == id &&
			    op_object_address_of(files.binary, frame->offset, &address))
				OP_TRY_ALLOC(op_vec_push(&functions.wanted.list, address));
		OP_TRY(op_functions_find(&functions, &files, image->kind == OP_IMAGE_VDSO,
					 namer->notifier));
	}
	op_vec_each(frame, &slice->frames) {
		struct op_match match = { 0 };

		if (frame->image != id)
			continue;
		address = frame->offset;
		if (frame->symbol != OP_NONE) {
			const struct op_captured_symbol *symbol =
				&slice->symbols.items[frame->symbol];

			match = (struct op_match){ .name = symbol->name,
						   .start = symbol->start,
						   .size = symbol->size };
		} else if (files.binary &&
			   op_object_address_of(files.binary, frame->offset, &address)) {
			op_functions_at(&functions, address, &match);
		}

		struct op_place place = { .function = function_of(namer, id, match),
					  .outer = OP_NONE,
					  .address = address };

		OP_TRY_ALLOC(place.function != OP_NONE);
		namer->names->places.items[frame - slice->frames.items] = place;
	}
	return NULL;
}

struct op_error *op_names_build(const struct op_slice *slice, const struct op_naming *naming,
				const struct op_notifier *notifier, struct op_names **ret)
{
	op_cleanup(op_names_freep) struct op_names *names = calloc(1, sizeof(*names));
	struct namer namer = { slice, naming, notifier, names, { 0 } };
	struct op_error *err = NULL;

	OP_TRY_ALLOC(names && op_vec_reserve(&names->places, slice->frames.count));
	OP_TRY_ALLOC(names->origins = op_arena_alloc(
			     &names->arena, slice->images.count * sizeof(*names->origins)));
	names->places.count = slice->frames.count;
	for (uint32_t id = 0; !err && id < slice->images.count; id++)
		err = name_image(&namer, id);
	op_index_free(&namer.by_address);
	if (!err)
		*ret = op_steal(names);
	return err;
}

void op_names_free(struct op_names *names)
{
	if (!names)
		return;
	op_vec_free(&names->functions);
	op_vec_free(&names->places);
	op_arena_free(&names->arena);
	free(names);
}
