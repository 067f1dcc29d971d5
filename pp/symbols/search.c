// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/search.h"

#include <errno.h>
#include <stdarg.h>
#include <zlib.h>

#include "libop/store/binaries.h"
#include "libutil/clock.h"
#include "libutil/file.h"

#define MAX_FOLDER_DEPTH 16

/* A look for one file, through many places. Once it is over, further tries do nothing. */
struct hunt {
	struct op_search *search;
	/* Why @candidate is not the file wanted, or NULL. */
	struct op_error *(*object_to)(const struct hunt *hunt, const struct op_object *candidate);
	struct op_build_id build_id;
	uint32_t crc;	  /* of a debug file, if there is no build-id */
	bool needs_dwarf; /* else a symbol table */

	struct op_object *found;
	bool out_of_memory;
};

void op_search_free(struct op_search *search)
{
	op_strings_free(&search->tried);
	op_error_free(op_steal(search->rejection));
}

static bool is_over(const struct hunt *hunt)
{
	return hunt->found || hunt->out_of_memory;
}

static struct op_error *finish(struct hunt *hunt, struct op_object **ret)
{
	OP_TRY_ALLOC(hunt->found || !hunt->out_of_memory);
	*ret = hunt->found;
	return NULL;
}

static struct op_error *examine(struct hunt *hunt, const char *path)
{
	op_autoobject struct op_object *candidate = NULL;

	OP_TRY_ALLOC(op_strings_intern(&hunt->search->tried, path));
	OP_TRY(op_object_open(path, &candidate));
	if (hunt->object_to)
		OP_TRY(hunt->object_to(hunt, candidate));
	hunt->found = op_steal(candidate);
	return NULL;
}

static op_printf_like(2) void try_path(struct hunt *hunt, const char *format, ...)
{
	op_autofree char *path = NULL;
	va_list arguments;

	if (is_over(hunt))
		return;
	va_start(arguments, format);
	if (vasprintf(&path, format, arguments) < 0)
		path = NULL;
	va_end(arguments);

	op_autoerror struct op_error *err = path ? examine(hunt, path) : op_error_no_memory();

	if (!err || err->code == OP_ERR_NOT_FOUND || err->errnum == ENOTDIR)
		return;
	if (err->code == OP_ERR_NO_MEMORY)
		hunt->out_of_memory = true;
	else if (!hunt->search->rejection)
		hunt->search->rejection = op_steal(err);
}

/* Tries the absolute path @folder/@name in the archive, below --root, and as it is. */
static void try_everywhere(struct hunt *hunt, struct op_span folder, const char *name)
{
	const struct op_naming *naming = hunt->search->naming;
	const char *const tops[] = { naming->archive, naming->root, "" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(tops); i++)
		if (tops[i])
			try_path(hunt, "%s%.*s/%s", tops[i], OP_SPAN_ARGS(folder), name);
}

static struct op_span folder_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (struct op_span){ path, slash - path } : op_span_of(".");
}

/* The kernel writes a module's name with underscores, whatever its file has. */
static bool is_module_file(const char *file, const char *module)
{
	for (; *module; file++, module++)
		if (*file != *module && !(*file == '-' && *module == '_'))
			return false;
	return !strcmp(file, ".ko") || !strcmp(file, ".ko.debug");
}

/* Tries the files called @name anywhere below @folder. */
static void try_below(struct hunt *hunt, const char *folder, const char *name, unsigned depth)
{
	bool module = hunt->search->image->kind == OP_IMAGE_MODULE;
	op_cleanup(closedirp) DIR *listing = is_over(hunt) ? NULL : opendir(folder);

	for (struct dirent *entry; listing && !is_over(hunt) && (entry = readdir(listing));) {
		op_autobuffer struct op_buffer path = { 0 };

		if (!strcmp(entry->d_name, name) || (module && is_module_file(entry->d_name, name)))
			try_path(hunt, "%s/%s", folder, entry->d_name);
		if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) ||
		    entry->d_name[0] == '.' || depth == MAX_FOLDER_DEPTH)
			continue;
		op_buffer_printf(&path, "%s/%s", folder, entry->d_name);
		hunt->out_of_memory |= path.failed;
		try_below(hunt, op_buffer_text(&path), name, depth + 1);
	}
}

static void try_image_path(struct hunt *hunt, const char *name)
{
	const char *const *folder = hunt->search->naming->image_path;

	for (; name[0] && folder && *folder; folder++) {
		try_path(hunt, "%s/%s", *folder, name);
		try_below(hunt, *folder, name, 0);
	}
}

