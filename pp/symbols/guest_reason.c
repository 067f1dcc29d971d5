// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/guest_reason.h"

#include <ctype.h>
#include <inttypes.h>

static const struct op_domain *guest_of(const struct op_resolution *resolution)
{
	return &resolution->slice->domains.items[resolution->search.image->domain];
}

/* Whether it can be pasted into a shell, and is not taken for an id. */
static bool is_plain(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
			return false;
	return isalpha((unsigned char)*name);
}

static void put_option(struct op_buffer *out, const struct op_domain *guest)
{
	if (is_plain(guest->name))
		op_buffer_printf(out, "--guest-root=%s=DIR", guest->name);
	else
		op_buffer_printf(out, "--guest-root=%" PRIu32 "=DIR", guest->id);
}

static void put_other_ways(struct op_buffer *remedy, const struct op_search *search,
			   const char *what)
{
	op_buffer_printf(remedy, ", %sname a folder that holds %s with --image-path%s",
			 search->debuginfod ? "or " : "", what,
			 search->debuginfod ? "" : ", or try --debuginfod");
}

static void put_stripped(const struct op_resolution *resolution, struct op_buffer *cause,
			 struct op_buffer *remedy)
{
	if (op_resolution_damage(resolution)) {
		op_buffer_puts(cause, op_resolution_damage(resolution)->message);
		op_buffer_puts(remedy, "name a folder that holds a sound copy with --image-path");
		return;
	}
	if (resolution->functions.complete) {
		op_buffer_puts(cause, "no symbol covers these addresses");
		op_buffer_puts(remedy, "if the code is assembly, give it a symbol and a .size");
		return;
	}
	op_buffer_puts(cause,
		       "the file is stripped, and no debug file of the same build was found");
	if (resolution->search.rejection)
		op_buffer_printf(cause, "; %s", resolution->search.rejection->message);
	op_buffer_puts(remedy, "install its debug package in the guest and give ");
	put_option(remedy, guest_of(resolution));
	if (op_files_symbols(&resolution->files)->identity.build_id.size)
		put_other_ways(remedy, &resolution->search, "its debug file");
}

static void put_missing(const struct op_resolution *resolution, struct op_buffer *cause,
			struct op_buffer *remedy)
{
	const struct op_search *search = &resolution->search;
	const struct op_image *image = search->image;
	bool has_build_id = image->identity.build_id.size;

	op_buffer_puts(cause, *image->why_unnamed
				      ? image->why_unnamed
				      : "the recorder found no name for these addresses");
	if (search->rejection)
		op_buffer_printf(cause, "; %s", search->rejection->message);
	if (!has_build_id && image->kind != OP_IMAGE_FILE) {
		op_buffer_puts(remedy, "record inside the guest");
		return;
	}
	if (image->kind == OP_IMAGE_VDSO)
		op_buffer_puts(remedy, "install its kernel's debug package in the guest and give ");
	else if (search->root)
		op_buffer_puts(remedy, "mount a disk that has the file as it ran and give ");
	else
		op_buffer_puts(remedy, "mount the guest's disk and give ");
	put_option(remedy, guest_of(resolution));
	if (has_build_id)
		put_other_ways(remedy, search, "this build");
	else
		op_buffer_puts(remedy, "; with no build-id, no other copy is trusted");
}

void op_put_guest_reason(const struct op_resolution *resolution, struct op_buffer *cause,
			 struct op_buffer *remedy)
{
	if (resolution->search.image->kind == OP_IMAGE_ANON) {
		op_buffer_puts(cause, "this code was made at run time, and a guest's JIT maps are "
				      "not read");
		op_buffer_puts(remedy, "record inside the guest");
	} else if (op_files_symbols(&resolution->files)) {
		put_stripped(resolution, cause, remedy);
	} else {
		put_missing(resolution, cause, remedy);
	}
}
