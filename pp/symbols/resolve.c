// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/resolve.h"

#include "libutil/clock.h"
#include "pp/symbols/go_names.h"
#include "pp/symbols/plt.h"
#include "pp/symbols/problem.h"

void op_resolution_free(struct op_resolution *resolution)
{
	op_positions_free(&resolution->lines);
	op_split_search_free(&resolution->split);
	op_addresses_free(&resolution->line_addresses);
	op_functions_free(&resolution->functions);
	op_files_close(&resolution->files);
	op_search_free(&resolution->search);
}

/* Returns whether every site has a name. */
static bool take_captured(struct op_resolution *resolution)
{
	const struct op_slice *slice = resolution->slice;
	bool all = true;

	op_site_each(site, resolution)
	{
		const struct op_frame *frame = &slice->frames.items[site->frame];

		site->address = frame->offset;
		site->captured = frame->symbol != OP_NONE;
		all &= site->captured;
		if (site->captured) {
			const struct op_captured_symbol *symbol =
				&slice->symbols.items[frame->symbol];

			site->function =
				(struct op_match){ symbol->name, symbol->start, symbol->size,
						   .padded_size = symbol->size };
		}
	}
	return all;
}

/* Its captured names are as much of its symbol table as was in the guest's memory. */
static bool is_guest_binary(const struct op_search *search)
{
	return search->inside_guest &&
	       (search->image->kind == OP_IMAGE_FILE || search->image->kind == OP_IMAGE_VDSO);
}

static int compare_starts(const void *a, const void *b)
{
	const struct op_site *x = *(struct op_site *const *)a, *y = *(struct op_site *const *)b;

	return OP_COMPARE(x->captured ? x->function.start : x->address,
			  y->captured ? y->function.start : y->address)
		       ?: OP_COMPARE(y->captured, x->captured) ?: OP_COMPARE(x->frame, y->frame);
}

/* A name that was found only for a later slice serves the frames of earlier ones too. */
static struct op_error *lend_captured(struct op_resolution *resolution)
{
	op_autovec OP_VEC(struct op_site *) order = { 0 };
	struct op_match last = { 0 };

	op_site_each(site, resolution) OP_TRY_ALLOC(op_vec_push(&order, site));
	op_vec_sort(&order, compare_starts);
	op_vec_each(site, &order) {
		if ((*site)->captured) {
			last = (*site)->function;
		} else if ((*site)->address - last.start < last.size) {
			(*site)->function = last;
			(*site)->captured = true;
		}
	}
	return NULL;
}

/* The frames of OProfile's PID.jo come with their names, and with addresses for offsets. */
static bool is_old_jit_file(const struct op_image *image)
{
	struct op_span path = op_span_of(image->path);

	return image->kind == OP_IMAGE_FILE && (image->flags & OP_IMAGE_OLD) &&
	       op_span_eat_suffix(&path, ".jo");
}

static bool has_file(const struct op_image *image)
{
	if ((image->flags & OP_IMAGE_NO_VMLINUX) || op_image_is_old_kallsyms(image))
		return false;
	if (image->flags & OP_IMAGE_OLD)
		return image->kind == OP_IMAGE_FILE || op_image_is_kernel_code(image);
	/* Linux moves at each boot, so without its start an address says nothing. Xen stays put. */
	if (image->kind == OP_IMAGE_KERNEL && !image->start)
		return false;
	return image->kind == OP_IMAGE_FILE || image->kind == OP_IMAGE_VDSO ||
	       op_image_is_kernel_code(image);
}

/* Whether the file can name frames by itself, and need not agree with captured names first. */
static bool is_trusted(const struct op_image *image)
{
	return !op_image_is_kernel_code(image) || image->identity.build_id.size ||
	       (image->flags & OP_IMAGE_OLD);
}

static struct op_error *open_files(struct op_resolution *resolution)
{
	struct op_search *search = &resolution->search;
	struct op_files *files = &resolution->files;
	bool lines = search->naming->lines || search->naming->inlines;

