// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/split_search.h"

#include "libutil/buffer.h"
#include "libutil/file.h"
#include "pp/symbols/hunt.h"
#include "pp/symbols/problem.h"
#include "pp/symbols/search.h"

static void release(struct op_split_holder *holder)
{
	op_split_file_close(&holder->file);
	op_object_close(op_steal(holder->object));
}

void op_split_search_free(struct op_split_search *search)
{
	release(&search->package);
	release(&search->single);
	op_vec_free(&search->used);
	op_strings_free(&search->paths);
	op_error_free(op_steal(search->first_miss));
}

static struct op_error *object_to_split(const struct op_hunt *hunt,
					const struct op_object *candidate)
{
	op_cleanup(op_split_file_close) struct op_split_file file = { 0 };

	OP_TRY(op_split_file_open(&file, candidate));
	if (op_split_file_select(&file, hunt->unit_id))
		return NULL;
	return op_error_new(OP_ERR_EXISTS, "%s is of another build", candidate->path);
}

/* Tries @name beside @object, on the machine or in the root that @object is from. */
static void try_beside(struct op_hunt *hunt, const struct op_object *object, const char *name)
{
	struct op_span folder = op_folder_of(op_rooted_path_inner(op_object_path(object)));

	if (object->root)
		op_hunt_in_guest(hunt, folder, name);
	else
		op_hunt_here(hunt, folder, name);
}

/* A file that was moved along with the program is beside it, or beside its debug file. */
static void try_name(struct op_hunt *hunt, const struct op_files *files, const char *name)
{
	const char *recorded = hunt->search->image->path;

	if (recorded[0] == '/')
		op_hunt_at_home(hunt, op_folder_of(recorded), name);
	if (files->binary)
		try_beside(hunt, files->binary, name);
	if (files->debug)
		try_beside(hunt, files->debug, name);
}

static void try_package_of(struct op_hunt *hunt, const struct op_files *files, const char *path)
{
	op_autobuffer struct op_buffer name = { 0 };

	op_buffer_printf(&name, "%s.dwp", op_path_base(path));
	hunt->out_of_memory |= name.failed;
	try_name(hunt, files, op_buffer_text(&name));
	op_hunt_image_path(hunt, op_buffer_text(&name));
}

static void try_packages(struct op_hunt *hunt, const struct op_files *files)
{
	try_package_of(hunt, files, hunt->search->image->path);
	if (files->debug)
		try_package_of(hunt, files, files->debug->path);
}

static void try_singles(struct op_hunt *hunt, const struct op_files *files,
			const struct op_skeleton *skeleton)
{
	const char *name = skeleton->name, *base = op_path_base(name);
	struct op_span folder = op_span_of(skeleton->folder ?: "");

	if (name[0] == '/') {
		folder = op_folder_of(name);
		name = base;
	}
	/* The path holds where the DWARF that names it is from. */
	if (op_files_dwarf(files)->root)
		op_hunt_in_guest(hunt, folder, name);
	else if (folder.size && folder.at[0] == '/')
		op_hunt_everywhere(hunt, folder, name);
	/* A guest's name must not lead from a binary on this machine to other folders. */
	if (name != base && !op_files_dwarf(files)->root)
		try_name(hunt, files, name);
	try_name(hunt, files, base);
	op_hunt_image_path(hunt, base);
}

static struct op_build_id as_build_id(uint64_t number)
{
	struct op_build_id id = { .size = sizeof(number) };

	number = htobe64(number);
	memcpy(id.bytes, &number, sizeof(number));
	return id;
}

/* Fills the empty @holder if the unit is found, and notes the file as used. */
static struct op_error *look(struct op_split_search *search, struct op_search *attempt,
			     const struct op_skeleton *skeleton, struct op_split_holder *holder)
{
	const struct op_fingerprint *fingerprint =
		&op_files_dwarf(search->files)->identity.fingerprint;
	bool is_package = holder == &search->package;
	struct op_split_origin origin = {
		.key = as_build_id(is_package ? op_fingerprint_digest(fingerprint) : skeleton->id),
		.suffix = is_package ? ".dwp" : ".dwo",
	};
	struct op_hunt hunt = { attempt, object_to_split, origin.key, .unit_id = skeleton->id };

	op_hunt_build_id(&hunt, origin.suffix);
	if (is_package)
		try_packages(&hunt, search->files);
	else
		try_singles(&hunt, search->files, skeleton);
	OP_TRY(op_hunt_finish(&hunt, &holder->object));
	if (!holder->object)
		return NULL;
	origin.file = (struct op_rooted_path){ holder->object->root,
					       .path = op_strings_intern(&search->paths,
									 holder->object->path) };
	OP_TRY_ALLOC(origin.file.path && op_vec_push(&search->used, origin));
	return op_tolerate(NULL, op_split_file_open(&holder->file, holder->object));
}

static bool holds(struct op_split_holder *holder, const struct op_skeleton *skeleton,
		  struct op_split_file **ret)
{
	*ret = op_split_file_select(&holder->file, skeleton->id) ? &holder->file : NULL;
	return *ret;
}

struct op_error *op_split_search_find(struct op_split_search *search,
				      const struct op_skeleton *skeleton,
				      struct op_split_file **ret)
{
	/* These paths are not among those that --explain lists for the image's names. */
	op_cleanup(op_search_free) struct op_search attempt = *search->image_search;

	attempt.tried = (struct op_strings){ 0 };
	attempt.rejection = NULL;
	if (!search->package.object)
		OP_TRY(look(search, &attempt, skeleton, &search->package));
	if (holds(&search->package, skeleton, ret))
		return NULL;
	release(&search->single);
	OP_TRY(look(search, &attempt, skeleton, &search->single));
	if (holds(&search->single, skeleton, ret) || search->nr_missing++)
		return NULL;
	search->first_miss =
		op_steal(attempt.rejection)
			?: op_error_new(OP_ERR_NOT_FOUND, "%s could not be found", skeleton->name);
	return NULL;
}

struct op_error *op_split_search_check_steady(const struct op_split_search *search)
{
	if (search->package.object)
		OP_TRY(op_object_check_steady(search->package.object));
	return search->single.object ? op_object_check_steady(search->single.object) : NULL;
}

void op_split_search_warn(const struct op_split_search *search)
{
	if (search->nr_missing)
		op_notify(
			search->image_search->notifier, OP_WARNING,
			"inlined functions may be missing for %zu of the sampled units of %s: %s; "
			"name a folder that holds that build's .dwo files or .dwp with "
			"--image-path",
			search->nr_missing, op_files_dwarf(search->files)->path,
			search->first_miss->message);
}
