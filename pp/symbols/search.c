// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/search.h"

#include "libutil/file.h"
#include "pp/symbols/hunt.h"
#include "pp/symbols/likeness.h"

void op_search_free(struct op_search *search)
{
	op_strings_free(&search->tried);
	op_error_free(op_steal(search->rejection));
}

/*
 * A guest's size and time say nothing of a file outside it. A module needs no build-id, since its
 * file is checked against the captured symbols, and then adds only lines.
 */
static bool may_leave_home(const struct op_hunt *hunt)
{
	return !hunt->search->inside_guest || hunt->build_id.size ||
	       hunt->search->image->kind == OP_IMAGE_MODULE;
}

static void try_recorded_path(struct op_hunt *hunt)
{
	const struct op_image *image = hunt->search->image;

	if (image->path[0] == '/')
		op_hunt_at_home(hunt, op_folder_of(image->path), op_path_base(image->path));
	if (image->kind == OP_IMAGE_MODULE)
		op_hunt_guest_modules(hunt, image->path);
	if (image->kind != OP_IMAGE_VDSO && may_leave_home(hunt))
		op_hunt_image_path(hunt, op_path_base(image->path));
}

static struct op_error *object_to_binary(const struct op_hunt *hunt,
					 const struct op_object *candidate)
{
	return op_object_to_binary(hunt->search, candidate);
}

/* A captured copy is known by its name, and needs no build-id or time of its own. */
static struct op_error *object_to_copy(const struct op_hunt *hunt,
				       const struct op_object *candidate)
{
	if (op_fingerprint_conflict(&hunt->search->image->identity.fingerprint,
				    &candidate->identity.fingerprint))
		return op_error_new(OP_ERR_EXISTS, "%s is a copy of another build",
				    candidate->path);
	return NULL;
}

/* Objects in silence: any other file at the path is judged again, after the captured copy. */
static struct op_error *object_to_changed(const struct op_hunt *hunt,
					  const struct op_object *candidate)
{
	const struct op_fingerprint *found = &candidate->identity.fingerprint;
	struct op_search *search = hunt->search;

	if (op_is_unchanged(search, candidate))
		return NULL;
	if (op_fingerprints_differ(&search->image->identity.fingerprint, found, OP_PART_LINK_CRC))
		search->later_link_crc = found->parts[OP_PART_LINK_CRC];
	return op_error_new(OP_ERR_NOT_FOUND, "%s has changed", candidate->path);
}

/*
 * All files of one build-id, size and fingerprint share a captured copy, and any user can make an
 * altered file that has all three. So the file at the image's own path goes first, if that path led
 * to what ran.
 */
static void try_original(struct op_hunt *hunt)
{
	const struct op_image *image = hunt->search->image;

	if (!hunt->build_id.size || image->kind == OP_IMAGE_VDSO || image->path[0] != '/' ||
	    (image->flags & (OP_IMAGE_DELETED | OP_IMAGE_FOREIGN)))
		return;
	hunt->object_to = object_to_changed;
	op_hunt_everywhere(hunt, op_folder_of(image->path), op_path_base(image->path));
}

struct op_error *op_search_binary(struct op_search *search, struct op_object **ret)
{
	const struct op_image *image = search->image;
	struct op_hunt hunt = { .search = search, .build_id = image->identity.build_id };

	if (!op_image_is_kernel_code(image) && !(image->flags & OP_IMAGE_OLD) &&
	    !search->inside_guest) {
		try_original(&hunt);

		bool is_original = hunt.found;

		hunt.object_to = object_to_copy;
		op_hunt_captured(&hunt);
		search->is_captured = hunt.found && !is_original;
	}
	hunt.object_to = object_to_binary;
	try_recorded_path(&hunt);
	op_hunt_build_id(&hunt, "");
	if (search->inside_guest && hunt.build_id.size && !op_image_is_kernel_code(image)) {
		/* This machine may have run the same build, or have it unstripped as a debug file.
		 */
		op_hunt_captured(&hunt);
		op_hunt_build_id(&hunt, ".debug");
	}
	if (!op_image_is_kernel_code(image))
		op_hunt_debuginfod(&hunt, OP_DOWNLOAD_BINARY);
	if (hunt.found || hunt.damaged)
		op_error_free(op_steal(search->rejection));
	return op_hunt_finish(&hunt, ret);
}

static struct op_error *object_to_build(const struct op_hunt *hunt,
					const struct op_object *candidate)
{
	if (hunt->build_id.size ? op_build_id_equal(&hunt->build_id, &candidate->identity.build_id)
				: hunt->crc == op_object_crc(candidate))
		return NULL;
	return op_error_new(OP_ERR_EXISTS, "%s is of another build", candidate->path);
}