	OP_TRY(op_search_binary(search, &files->binary));
	/* Only the file that ran can turn an offset in it into an address. */
	if (!files->binary && !op_image_is_kernel_code(search->image))
		return NULL;
	if (lines && !op_files_dwarf(files))
		OP_TRY(op_search_debug(search, files->binary, true, &files->debug));
	if (!files->debug && !(files->binary && op_object_has_local_symbols(files->binary)))
		OP_TRY(op_search_debug(search, files->binary, false, &files->debug));
	if (lines && op_files_dwarf(files))
		OP_TRY(op_search_shared_dwarf(search, op_files_dwarf(files), &files->shared_dwarf));
	return NULL;
}

static struct op_error *note_stext(void *arg, const struct op_code_symbol *symbol)
{
	if (!strcmp(symbol->name, "_stext"))
		*(uint64_t *)arg = symbol->start;
	return NULL;
}

/* The link address from which the offsets of kernel code count. */
static uint64_t kernel_base(const struct op_image *image, const struct op_object *object)
{
	struct op_section text;
	uint64_t base = op_section_by_name(object, ".text", &text) ? text.header.sh_addr : 0;

	if (image->kind == OP_IMAGE_MODULE || (image->flags & OP_IMAGE_OLD))
		return base;
	if (!image->start)
		return 0;
	/* If the table is damaged, its next reading says so. */
	op_error_free(op_symbols_visit(object, OP_TABLE_SYMTAB, note_stext, &base));
	return base;
}

static struct op_error *link_sites(struct op_resolution *resolution)
{
	const struct op_image *image = resolution->search.image;
	const struct op_files *files = &resolution->files;
	bool kernel = op_image_is_kernel_code(image);
	uint64_t base = kernel ? kernel_base(image, op_files_symbols(files)) : 0;

	op_site_each(site, resolution)
	{
		uint64_t offset = site->address;

		site->address += base;
		site->linked = kernel || is_old_jit_file(image) ||
			       op_object_address_of(files->binary, offset, &site->address);
		if (site->captured)
			site->function.start += site->address - offset;
		if (site->linked)
			OP_TRY_ALLOC(
				op_vec_push(&resolution->functions.wanted.list, site->address));
	}
	return NULL;
}

static void unlink_site(const struct op_resolution *resolution, struct op_site *site)
{
	uint64_t offset = resolution->slice->frames.items[site->frame].offset;

	if (site->captured)
		site->function.start -= site->address - offset;
	site->address = offset;
	site->linked = false;
}

static void name_sites(struct op_resolution *resolution)
{
	const struct op_image *image = resolution->search.image;
	size_t agreeing = 0;

	op_site_each(site, resolution)
	{
		struct op_match match;
		bool found = site->linked &&
			     op_functions_at(&resolution->functions, site->address, &match);

		if (!site->captured || is_guest_binary(&resolution->search)) {
			if (found && is_trusted(image))
				site->function = match;
		} else if (found && match.start == site->function.start) {
			site->function.size = match.size;
			site->function.padded_size = match.padded_size;
			agreeing++;
		} else if (image->kind == OP_IMAGE_MODULE) {
			/* It lies outside .text, at a distance that the kernel chose. */
			unlink_site(resolution, site);
		}
	}
	/* Not all agree even in the right file: kallsyms has labels inside functions. */
	if (is_trusted(image) || agreeing * 4 >= resolution->nr_sites * 3)
		return;
	op_site_each(site, resolution) unlink_site(resolution, site);
	op_files_close(&resolution->files);
}

static bool lacks_name(const struct op_site *site)
{
	return site->linked && !site->function.name;
}

static struct op_error *split_unnamed(struct op_resolution *resolution)
{
	op_cleanup(op_unwind_ranges_free) struct op_unwind_ranges ranges = { 0 };
	bool any = false;