static void try_build_id(struct hunt *hunt, const char *suffix)
{
	const char *const *folder = hunt->search->naming->image_path;
	struct op_build_id_text id = op_build_id_text(&hunt->build_id);
	char name[sizeof(id.hex) + 32];

	if (hunt->build_id.size < 2)
		return;
	snprintf(name, sizeof(name), ".build-id/%.2s/%s%s", id.hex, id.hex + 2, suffix);
	try_everywhere(hunt, op_span_of(OP_DEBUG_FOLDER), name);
	for (; folder && *folder; folder++)
		try_path(hunt, "%s/%s", *folder, name);
}

static void try_debuginfod(struct hunt *hunt, enum op_download what)
{
	if (is_over(hunt) || !hunt->search->debuginfod || !hunt->build_id.size)
		return;

	op_autofree char *path = op_debuginfod_get(hunt->search->debuginfod, what, &hunt->build_id);

	if (path)
		try_path(hunt, "%s", path);
}

static void try_captured(struct hunt *hunt)
{
	const char *const *folder = hunt->search->naming->profile_folders;

	for (; folder && *folder && !is_over(hunt); folder++) {
		op_autofree char *path = op_binaries_path(*folder, &hunt->search->image->identity);

		hunt->out_of_memory |= !path;
		try_path(hunt, "%s", path);
	}
}

static void try_recorded_path(struct hunt *hunt)
{
	const char *path = hunt->search->image->path;

	if (path[0] == '/')
		try_everywhere(hunt, folder_of(path), op_path_base(path));
	if (hunt->search->image->kind != OP_IMAGE_VDSO)
		try_image_path(hunt, op_path_base(path));
}

/*
 * An old profile has only a time, which a plain copy loses. So another time is allowed, except in
 * this machine's own file when the user has said that the files are elsewhere.
 */
static bool may_be_old_file(const struct op_search *search, const struct op_object *candidate)
{
	const struct op_image *image = search->image;

	return !(search->naming->root || search->naming->archive) ||
	       strcmp(candidate->path, image->path) != 0 ||
	       image->identity.mtime_ns / OP_NS_PER_S == candidate->identity.mtime_ns / OP_NS_PER_S;
}

static bool is_recorded_file(const struct op_search *search, const struct op_object *candidate)
{
	const struct op_image *image = search->image;
	const struct op_identity *recorded = &image->identity, *found = &candidate->identity;

	if (recorded->build_id.size)
		return op_identity_matches(recorded, found);
	if (image->flags & OP_IMAGE_OLD)
		return may_be_old_file(search, candidate);
	/* It is yet to be checked against the captured symbols. */
	if (op_image_is_kernel_code(image))
		return true;
	if (!strcmp(candidate->path, image->path))
		return op_identity_matches(recorded, found);
	/* A copy has an inode of its own, and archivers round times to the second. */
	return !found->build_id.size && recorded->size == found->size &&
	       recorded->mtime_ns / OP_NS_PER_S == found->mtime_ns / OP_NS_PER_S;
}

static struct op_error *object_to_binary(const struct hunt *hunt, const struct op_object *candidate)
{
	const struct op_image *image = hunt->search->image;

	if (!is_recorded_file(hunt->search, candidate))
		return op_error_new(OP_ERR_EXISTS, "%s is not the file that was recorded",
				    candidate->path);
	if (!op_image_is_kernel_code(image) && !op_object_has_code(candidate))
		return op_error_new(OP_ERR_UNSUPPORTED, "%s is a debug file, and has no code",
				    candidate->path);
	return NULL;
}

/* Objects in silence: any other file at the path is judged again, after the captured copy. */
static struct op_error *object_to_changed(const struct hunt *hunt,
					  const struct op_object *candidate)
{
	if (candidate->identity.size == hunt->search->image->identity.size &&
	    !op_failed(object_to_binary(hunt, candidate)))
		return NULL;
	return op_error_new(OP_ERR_NOT_FOUND, "%s has changed", candidate->path);
}

/*
 * All files of one build-id and size share a captured copy, and any user can run an altered file
 * that has both. So the file at the image's own path goes first, if that path led to what ran.
 */
static void try_original(struct hunt *hunt)
{
	const struct op_image *image = hunt->search->image;

	if (!hunt->build_id.size || image->kind == OP_IMAGE_VDSO || image->path[0] != '/' ||
	    (image->flags & (OP_IMAGE_DELETED | OP_IMAGE_FOREIGN)))
		return;
	hunt->object_to = object_to_changed;
	try_everywhere(hunt, folder_of(image->path), op_path_base(image->path));
	hunt->object_to = NULL;
}

