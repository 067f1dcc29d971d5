// SPDX-License-Identifier: GPL-3.0-or-later
/* The assembly listing, in the layout of objdump -d. */
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/annotate/disassemble.h"
#include "pp/annotate/interleave.h"
#include "pp/profile/percent.h"
#include "pp/symbols/code.h"
#include "pp/symbols/demangle.h"
#include "pp/symbols/problem.h"

/* With more functions than this, an image is listed by address and not hottest first. */
#define MAX_RANKED 50

/* A function to list. */
struct entry {
	const struct op_function *function;
	const char *label; /* of its image */
	const uint64_t *counts;
	const struct op_spot *first_spot, *end_spot;
	size_t first_instruction, end_instruction;
};

/* The listing of one image. */
struct chapter {
	struct op_listing *listing;
	struct entry *first, *end;
	struct op_files files;
	const struct op_object *code;
	struct op_instructions instructions;
	struct op_functions targets;
	struct op_addresses addresses;
	struct op_positions positions;
	struct op_interleaver interleaver;
	uint64_t *sum; /* of one instruction */
	struct op_buffer text;
};

static void chapter_free(struct chapter *chapter)
{
	op_buffer_free(&chapter->text);
	op_interleaver_free(&chapter->interleaver);
	op_positions_free(&chapter->positions);
	op_addresses_free(&chapter->addresses);
	op_functions_free(&chapter->targets);
	op_instructions_free(&chapter->instructions);
	op_files_close(&chapter->files);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return OP_COMPARE(a->function->address, b->function->address);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return strcmp(a->label, b->label)
		       ?: OP_COMPARE(a->function->image, b->function->image)
		       ?: OP_COMPARE(b->counts[0], a->counts[0]) ?: compare_addresses(a, b);
}

/* Decodes every function first, so that the file's tables are read once for all of them. */
static struct op_error *prepare(struct chapter *chapter)
{
	const struct op_annotate_options *options = chapter->listing->options;
	const struct op_object *debug = op_files_dwarf(&chapter->files);

	for (struct entry *entry = chapter->first; entry < chapter->end; entry++) {
		entry->first_instruction = chapter->instructions.list.count;
		OP_TRY(op_disassemble(chapter->code, entry->function->address,
				      entry->function->padded_size, options->disassembler_options,
				      &chapter->instructions));
		entry->end_instruction = chapter->instructions.list.count;
	}
	op_vec_each(instruction, &chapter->instructions.list) {
		OP_TRY_ALLOC(op_vec_push(&chapter->addresses.list, instruction->address));
		OP_TRY_ALLOC(!instruction->tail ||
			     op_vec_push(&chapter->targets.wanted.list, instruction->target));
	}
	OP_TRY_ALLOC(op_addresses_settle(&chapter->addresses));
	/* Whatever is wrong with the files was said when the profile was named. */
	OP_TRY(op_functions_find(&chapter->targets, &chapter->files, false, NULL));
	if (!debug || !(options->source || options->line_numbers))
		return NULL;
	chapter->interleaver.root = debug->root;

	const struct op_dwarf_sources sources = { debug, .shared = chapter->files.shared_dwarf };

	return op_tolerate(
		chapter->listing->notifier,
		op_positions_find(&chapter->positions, &chapter->addresses, &sources, false));
}

static int address_digits(const struct chapter *chapter)
{
	return chapter->code->header.e_ident[EI_CLASS] == ELFCLASS64 ? 16 : 8;
}

/* Room for the last address of @section and a blank, in steps of four digits. */
static int address_width(const struct chapter *chapter, const struct op_section *section)
{
	uint64_t end = section->header.sh_addr + section->header.sh_size;
	int width = 4;

	while (width < address_digits(chapter) && end >> (4 * (width - 1)))
		width += 4;
	return width;
}

static void put_plain_line(struct chapter *chapter, const char *before, const char *name,
			   const char *after)
{
	op_put_margin(chapter->listing, NULL, &chapter->text);
	op_buffer_puts(&chapter->text, before);
	op_escape(&chapter->text, name);
	op_buffer_printf(&chapter->text, "%s\n", after);
}

static void put_blank_line(struct chapter *chapter)
{
	put_plain_line(chapter, "", "", "");
}

static void put_file_heading(struct chapter *chapter)
{
	char format[64];

	snprintf(format, sizeof(format), ":     file format %s",
		 op_disassembly_format(chapter->code));
	put_blank_line(chapter);
	put_plain_line(chapter, "", chapter->first->label, format);
	put_blank_line(chapter);
}

static void put_target(struct chapter *chapter, uint64_t target)
{
	op_autobuffer struct op_buffer name = { 0 };
	struct op_buffer *out = &chapter->text;
	struct op_match match;

	if (!op_functions_at(&chapter->targets, target, &match)) {
		op_buffer_printf(out, "%#" PRIx64, target);
		return;
	}
	op_demangle(&name, match.name, chapter->listing->options->request->naming.demangle);
	op_buffer_printf(out, "%" PRIx64 " <", target);
	op_escape(out, op_buffer_text(&name));
	if (target != match.start)
		op_buffer_printf(out, "+%#" PRIx64, target - match.start);
	op_buffer_puts(out, ">");
}

static void put_instruction(struct chapter *chapter, const struct op_instruction *instruction,
			    int width)
{
	const size_t usual_bytes = 7;
	struct op_buffer *out = &chapter->text;

	op_put_margin(chapter->listing, chapter->sum, out);
	op_buffer_printf(out, "%*" PRIx64 ":\t", width, instruction->address);
	if (chapter->listing->options->raw_bytes) {
		for (size_t i = 0; i < instruction->size; i++)
			op_buffer_printf(out, "%02x ", instruction->bytes[i]);
		op_buffer_printf(out, "%*s\t",
				 3 * (int)(usual_bytes - OP_MIN(usual_bytes, instruction->size)),
				 "");
	}
	op_buffer_puts(out, instruction->text);
	if (instruction->tail) {
		put_target(chapter, instruction->target);
		op_buffer_puts(out, instruction->tail);
	}
	op_buffer_puts(out, "\n");
}