	op_site_each(site, resolution) any |= lacks_name(site);
	if (!any || !resolution->files.binary)
		return NULL;
	OP_TRY(op_unwind_ranges_read(resolution->files.binary, &ranges));
	op_site_each(site, resolution)
	{
		const struct op_unwind_range *range = op_unwind_range_at(&ranges, site->address);

		if (range && lacks_name(site))
			site->unnamed = *range;
	}
	/* One entry covers a whole PLT, which is no function. */
	for (struct op_section plt = { 0 }; op_section_next(resolution->files.binary, &plt);)
		if (op_section_is_plt(&plt))
			op_site_each(site, resolution) if (site->address - plt.header.sh_addr <
							   plt.header.sh_size) site->unnamed.size =
				0;
	return NULL;
}

static struct op_error *read_dwarf(struct op_resolution *resolution)
{
	const struct op_naming *naming = resolution->search.naming;
	const struct op_files *files = &resolution->files;
	struct op_dwarf_sources sources = { op_files_dwarf(files), .shared = files->shared_dwarf };

	resolution->split = (struct op_split_search){ &resolution->search, .files = files };
	if (naming->inlines || naming->all_files)
		sources.split = &resolution->split;
	OP_TRY(op_positions_find(&resolution->lines, &resolution->line_addresses, &sources,
				 naming->inlines));
	op_split_search_warn(&resolution->split);
	return NULL;
}

static struct op_error *find_lines(struct op_resolution *resolution)
{
	const struct op_search *search = &resolution->search;
	const struct op_object *debug = op_files_dwarf(&resolution->files);
	const struct op_object *binary = resolution->files.binary;
	struct op_addresses *wanted = &resolution->line_addresses;
	struct op_positions *lines = &resolution->lines;

	if (!(debug || binary) || !(search->naming->lines || search->naming->inlines))
		return NULL;
	op_site_each(site, resolution) if (site->linked)
		OP_TRY_ALLOC(op_vec_push(&wanted->list, site->address) &&
			     op_vec_push(&wanted->list, site->function.start));
	OP_TRY_ALLOC(op_addresses_settle(wanted));
	if (debug)
		OP_TRY(op_tolerate(search->notifier, read_dwarf(resolution)));
	else
		OP_TRY(op_positions_prepare(lines, wanted, binary->root));
	/* Sources are opened in one root, which must be that of the file that names them. */
	if (!binary || binary->root != lines->root)
		return NULL;
	/* If the table is damaged and its names were needed, that has been said. */
	return op_tolerate(NULL, op_go_find_lines(binary, lines));
}

/* Whether no file could add to the captured names of all sites, or better them. */
static bool captured_names_suffice(const struct op_search *search)
{
	const struct op_naming *naming = search->naming;

	if (is_guest_binary(search))
		return false;
	return (search->image->kind == OP_IMAGE_FILE && !is_old_jit_file(search->image)) ||
	       (naming->names_only && !naming->lines && !naming->inlines);
}

struct op_error *op_resolve(struct op_resolution *resolution)
{
	const struct op_search *search = &resolution->search;
	const struct op_files *files = &resolution->files;
	bool named = take_captured(resolution);

	if (!named && is_guest_binary(search))
		OP_TRY(lend_captured(resolution));
	if (!has_file(search->image) || (named && captured_names_suffice(search)))
		return NULL;
	OP_TRY(open_files(resolution));
	if (!op_files_symbols(files))
		return NULL;
	op_notify(search->notifier, OP_DEBUG, "reading %s", op_files_symbols(files)->path);
	OP_TRY(link_sites(resolution));
	OP_TRY(op_functions_find(&resolution->functions, files,
				 search->image->kind == OP_IMAGE_VDSO, search->notifier));
	name_sites(resolution);
	if (search->naming->splits_unnamed)
		OP_TRY(split_unnamed(resolution));
	return find_lines(resolution);
}
