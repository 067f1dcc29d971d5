// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/origin.h"

#include "libutil/buffer.h"
#include "libutil/clock.h"
#include "pp/symbols/guest_reason.h"
#include "pp/symbols/likeness.h"

struct reason {
	const char *cause, *remedy;
};

static struct reason reason_of_bucket(const struct op_image *image)
{
	if (image->flags & OP_IMAGE_NO_VMLINUX)
		return (struct reason){ "it was recorded with --no-vmlinux",
					"record without that option" };
	if (op_image_is_old_kallsyms(image))
		return (struct reason){
			"OProfile did not keep the symbols of the kernel that it sampled",
			"record again"
		};
	switch (image->kind) {
	case OP_IMAGE_ANON:
		return (struct reason){
			"this code was made at run time, and no JIT map named it",
			"have the runtime write /tmp/perf-PID.map or a jitdump before the "
			"recording "
			"ends: node --perf-basic-prof, python -X perf, jcmd PID Compiler.perfmap"
		};
	case OP_IMAGE_GUEST_USER:
	case OP_IMAGE_GUEST_MODULES:
		return (struct reason){
			"the recorder did not look inside the guest for these samples",
			"record time or cycles with --guest-detail=programs, or record inside the "
			"guest"
		};
	case OP_IMAGE_UNPLACED:
		return (struct reason){
			"these addresses lay in no mapping that was known at the time",
			"if records were lost, record again with a larger --buffer-size"
		};
	default:
		return (struct reason){ 0 };
	}
}

static struct reason reason_of_kernel(const struct op_image *image)
{
	const char *cause = "the recorder had no symbol for these addresses";

	if (image->kind == OP_IMAGE_XEN)
		return (struct reason){ cause,
					"record with --xen=FILE, naming this build's xen-syms" };
	if (image->kind == OP_IMAGE_MODULE)
		return (struct reason){ cause, "name the module's folder with --image-path" };
	return (struct reason){ cause, "record as root with --vmlinux=FILE, or for a guest with "
				       "--passive-images=FILE" };
}

static struct reason reason_of_missing_file(const struct op_search *search)
{
	const struct op_image *image = search->image;
	const char *remedy = "name a folder that holds the recorded build with --image-path, or "
			     "its root with --root";

	if (search->rejection)
		return (struct reason){ search->rejection->message, remedy };
	if (image->kind == OP_IMAGE_VDSO)
		return (struct reason){ "the profile holds no copy of this vDSO", "record again" };
	if (image->flags & OP_IMAGE_DELETED)
		return (struct reason){
			"the file was deleted while it ran, and no copy was captured", remedy
		};
	if (image->flags & OP_IMAGE_FOREIGN)
		return (struct reason){ "the file was in a container or chroot, and no copy was "
					"captured",
					remedy };
	return (struct reason){ "the file could not be found", remedy };
}

static struct reason reason_of_file(const struct op_resolution *resolution)
{
	const struct op_search *search = &resolution->search;
	const struct op_error *damage = op_resolution_damage(resolution);

	if (damage)
		return (struct reason){
			damage->message,
			"put a sound copy in its place, or name a folder that holds "
			"one with --image-path"
		};
	if (resolution->functions.complete)
		return (struct reason){
			"no symbol covers these addresses",
			"if the code is assembly, give it a symbol and a .size; else link objects "
			"that have their local symbols"
		};
	if (search->image->kind == OP_IMAGE_VDSO)
		return (struct reason){ "a vDSO has symbols only for the functions that it exports",
					"install the kernel's debug package" };
	return (struct reason){
		"the file is stripped, and no debug file of the same build was found",
		search->debuginfod ? "install its debug package, or name the debug file's folder "
				     "with --image-path"
				   : "install its debug package, name the debug file's folder with "
				     "--image-path, "
				     "or try --debuginfod"
	};
}

static struct reason reason_of(const struct op_resolution *resolution)
{
	const struct op_image *image = resolution->search.image;
	struct reason bucket = reason_of_bucket(image);

	if (image->why_unnamed[0] && !resolution->files.binary)
		return (struct reason){ image->why_unnamed, NULL };
	if (bucket.cause)
		return bucket;
	if (resolution->files.binary || resolution->files.debug)
		return reason_of_file(resolution);
	if (op_image_is_kernel_code(image) && !(image->flags & OP_IMAGE_OLD))
		return reason_of_kernel(image);
	return reason_of_missing_file(&resolution->search);
}

/* Why a debug file that was there, and would have had names or lines to add, was not used. */
static const struct op_error *unused_debug_file(const struct op_resolution *resolution)
{
	const struct op_naming *naming = resolution->search.naming;
	const struct op_files *files = &resolution->files;
	bool lacks = (naming->lines || naming->inlines) && !op_files_dwarf(files);

	op_site_each(site, resolution) lacks |= !site->function.name && !files->debug;
	return lacks && files->binary ? resolution->search.rejection : NULL;
}

