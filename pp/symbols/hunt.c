// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/hunt.h"

#include <errno.h>
#include <stdarg.h>

#include "libop/store/binaries.h"
#include "libutil/file.h"
#include "pp/symbols/damage.h"
#include "pp/symbols/problem.h"

#define MAX_FOLDER_DEPTH 16
/* A guest's disk may be made to have no end. A kernel has some 6,000 modules and folders. */
#define MAX_GUEST_ENTRIES 200000

static bool is_over(struct op_hunt *hunt)
{
	hunt->out_of_memory |= op_memory_was_refused();
	return hunt->found || hunt->out_of_memory;
}

struct op_error *op_hunt_finish(struct op_hunt *hunt, struct op_object **ret)
{
	op_autoobject struct op_object *damaged = op_steal(hunt->damaged);

	OP_TRY_ALLOC(hunt->found || !is_over(hunt));
	*ret = hunt->found ?: op_steal(damaged);
	return NULL;
}

/* The search for a debug file comes by the binary again, which has been checked. */
static bool is_the_sound_binary(const struct op_hunt *hunt, const struct op_object *candidate)
{
	return hunt->binary && !hunt->binary->damage &&
	       op_identity_is_same_file(&hunt->binary->identity, &candidate->identity);
}

/* Why @candidate cannot serve. If it can, notes its damage in it. */
static struct op_error *judge(struct op_hunt *hunt, struct op_object *candidate)
{
	struct op_error *objection = hunt->object_to(hunt, candidate);
	const struct op_build_id *id = &candidate->identity.build_id;

	if (objection && id->size && !op_build_id_equal(id, &hunt->build_id))
		return objection;
	if (!is_the_sound_binary(hunt, candidate))
		candidate->damage = op_object_damage(candidate);
	/* Damage makes a file look stripped, or like another build, so it is the truer cause. */
	if (objection && candidate->damage) {
		op_error_free(objection);
		return op_steal(candidate->damage);
	}
	return objection;
}

static struct op_error *examine(struct op_hunt *hunt, struct op_rooted_path where)
{
	op_autoobject struct op_object *candidate = NULL;
	const struct op_identity *known =
		hunt->binary ? &hunt->binary->identity : &hunt->search->image->identity;

	OP_TRY_ALLOC(where.path && op_strings_intern(&hunt->search->tried, where.path));
	OP_TRY(op_object_open(where, known, &candidate));
	OP_TRY(op_object_outcome(candidate, judge(hunt, candidate)));
	if (!candidate->damage)
		hunt->found = op_steal(candidate);
	else if (!hunt->damaged)
		hunt->damaged = op_steal(candidate);
	return NULL;
}

static void try_file(struct op_hunt *hunt, struct op_rooted_path where)
{
	op_autoerror struct op_error *err = examine(hunt, where);

	if (!err || err->code == OP_ERR_NOT_FOUND || err->errnum == ENOTDIR)
		return;
	if (err->code == OP_ERR_NO_MEMORY)
		hunt->out_of_memory = true;
	else if (!hunt->search->rejection)
		hunt->search->rejection = op_steal(err);
}

/* The path must begin with the prefix of @root, unless that is NULL. */
static op_printf_like(3) void try_path(struct op_hunt *hunt, const struct op_guest_root *root,
				       const char *format, ...)
{
	op_autofree char *path = NULL;
	va_list arguments;

	if (is_over(hunt))
		return;
	va_start(arguments, format);
	if (vasprintf(&path, format, arguments) < 0)
		path = NULL;
	va_end(arguments);
	try_file(hunt, (struct op_rooted_path){ root, .path = path });
}

void op_hunt_here(struct op_hunt *hunt, struct op_span folder, const char *name)
{
	try_path(hunt, NULL, "%.*s/%s", OP_SPAN_ARGS(folder), name);
}

void op_hunt_everywhere(struct op_hunt *hunt, struct op_span folder, const char *name)
{
	const struct op_naming *naming = hunt->search->naming;
	const char *const tops[] = { naming->archive, naming->root, "" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(tops); i++)
		if (tops[i])
			try_path(hunt, NULL, "%s%.*s/%s", tops[i], OP_SPAN_ARGS(folder), name);
}

void op_hunt_in_guest(struct op_hunt *hunt, struct op_span folder, const char *name)
{
	const struct op_guest_root *root = hunt->search->root;

	if (root)
		try_path(hunt, root, "%s%.*s/%s", root->prefix, OP_SPAN_ARGS(folder), name);
}

void op_hunt_at_home(struct op_hunt *hunt, struct op_span folder, const char *name)
{
	if (hunt->search->inside_guest)
		op_hunt_in_guest(hunt, folder, name);
	else
		op_hunt_everywhere(hunt, folder, name);
}

/* The kernel writes a module's name with underscores, whatever its file has. */
static bool is_module_file(const char *file, const char *module)
{
	for (; *module; file++, module++)
		if (*file != *module && !(*file == '-' && *module == '_'))
			return false;
	return !strcmp(file, ".ko") || !strcmp(file, ".ko.debug");
}

/* The look for the files called @name, through one tree of folders. */
struct descent {
	struct op_hunt *hunt;
	const struct op_guest_root *root;
	const char *name;
	uint64_t entries_left;
};

