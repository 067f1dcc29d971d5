// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/names.h"

#include <inttypes.h>

#include "libutil/file.h"
#include "pp/symbols/demangle.h"
#include "pp/symbols/folding.h"
#include "pp/symbols/guest.h"
#include "pp/symbols/origin.h"
#include "pp/symbols/problem.h"

#define NR_RECENT 1024

/* A function of the image in hand, with the texts that its resolution lends. */
struct recent {
	const char *raw_name, *file;
	uint64_t address;
	uint32_t id;
};

struct builder {
	const struct op_slice *slice;
	const struct op_naming *naming;
	struct op_names *names;
	struct op_debuginfod *debuginfod;
	struct op_site *sites; /* one for each frame, image by image */
	size_t *ends;	       /* by image: where its sites end */
	bool linker_can_fold;  /* of the image in hand */
	struct recent recent[NR_RECENT];
};

void op_names_free(struct op_names *names)
{
	if (!names)
		return;
	op_vec_free(&names->functions);
	op_vec_free(&names->places);
	free(names->origins);
	free(names->roots);
	op_strings_free(&names->strings);
	op_index_free(&names->function_index);
	free(names);
}

static void builder_free(struct builder *builder)
{
	op_names_free(builder->names);
	op_debuginfod_close(builder->debuginfod);
	free(builder->sites);
	free(builder->ends);
}

/* Replaces *@text, which may be NULL, with the copy that the names own. */
static bool keep(struct builder *builder, const char **text)
{
	return !*text || (*text = op_strings_intern(&builder->names->strings, *text));
}

const char *op_placeholder_stem(const struct op_image *image)
{
	return image->kind == OP_IMAGE_VDSO ? "[vdso]" : op_path_base(image->path);
}

static struct op_error *list_folded(struct builder *builder, const struct op_folding *folding,
				    const struct op_folded **ret)
{
	size_t count = folding->raw_names.count;
	struct op_folded *list =
		op_arena_alloc(&builder->names->strings.arena, (count + 1) * sizeof(*list));

	OP_TRY_ALLOC(list);
	for (size_t i = 0; i < count; i++) {
		op_autobuffer struct op_buffer name = { 0 };

		op_demangle(&name, folding->raw_names.items[i], builder->naming->demangle);
		OP_TRY(op_buffer_check(&name));
		list[i] = (struct op_folded){ op_buffer_text(&name), folding->raw_names.items[i] };
		OP_TRY_ALLOC(keep(builder, &list[i].name) && keep(builder, &list[i].raw_name));
	}
	list[count] = (struct op_folded){ 0 };
	*ret = list;
	return NULL;
}

/* Appends the name to show for @function, and lists in it what @match says was folded into it. */
static struct op_error *put_name(struct builder *builder, struct op_function *function,
				 const struct op_match *match, struct op_buffer *out)
{
	op_cleanup(op_folding_free) struct op_folding folding = { 0 };

	if (match)
		OP_TRY(op_folding_find(match, builder->linker_can_fold, &folding));
	if (folding.raw_names.count) {
		OP_TRY(list_folded(builder, &folding, &function->folded));
		op_put_folded_name(out, &folding, builder->naming->demangle);
	} else {
		op_demangle(out, function->raw_name, builder->naming->demangle);
	}
	return op_buffer_check(out);
}

/* @match is NULL for an inlined function. */
static struct op_error *add_function(struct builder *builder, struct op_function function,
				     const struct op_match *match, uint32_t *ret)
{
	struct op_names *names = builder->names;
	op_autobuffer struct op_buffer readable = { 0 };

	OP_TRY_ALLOC(keep(builder, &function.raw_name) && keep(builder, &function.file));

	uint64_t hash =
		op_hash(op_hash(function.image, function.address), (uintptr_t)function.raw_name);

	op_index_each(id, &names->function_index, hash) {
		const struct op_function *known = &names->functions.items[id];

		/* Inlined functions have no address, so it is the file that tells them apart. */
		if (known->image == function.image && known->address == function.address &&
		    known->raw_name == function.raw_name && known->inlined == function.inlined &&
		    known->file == function.file) {
			*ret = id;
			return NULL;
		}
	}
	if (function.raw_name) {
		OP_TRY(put_name(builder, &function, match, &readable));
		function.name = op_buffer_text(&readable);
	} else if (function.size) {
		op_buffer_printf(&readable, "%s+0x%" PRIx64,
				 op_placeholder_stem(&builder->slice->images.items[function.image]),
				 function.address);
		OP_TRY(op_buffer_check(&readable));
		function.placeholder = op_buffer_text(&readable);
	}
	*ret = names->functions.count;
	OP_TRY_ALLOC(keep(builder, &function.name) && keep(builder, &function.placeholder) &&
		     op_vec_push(&names->functions, function) &&
		     op_index_add(&names->function_index, hash, *ret));
	return NULL;
}

/* Most sites lie in a function that has been added, and need not have its name hashed again. */
static struct op_error *add_own_function(struct builder *builder, struct op_function function,
					 const struct op_match *match, uint32_t *ret)
{
	struct recent *recent = &builder->recent[op_hash(0, function.address) % NR_RECENT];

	if (function.raw_name && recent->raw_name == function.raw_name &&
	    recent->file == function.file && recent->address == function.address) {
		*ret = recent->id;
		return NULL;
	}
	OP_TRY(add_function(builder, function, match, ret));
	*recent = (struct recent){ function.raw_name, function.file, function.address, *ret };
	return NULL;
}