static struct op_error *put_function(struct chapter *chapter, const struct entry *entry, int width)
{
	const struct op_spot *spot = entry->first_spot;
	struct op_buffer *out = &chapter->text;

	put_blank_line(chapter);
	op_buffer_printf(out, "%0*" PRIx64 " <", address_digits(chapter), entry->function->address);
	op_escape(out, entry->function->name);
	op_buffer_puts(out, ">:");
	op_put_total(chapter->listing, spot->function, out);
	op_buffer_puts(out, "\n");

	op_interleaver_restart(&chapter->interleaver);
	for (size_t i = entry->first_instruction; i < entry->end_instruction; i++) {
		const struct op_instruction *instruction = &chapter->instructions.list.items[i];
		uint64_t address = instruction->address;

		if (chapter->positions.found)
			OP_TRY(op_interleave(
				&chapter->interleaver,
				op_positions_at(&chapter->positions, address)->position, out));
		/* A kernel patches its code, so a sample may lie within an instruction of the file.
		 */
		op_counts_clear(chapter->listing, chapter->sum);
		for (; spot < entry->end_spot && spot->place->address < address + instruction->size;
		     spot++)
			op_counts_add(chapter->listing, chapter->sum, spot->counts);
		put_instruction(chapter, instruction, width);
	}
	return NULL;
}

static struct op_error *write_chapter(struct chapter *chapter, FILE *out)
{
	size_t count = chapter->end - chapter->first;
	struct op_section section;
	Elf_Scn *last = NULL;

	if (count > MAX_RANKED)
		qsort(chapter->first, count, sizeof(*chapter->first), compare_addresses);
	OP_TRY_ALLOC(chapter->sum = op_counts_new(chapter->listing));
	OP_TRY(prepare(chapter));
	op_put_banner(chapter->listing, &chapter->text);
	for (const struct entry *entry = chapter->first; entry < chapter->end; entry++) {
		if (!op_section_by_address(chapter->code, entry->function->address, &section))
			continue;
		if (count <= MAX_RANKED || !last)
			put_file_heading(chapter);
		if (count <= MAX_RANKED || section.scn != last) {
			put_blank_line(chapter);
			put_plain_line(chapter, "Disassembly of section ", section.name, ":");
		}
		last = section.scn;
		OP_TRY(put_function(chapter, entry, address_width(chapter, &section)));
		OP_TRY(op_listing_flush(&chapter->text, out));
	}
	return NULL;
}

/* Lists the entries of one image, if its code is to be had, and tells whether it was. */
static struct op_error *write_image(struct op_listing *listing, struct entry *first,
				    struct entry *end, FILE *out, bool *listed)
{
	op_cleanup(chapter_free) struct chapter chapter = {
		.listing = listing, .first = first, .end = end, .interleaver.listing = listing
	};

	OP_TRY(op_files_reopen(&chapter.files, listing->profile->data, listing->profile->names,
			       first->function->image));
	chapter.code = op_files_code(&chapter.files);
	if (!chapter.code)
		return op_error_new(OP_ERR_NOT_FOUND,
				    "only a split debug file of %s was found, and it has no code; "
				    "name the folder of the binary with --image-path",
				    first->label);
	OP_TRY(write_chapter(&chapter, out));
	*listed = true;
	return NULL;
}

typedef OP_VEC(struct entry) entry_list;

static struct op_error *collect_entries(const struct op_listing *listing, entry_list *entries)
{
	const struct op_profile *profile = listing->profile;
	const struct op_spot *spot = listing->spots.items, *end = spot + listing->spots.count;
	uint64_t codeless = 0;

	while (spot < end) {
		struct entry entry = { .function = &profile->names->functions.items[spot->function],
				       .counts = listing->by_function[spot->function],
				       .first_spot = spot };

		while (spot < end && spot->function == entry.first_spot->function)
			spot++;
		entry.end_spot = spot;
		entry.label = profile->labels[entry.function->image].own.full;
		if (!entry.function->linked)
			codeless += entry.counts[0];
		else if (op_counts_reach_threshold(listing, entry.counts))
			OP_TRY_ALLOC(op_vec_push(entries, entry));
	}
	if (codeless)
		op_notify(listing->notifier, OP_NOTICE,
			  "%" PRIu64
			  " samples (%.1f %%) have no symbol or no file, and are not shown",
			  codeless, op_share(codeless, listing->totals[0]));
	op_vec_sort(entries, compare_entries);
	return NULL;
}

struct op_error *op_annotate_assembly(const struct op_annotate_options *options, FILE *out)
{
	op_cleanup(op_listing_free) struct op_listing listing = { 0 };
	op_autovec entry_list entries = { 0 };
	bool listed = false;

	OP_TRY(op_listing_build(&listing, options));
	OP_TRY(collect_entries(&listing, &entries));
	for (size_t first = 0, end = 0; first < entries.count; first = end) {
		while (end < entries.count &&
		       entries.items[end].function->image == entries.items[first].function->image)
			end++;
		OP_TRY(op_tolerate(listing.notifier,
				   write_image(&listing, entries.items + first, entries.items + end,
					       out, &listed)));
	}
	if (listed)
		return NULL;
	return op_error_new(
		OP_ERR_NOT_FOUND,
		"there is no function to disassemble; a kernel needs its ELF file, from "
		"--vmlinux or --xen when recording or from --image-path now");
}