/* Of a missing file and of another time the words are OProfile's, and scripts look for them. */
static void compose_warning(const struct op_resolution *resolution, struct op_buffer *out)
{
	const struct op_search *search = &resolution->search;
	const struct op_image *image = search->image;
	const struct op_object *binary = resolution->files.binary;
	bool old = image->flags & OP_IMAGE_OLD;

	/* As a rule a guest's files are not here, and its memory has named what it could. */
	if (search->inside_guest || !search->tried.list.count ||
	    (image->kind != OP_IMAGE_FILE && !old))
		return;
	if (!binary && search->rejection)
		op_buffer_printf(out, "no symbols for %s: %s; %s", image->path,
				 search->rejection->message, reason_of_missing_file(search).remedy);
	else if (!binary)
		op_buffer_printf(out, "%s could not be found.", image->path);
	else if (op_files_damage(&resolution->files))
		op_buffer_printf(out, "names may be missing for %s: %s; %s", image->path,
				 op_files_damage(&resolution->files)->message,
				 reason_of_file(resolution).remedy);
	else if (unused_debug_file(resolution))
		op_buffer_printf(out, "no debug file for %s: %s", image->path,
				 unused_debug_file(resolution)->message);
	else if (old && image->identity.mtime_ns &&
		 image->identity.mtime_ns / OP_NS_PER_S != binary->identity.mtime_ns / OP_NS_PER_S)
		op_buffer_printf(out,
				 "the last modified time of the binary file does not match that of "
				 "the sample file for %s",
				 binary->path);
}

static struct op_error *warn_once(const struct op_resolution *resolution,
				  struct op_strings *strings)
{
	op_autobuffer struct op_buffer warning = { 0 };
	size_t known = strings->list.count;

	compose_warning(resolution, &warning);
	if (!warning.size)
		op_put_doubt(&resolution->search, &resolution->files, &warning);
	OP_TRY(op_buffer_check(&warning));
	if (!warning.size)
		return NULL;
	OP_TRY_ALLOC(op_strings_intern(strings, warning.data));
	if (strings->list.count > known)
		op_notify(resolution->search.notifier, OP_WARNING, "%s", warning.data);
	return NULL;
}

static bool keep(struct op_strings *strings, const char *text, const char **ret)
{
	return !text || (*ret = op_strings_intern(strings, text));
}

static bool keep_path(struct op_strings *strings, const struct op_object *object,
		      struct op_rooted_path *ret)
{
	if (!object)
		return true;
	*ret = op_object_path(object);
	return keep(strings, object->path, &ret->path);
}

static bool keep_split_files(const struct op_split_search *split, struct op_strings *strings,
			     struct op_image_origin *ret)
{
	if (!split->used.count)
		return true;

	struct op_split_origin *kept =
		op_arena_alloc(&strings->arena, split->used.count * sizeof(*kept));

	if (!kept)
		return false;
	for (size_t i = 0; i < split->used.count; i++) {
		kept[i] = split->used.items[i];
		if (!keep(strings, kept[i].file.path, &kept[i].file.path))
			return false;
	}
	ret->split_files = kept;
	ret->nr_split_files = split->used.count;
	return true;
}

static bool keep_reason(const struct op_resolution *resolution, struct op_strings *strings,
			struct op_image_origin *ret)
{
	op_autobuffer struct op_buffer cause = { 0 }, remedy = { 0 };
	struct reason reason;

	if (resolution->search.inside_guest) {
		op_put_guest_reason(resolution, &cause, &remedy);
		reason = (struct reason){ cause.data, remedy.data };
	} else {
		reason = reason_of(resolution);
		if (unused_debug_file(resolution) && !op_resolution_damage(resolution)) {
			op_buffer_printf(&cause, "%s; %s", reason.cause,
					 unused_debug_file(resolution)->message);
			reason.cause = cause.data;
		}
	}
	return !cause.failed && !remedy.failed && keep(strings, reason.cause, &ret->cause) &&
	       keep(strings, reason.remedy, &ret->remedy);
}

struct op_error *op_origin_describe(const struct op_resolution *resolution,
				    struct op_strings *strings, struct op_image_origin *ret)
{
	const struct op_files *files = &resolution->files;
	const struct op_strings *tried = &resolution->search.tried;
	bool named = true;

	OP_TRY_ALLOC(keep_path(strings, files->binary, &ret->file) &&
		     keep_path(strings, files->debug, &ret->debug_file) &&
		     keep_path(strings, files->shared_dwarf, &ret->shared_dwarf) &&
		     keep_split_files(&resolution->split, strings, ret));
	ret->source_root = resolution->lines.root;
	OP_TRY(warn_once(resolution, strings));
	op_site_each(site, resolution) named &= site->function.name != NULL;
	if (named)
		return NULL;

	const char **searched =
		op_arena_alloc(&strings->arena, (tried->list.count + 1) * sizeof(*searched));

	OP_TRY_ALLOC(searched && keep_reason(resolution, strings, ret));
	for (size_t i = 0; i < tried->list.count; i++)
		OP_TRY_ALLOC(keep(strings, tried->list.items[i], &searched[i]));
	ret->searched = searched;
	return NULL;
}
