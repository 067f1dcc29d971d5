// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/likeness.h"

#include "libutil/clock.h"

static bool has_same_second(const struct op_identity *found, const struct op_identity *recorded)
{
	return recorded->mtime_ns / OP_NS_PER_S == found->mtime_ns / OP_NS_PER_S;
}

/* A copy has an inode of its own, and archivers round times to the second. */
static bool has_size_and_time(const struct op_identity *found, const struct op_identity *recorded)
{
	return recorded->size == found->size && has_same_second(found, recorded);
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
	       has_same_second(&candidate->identity, &image->identity);
}

static bool has_recorded_identity(const struct op_search *search, const struct op_object *candidate)
{
	const struct op_image *image = search->image;
	const struct op_identity *recorded = &image->identity, *found = &candidate->identity;

	if (recorded->build_id.size)
		return op_build_id_equal(&recorded->build_id, &found->build_id);
	if (image->flags & OP_IMAGE_OLD)
		return may_be_old_file(search, candidate);
	/* It is yet to be checked against the captured symbols. */
	if (op_image_is_kernel_code(image))
		return true;
	/* The page with its build-id may not have been in the guest's memory. */
	if (search->inside_guest)
		return candidate->root && has_size_and_time(found, recorded);
	if (!strcmp(candidate->path, image->path))
		return op_identity_matches(recorded, found);
	return !found->build_id.size && has_size_and_time(found, recorded);
}

static struct op_error *another_build(const struct op_object *candidate, const char *difference)
{
	return op_error_new(OP_ERR_EXISTS, "%s is of another build: it has the same %s, but %s",
			    candidate->path,
			    candidate->identity.build_id.size ? "build-id" : "size and time",
			    difference);
}

struct op_error *op_object_to_binary(const struct op_search *search,
				     const struct op_object *candidate)
{
	const struct op_fingerprint *recorded = &search->image->identity.fingerprint;
	const struct op_fingerprint *found = &candidate->identity.fingerprint;
	const char *conflict = op_fingerprint_conflict(recorded, found);

	if (!has_recorded_identity(search, candidate))
		return op_error_new(OP_ERR_EXISTS, "%s is not the file that was recorded",
				    candidate->path);
	if (conflict)
		return another_build(candidate, conflict);
	if (op_image_is_kernel_code(search->image))
		return NULL;
	if (!op_object_has_code(candidate))
		return op_error_new(OP_ERR_UNSUPPORTED, "%s is a debug file, and has no code",
				    candidate->path);
	/* A frame is an offset in the file, which a tool such as patchelf can shift. */
	if (op_fingerprints_differ(recorded, found, OP_PART_OFFSETS))
		return op_error_new(OP_ERR_EXISTS, "%s has been rewritten, and its code has moved",
				    candidate->path);
	return NULL;
}

bool op_is_unchanged(const struct op_search *search, const struct op_object *candidate)
{
	const struct op_identity *recorded = &search->image->identity;
	const struct op_identity *found = &candidate->identity;

	if (found->size != recorded->size || op_failed(op_object_to_binary(search, candidate)))
		return false;
	return op_fingerprint_is_whole(&recorded->fingerprint)
		       ? op_fingerprint_equal(&recorded->fingerprint, &found->fingerprint)
		       : has_same_second(found, recorded);
}

struct op_error *op_object_to_debug_file(const struct op_search *search,
					 const struct op_object *binary,
					 const struct op_object *candidate)
{
	const struct op_fingerprint *found = &candidate->identity.fingerprint;
	const char *conflict = op_fingerprint_conflict(&search->image->identity.fingerprint, found);

	if (!conflict && binary && !op_image_is_kernel_code(search->image))
		conflict = op_fingerprint_conflict(&binary->identity.fingerprint, found);
	if (!conflict && search->later_link_crc &&
	    search->later_link_crc == op_object_crc(candidate))
		conflict = "belongs to the file that has replaced the recorded one";
	return conflict ? another_build(candidate, conflict) : NULL;
}

/*
 * The link of the recorded file is all that ties it to the names that were split off. But packing a
 * debug file changes its CRC too. An unstripped twin never has that CRC, and is known by its code.
 */
static bool breaks_link(const struct op_fingerprint *recorded, const struct op_object *debug)
{
	return recorded->parts[OP_PART_LINK_CRC] && !recorded->parts[OP_PART_LOCALS] &&
	       !op_object_has_code(debug) &&
	       recorded->parts[OP_PART_LINK_CRC] != op_object_crc(debug);
}

/* Why the names in @symbols, which conflict with none that were recorded, may yet be others. */
static const char *doubt_names(const struct op_search *search, const struct op_files *files,
			       const struct op_object *symbols)
{
	const struct op_identity *recorded = &search->image->identity, *found = &symbols->identity;
	bool is_binary = symbols == files->binary;

	if ((is_binary && search->is_captured) || !op_object_has_symtab(symbols))
		return NULL;
	if (op_fingerprints_differ(&recorded->fingerprint, &found->fingerprint, OP_PART_GLOBALS) ||
	    op_fingerprints_differ(&recorded->fingerprint, &found->fingerprint, OP_PART_LOCALS))
		return "it has more or fewer symbols than the file that was recorded";
	if (!is_binary && breaks_link(&recorded->fingerprint, symbols))
		return "it has changed since the recorded file was linked to it";
	if (op_fingerprint_is_whole(&recorded->fingerprint) || !recorded->mtime_ns ||
	    has_size_and_time(found, recorded))
		return NULL;
	if (recorded->fingerprint.parts[OP_PART_UNREAD])
		return "it has another size or time than the recorded file, whose symbols were too "
		       "many to note";
	/* Anywhere else, another time is only the mark of a copy. */
	if (is_binary && !strcmp(symbols->path, search->image->path))
		return "it has changed since the recording, which did not note its symbols";
	return NULL;
}

void op_put_doubt(const struct op_search *search, const struct op_files *files,
		  struct op_buffer *out)
{
	const struct op_image *image = search->image;
	const struct op_object *doubted = op_files_symbols(files), *dwarf = op_files_dwarf(files);

	if (!doubted || image->kind != OP_IMAGE_FILE || !image->identity.build_id.size)
		return;

	const char *what = "names", *why = doubt_names(search, files, doubted);

	if (!why && dwarf && (search->naming->lines || search->naming->inlines) &&
	    op_fingerprints_differ(&image->identity.fingerprint, &dwarf->identity.fingerprint,
				   OP_PART_LINES)) {
		doubted = dwarf;
		what = "lines";
		why = "its DWARF is not that of the file that was recorded";
	}
	if (why)
		op_buffer_printf(out,
				 "the %s from %s may be those of another build with the same "
				 "build-id: %s; if it was built again, record again",
				 what, doubted->path, why);
}