struct op_error *op_search_binary(struct op_search *search, struct op_object **ret)
{
	const struct op_image *image = search->image;
	struct hunt hunt = { .search = search, .build_id = image->identity.build_id };

	if (!op_image_is_kernel_code(image) && !(image->flags & OP_IMAGE_OLD)) {
		try_original(&hunt);
		/* A captured copy is known by its name. */
		try_captured(&hunt);
	}
	hunt.object_to = object_to_binary;
	try_recorded_path(&hunt);
	try_build_id(&hunt, "");
	if (!op_image_is_kernel_code(image))
		try_debuginfod(&hunt, OP_DOWNLOAD_BINARY);
	return finish(&hunt, ret);
}

static uint32_t crc_of(const struct op_object *object)
{
	uint8_t block[65536];
	uLong crc = 0;
	ssize_t got;

	for (uint64_t at = 0; (got = op_file_pread(object->fd, block, sizeof(block), at)) > 0;
	     at += got)
		crc = crc32(crc, block, got);
	return crc;
}

static struct op_error *object_to_build(const struct hunt *hunt, const struct op_object *candidate)
{
	if (hunt->build_id.size ? op_build_id_equal(&hunt->build_id, &candidate->identity.build_id)
				: hunt->crc == crc_of(candidate))
		return NULL;
	return op_error_new(OP_ERR_EXISTS, "%s is of another build", candidate->path);
}

static struct op_error *object_to_debug(const struct hunt *hunt, const struct op_object *candidate)
{
	if (!(hunt->needs_dwarf ? op_object_has_dwarf(candidate) : op_object_has_symtab(candidate)))
		return op_error_new(OP_ERR_NOT_FOUND, "%s is stripped", candidate->path);
	return object_to_build(hunt, candidate);
}

static void try_link_beside(struct hunt *hunt, const char *binary, const char *link)
{
	op_autobuffer struct op_buffer hidden = { 0 }, global = { 0 };
	struct op_span folder = folder_of(binary);

	op_buffer_printf(&hidden, "%.*s/.debug", OP_SPAN_ARGS(folder));
	op_buffer_printf(&global, OP_DEBUG_FOLDER "%.*s", OP_SPAN_ARGS(folder));
	hunt->out_of_memory |= hidden.failed || global.failed;
	try_everywhere(hunt, folder, link);
	try_everywhere(hunt, op_buffer_span(&hidden), link);
	try_everywhere(hunt, op_buffer_span(&global), link);
}

static void try_debuglink(struct hunt *hunt, const struct op_object *binary)
{
	const char *recorded = hunt->search->image->path;
	const char *link = op_object_debuglink(binary, &hunt->crc);

	if (!link)
		return;
	if (recorded[0] == '/') {
		/* A kernel's path is as the user gave it, and may be a link. */
		op_autofree char *real = realpath(recorded, NULL);

		try_link_beside(hunt, recorded, link);
		if (real && strcmp(real, recorded) != 0)
			try_link_beside(hunt, real, link);
	}
	try_image_path(hunt, link);
}

struct op_error *op_search_debug(struct op_search *search, const struct op_object *binary,
				 bool needs_dwarf, struct op_object **ret)
{
	struct hunt hunt = {
		.search = search,
		.object_to = object_to_debug,
		.build_id = binary ? binary->identity.build_id : search->image->identity.build_id,
		.needs_dwarf = needs_dwarf,
	};

	try_build_id(&hunt, ".debug");
	if (binary)
		try_debuglink(&hunt, binary);
	/* What ran may be a stripped copy of a file that is at hand. */
	if (binary && hunt.build_id.size)
		try_recorded_path(&hunt);
	try_debuginfod(&hunt, OP_DOWNLOAD_DEBUG);
	return finish(&hunt, ret);
}

struct op_error *op_search_shared_dwarf(struct op_search *search, const struct op_object *debug,
					struct op_object **ret)
{
	struct hunt hunt = { .search = search, .object_to = object_to_build };
	const char *link = op_object_altlink(debug, &hunt.build_id);

	if (!link)
		return finish(&hunt, ret);
	try_build_id(&hunt, ".debug");
	if (link[0] == '/') {
		try_everywhere(&hunt, folder_of(link), op_path_base(link));
	} else {
		/* A file in .build-id is often a link, and the path starts where that leads. */
		op_autofree char *real = realpath(debug->path, NULL);

		try_path(&hunt, "%.*s/%s", OP_SPAN_ARGS(folder_of(real ?: debug->path)), link);
	}
	try_image_path(&hunt, op_path_base(link));
	try_debuginfod(&hunt, OP_DOWNLOAD_DEBUG);
	return finish(&hunt, ret);
}