/* Makes place @at the one of @inlining, and appends a place for its call. */
static struct op_error *split_place(struct builder *builder, uint32_t image,
				    const struct op_inlining *inlining, uint32_t at)
{
	struct op_names *names = builder->names;
	struct op_place call = names->places.items[at];
	struct op_function function = {
		.image = image,
		.raw_name = inlining->raw_name,
		.file = inlining->definition.file,
		.line = inlining->definition.line,
		.inlined = true,
	};

	call.file = inlining->call.file;
	call.line = inlining->call.line;
	OP_TRY_ALLOC(keep(builder, &call.file) && op_vec_push(&names->places, call));
	names->places.items[at].outer = names->places.count - 1;
	return add_function(builder, function, NULL, &names->places.items[at].function);
}

static struct op_error *add_place(struct builder *builder, uint32_t image,
				  const struct op_positions *lines, const struct op_site *site)
{
	struct op_names *names = builder->names;
	struct op_place *place = &names->places.items[site->frame];
	const struct op_source_line *line =
		site->linked && lines->found ? op_positions_at(lines, site->address) : NULL;
	struct op_function function = {
		.image = image,
		.raw_name = site->function.name,
		.address = site->function.start,
		.size = site->function.size,
		.padded_size = site->function.padded_size,
		.linked = site->linked && site->function.name,
	};

	*place = (struct op_place){ .outer = OP_NONE, .address = site->address };
	if (site->unnamed.size) {
		function.address = site->unnamed.start;
		function.size = function.padded_size = site->unnamed.size;
	}
	if (line && function.raw_name) {
		function.file = op_positions_at(lines, function.address)->entry.file;
		function.line = op_positions_at(lines, function.address)->entry.line;
	}
	OP_TRY(add_own_function(builder, function, &site->function, &place->function));
	if (!line)
		return NULL;

	place->file = line->position.file;
	place->line = line->position.line;
	OP_TRY_ALLOC(keep(builder, &place->file));
	for (uint32_t at = site->frame, id = line->inlining; id != OP_NONE;
	     at = names->places.count - 1, id = lines->inlinings.items[id].outer)
		OP_TRY(split_place(builder, image, &lines->inlinings.items[id], at));
	return NULL;
}

static struct op_error *find_roots(struct builder *builder, const struct op_slice *slice)
{
	struct op_names *names = builder->names;

	OP_TRY_ALLOC(names->roots = calloc(slice->domains.count + 1, sizeof(*names->roots)));
	for (size_t i = 0; i < slice->domains.count; i++)
		if (op_is_guest(slice, i))
			OP_TRY(op_guest_root_find(&slice->domains.items[i], builder->naming,
						  &names->strings, &names->roots[i]));
	return NULL;
}

/* Xen's image has the domain that it worked for, but is no code of that domain. */
static const struct op_guest_root *root_of(const struct op_names *names,
					   const struct op_image *image)
{
	if (image->domain == OP_NONE || image->kind == OP_IMAGE_XEN ||
	    !names->roots[image->domain].folder)
		return NULL;
	return &names->roots[image->domain];
}

/* The image's files are closed again before those of the next are opened. */
static struct op_error *name_image(struct builder *builder, const struct op_slice *slice,
				   uint32_t image, const struct op_notifier *notifier)
{
	size_t start = image ? builder->ends[image - 1] : 0;
	const struct op_image *found = &slice->images.items[image];
	op_cleanup(op_resolution_free) struct op_resolution resolution = {
		.slice = slice,
		.search = { builder->naming, found, notifier, builder->debuginfod,
			    op_image_is_inside_guest(slice, found),
			    root_of(builder->names, found) },
		.sites = builder->sites + start,
		.nr_sites = builder->ends[image] - start,
	};

	if (!resolution.nr_sites)
		return NULL;
	errno = 0;
	OP_TRY(op_resolve(&resolution));
	memset(builder->recent, 0, sizeof(builder->recent));
	builder->linker_can_fold = op_linker_can_fold(&resolution.files);
	op_site_each(site, &resolution) OP_TRY(add_place(builder, image, &resolution.lines, site));
	OP_TRY_ALLOC(!op_memory_was_refused());
	return op_origin_describe(&resolution, &builder->names->strings,
				  &builder->names->origins[image]);
}

static struct op_error *group_frames(struct builder *builder, const struct op_slice *slice)
{
	size_t *ends = builder->ends = calloc(slice->images.count + 1, sizeof(*ends));

	builder->sites = calloc(slice->frames.count + 1, sizeof(*builder->sites));
	OP_TRY_ALLOC(ends && builder->sites);
	op_vec_each(frame, &slice->frames)
		ends[frame->image + 1]++;
	for (size_t i = 1; i < slice->images.count; i++)
		ends[i] += ends[i - 1];
	for (size_t i = 0; i < slice->frames.count; i++)
		builder->sites[ends[slice->frames.items[i].image]++].frame = i;
	return NULL;
}

struct op_error *op_names_build(const struct op_slice *slice, const struct op_naming *naming,
				const struct op_notifier *notifier, struct op_names **ret)
{
	op_cleanup(builder_free) struct builder builder = { .slice = slice, .naming = naming };
	struct op_names *names = builder.names = calloc(1, sizeof(*names));

	OP_TRY_ALLOC(names);
	names->origins = calloc(slice->images.count + 1, sizeof(*names->origins));
	OP_TRY_ALLOC(names->origins && op_vec_reserve(&names->places, slice->frames.count));
	names->places.count = slice->frames.count;
	if (naming->debuginfod)
		OP_TRY(op_debuginfod_open(notifier, &builder.debuginfod));
	OP_TRY(find_roots(&builder, slice));
	OP_TRY(group_frames(&builder, slice));
	for (uint32_t image = 0; image < slice->images.count; image++)
		OP_TRY(name_image(&builder, slice, image, notifier));
	*ret = op_steal(builder.names);
	return NULL;
}