static bool has_what_is_lacking(const struct op_hunt *hunt, const struct op_object *candidate)
{
	if (hunt->needs_dwarf)
		return op_object_has_dwarf(candidate);
	return hunt->binary && op_object_has_symtab(hunt->binary)
		       ? op_object_has_local_symbols(candidate)
		       : op_object_has_symtab(candidate);
}

static struct op_error *object_to_debug(const struct op_hunt *hunt,
					const struct op_object *candidate)
{
	if (!has_what_is_lacking(hunt, candidate))
		return op_error_new(OP_ERR_NOT_FOUND, "%s is stripped", candidate->path);
	OP_TRY(object_to_build(hunt, candidate));
	return op_object_to_debug_file(hunt->search, hunt->binary, candidate);
}

static void try_link_beside(struct op_hunt *hunt, const char *binary, const char *link)
{
	op_autobuffer struct op_buffer hidden = { 0 }, global = { 0 };
	struct op_span folder = op_folder_of(binary);

	op_buffer_printf(&hidden, "%.*s/.debug", OP_SPAN_ARGS(folder));
	op_buffer_printf(&global, OP_DEBUG_FOLDER "%.*s", OP_SPAN_ARGS(folder));
	hunt->out_of_memory |= hidden.failed || global.failed;
	op_hunt_at_home(hunt, folder, link);
	op_hunt_at_home(hunt, op_buffer_span(&hidden), link);
	op_hunt_at_home(hunt, op_buffer_span(&global), link);
}

static void try_debuglink(struct op_hunt *hunt, const struct op_object *binary)
{
	const char *recorded = hunt->search->image->path;
	const char *link = op_object_debuglink(binary, &hunt->crc);

	if (!link)
		return;
	if (recorded[0] == '/') {
		/* A kernel's path is as the user gave it, and may be a link. */
		op_autofree char *real =
			hunt->search->inside_guest ? NULL : realpath(recorded, NULL);

		try_link_beside(hunt, recorded, link);
		if (real && strcmp(real, recorded) != 0)
			try_link_beside(hunt, real, link);
	}
	if (may_leave_home(hunt))
		op_hunt_image_path(hunt, link);
}

struct op_error *op_search_debug(struct op_search *search, const struct op_object *binary,
				 bool needs_dwarf, struct op_object **ret)
{
	struct op_hunt hunt = {
		.search = search,
		.object_to = object_to_debug,
		.build_id = binary ? binary->identity.build_id : search->image->identity.build_id,
		.binary = binary,
		.needs_dwarf = needs_dwarf,
	};

	op_hunt_build_id(&hunt, ".debug");
	if (binary)
		try_debuglink(&hunt, binary);
	/* What ran may be a stripped copy of a file that is at hand. */
	if (binary && hunt.build_id.size)
		try_recorded_path(&hunt);
	op_hunt_debuginfod(&hunt, OP_DOWNLOAD_DEBUG);
	return op_hunt_finish(&hunt, ret);
}

static void try_altlink(struct op_hunt *hunt, const struct op_object *debug, const char *link)
{
	if (debug->root && link[0] == '/') {
		op_hunt_in_guest(hunt, op_folder_of(link), op_path_base(link));
	} else if (debug->root) {
		op_hunt_in_guest(hunt, op_folder_of(op_rooted_path_inner(op_object_path(debug))),
				 link);
	} else if (link[0] == '/') {
		op_hunt_everywhere(hunt, op_folder_of(link), op_path_base(link));
	} else {
		/* A file in .build-id is often a link, and the path starts where that leads. */
		op_autofree char *real = realpath(debug->path, NULL);

		op_hunt_here(hunt, op_folder_of(real ?: debug->path), link);
	}
}

/* The paths of sources are among what it holds, and those of @debug are opened on this machine. */
static struct op_error *object_to_guests(const struct op_hunt *hunt,
					 const struct op_object *candidate)
{
	if (candidate->root)
		return op_error_new(OP_ERR_NOT_FOUND, "%s is a guest's", candidate->path);
	return object_to_build(hunt, candidate);
}

struct op_error *op_search_shared_dwarf(struct op_search *search, const struct op_object *debug,
					struct op_object **ret)
{
	struct op_hunt hunt = { .search = search,
				.object_to = debug->root ? object_to_build : object_to_guests };
	const char *link = op_object_altlink(debug, &hunt.build_id);

	if (!link)
		return op_hunt_finish(&hunt, ret);
	op_hunt_build_id(&hunt, ".debug");
	try_altlink(&hunt, debug, link);
	op_hunt_image_path(&hunt, op_path_base(link));
	op_hunt_debuginfod(&hunt, OP_DOWNLOAD_DEBUG);
	return op_hunt_finish(&hunt, ret);
}