static void descend(struct descent *descent, const char *folder, unsigned depth)
{
	struct op_hunt *hunt = descent->hunt;
	bool module = hunt->search->image->kind == OP_IMAGE_MODULE;
	op_cleanup(closedirp) DIR *listing =
		is_over(hunt) ? NULL
			      : op_rooted_path_list(
					(struct op_rooted_path){ descent->root, .path = folder });

	for (struct dirent *entry;
	     listing && !is_over(hunt) && descent->entries_left && (entry = readdir(listing));) {
		op_autobuffer struct op_buffer path = { 0 };

		descent->entries_left--;
		if (!strcmp(entry->d_name, descent->name) ||
		    (module && is_module_file(entry->d_name, descent->name)))
			try_path(hunt, descent->root, "%s/%s", folder, entry->d_name);
		if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) ||
		    entry->d_name[0] == '.' || depth == MAX_FOLDER_DEPTH)
			continue;
		op_buffer_printf(&path, "%s/%s", folder, entry->d_name);
		hunt->out_of_memory |= path.failed;
		descend(descent, op_buffer_text(&path), depth + 1);
	}
}

static bool is_base_name(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

void op_hunt_image_path(struct op_hunt *hunt, const char *name)
{
	const char *const *folder = hunt->search->naming->image_path;

	for (; is_base_name(name) && folder && *folder; folder++) {
		op_hunt_here(hunt, op_span_of(*folder), name);
		descend(&(struct descent){ hunt, NULL, name, UINT64_MAX }, *folder, 0);
	}
}

void op_hunt_guest_modules(struct op_hunt *hunt, const char *name)
{
	const struct op_guest_root *root = hunt->search->root;
	op_autobuffer struct op_buffer folder = { 0 };

	if (!root || !is_base_name(name))
		return;
	op_buffer_printf(&folder, "%s/lib/modules", root->prefix);
	hunt->out_of_memory |= folder.failed;
	descend(&(struct descent){ hunt, root, name, MAX_GUEST_ENTRIES }, op_buffer_text(&folder),
		0);
}

void op_hunt_build_id(struct op_hunt *hunt, const char *suffix)
{
	const char *const *folder = hunt->search->naming->image_path;
	struct op_build_id_text id = op_build_id_text(&hunt->build_id);
	char name[sizeof(id.hex) + 32];

	if (hunt->build_id.size < 2)
		return;
	snprintf(name, sizeof(name), ".build-id/%.2s/%s%s", id.hex, id.hex + 2, suffix);
	op_hunt_in_guest(hunt, op_span_of(OP_DEBUG_FOLDER), name);
	op_hunt_everywhere(hunt, op_span_of(OP_DEBUG_FOLDER), name);
	for (; folder && *folder; folder++)
		op_hunt_here(hunt, op_span_of(*folder), name);
}

static void try_copy(struct op_hunt *hunt, const char *profile, const struct op_identity *identity)
{
	op_autofree char *path = op_binaries_path(profile, identity);

	hunt->out_of_memory |= !path;
	if (!is_over(hunt))
		try_file(hunt, (struct op_rooted_path){ .path = path, .is_capture = true });
}

/* A guest's image has no fingerprint, so it takes a copy only if no other has its id and size. */
static void try_only_copy(struct op_hunt *hunt, const char *profile)
{
	struct op_binary_name stem = op_binary_name(&hunt->search->image->identity);
	op_autobuffer struct op_buffer folder = { 0 }, only = { 0 };
	unsigned count = 0;

	op_buffer_printf(&folder, "%s/" OP_BINARIES_FOLDER, profile);

	op_cleanup(closedirp) DIR *listing = op_folder_list(AT_FDCWD, op_buffer_text(&folder));

	for (const char *name; listing && (name = op_folder_next(listing));) {
		struct op_span rest = op_span_of(name);

		if (op_span_eat(&rest, stem.text) && op_span_eat(&rest, "-") && !count++)
			op_buffer_printf(&only, "%s/%s", op_buffer_text(&folder), name);
	}
	hunt->out_of_memory |= folder.failed || only.failed;
	if (count == 1 && !is_over(hunt))
		try_file(hunt, (struct op_rooted_path){ .path = only.data, .is_capture = true });
}

void op_hunt_captured(struct op_hunt *hunt)
{
	const struct op_identity *identity = &hunt->search->image->identity;
	const char *const *folder = hunt->search->naming->profile_folders;
	struct op_identity plain = *identity;

	plain.fingerprint = (struct op_fingerprint){ 0 };
	for (; folder && *folder && !is_over(hunt); folder++) {
		try_copy(hunt, *folder, identity);
		/* An earlier release may have made a copy, in the same profile. */
		if (op_fingerprint_is_whole(&identity->fingerprint))
			try_copy(hunt, *folder, &plain);
		else if (hunt->search->inside_guest)
			try_only_copy(hunt, *folder);
	}
}

void op_hunt_debuginfod(struct op_hunt *hunt, enum op_download what)
{
	if (is_over(hunt) || !hunt->search->debuginfod || !hunt->build_id.size)
		return;

	op_autofree char *path = op_debuginfod_get(hunt->search->debuginfod, what, &hunt->build_id);

	if (path)
		try_path(hunt, NULL, "%s", path);
}
