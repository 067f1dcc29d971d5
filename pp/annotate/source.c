// SPDX-License-Identifier: GPL-3.0-or-later
/* The source listing. */
#include <inttypes.h>

#include "libutil/escape.h"
#include "libutil/paths.h"
#include "pp/annotate/listing.h"
#include "pp/annotate/source_file.h"
#include "pp/profile/percent.h"
#include "pp/symbols/problem.h"

/* What is said of a line: samples, or that a function begins there. */
struct mark {
	const char *file;		  /* interned */
	const struct op_guest_root *root; /* where that lies, or NULL */
	uint32_t line;
	uint32_t function;
	const uint64_t *counts; /* NULL for the beginning of @function */
};

struct page {
	const struct mark *first, *end;
	uint64_t *counts;
};

struct book {
	struct op_listing listing;
	OP_VEC(struct mark) marks;
	OP_VEC(struct page) pages;
	uint64_t *sum; /* of one line */
};

static void book_free(struct book *book)
{
	op_listing_free(&book->listing);
	op_vec_free(&book->marks);
	op_vec_free(&book->pages);
}

static int compare_marks(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return strcmp(a->file, b->file) ?: OP_COMPARE(a->root, b->root)
		       ?: OP_COMPARE(a->line, b->line) ?: OP_COMPARE(a->function, b->function);
}

static int compare_pages(const void *left, const void *right)
{
	const struct page *a = left, *b = right;

	return OP_COMPARE(b->counts[0], a->counts[0]) ?: OP_COMPARE(a->first, b->first);
}

static struct op_error *collect_marks(struct book *book)
{
	const struct op_listing *listing = &book->listing;
	uint32_t last = OP_NONE;
	uint64_t unplaced = 0;

	op_vec_each(spot, &listing->spots) {
		const struct op_function *function =
			&listing->profile->names->functions.items[spot->function];
		const struct op_guest_root *root =
			listing->profile->names->origins[function->image].source_root;
		struct mark hit = { spot->place->file, root, spot->place->line, spot->function,
				    spot->counts };
		struct mark start = { function->file, root, function->line, spot->function, NULL };

		unplaced += hit.file ? 0 : spot->counts[0];
		OP_TRY_ALLOC(!hit.file || op_vec_push(&book->marks, hit));
		OP_TRY_ALLOC(!start.file || spot->function == last ||
			     op_vec_push(&book->marks, start));
		last = spot->function;
	}
	if (!book->marks.count)
		return op_error_new(
			OP_ERR_NOT_FOUND,
			"no sample has a source line; build with -g or install the debug "
			"package, or use --assembly alone");
	if (unplaced)
		op_notify(listing->notifier, OP_NOTICE,
			  "%" PRIu64 " samples (%.1f %%) have no source line, and are not shown",
			  unplaced, op_share(unplaced, listing->totals[0]));
	op_vec_sort(&book->marks, compare_marks);
	return NULL;
}

static bool file_matches(const struct op_words *patterns, const char *path)
{
	return op_words_match(patterns, path) || op_words_match(patterns, op_path_base(path));
}

static struct op_error *collect_pages(struct book *book)
{
	struct op_listing *listing = &book->listing;
	const struct op_annotate_options *options = listing->options;
	const struct mark *mark = book->marks.items, *end = mark + book->marks.count;

	while (mark < end) {
		struct page page = { .first = mark, .counts = op_counts_new(listing) };
		const char *path = mark->file;

		OP_TRY_ALLOC(page.counts);
		for (; mark < end && mark->file == path && mark->root == page.first->root; mark++)
			if (mark->counts)
				op_counts_add(listing, page.counts, mark->counts);
		page.end = mark;
		if (op_counts_reach_threshold(listing, page.counts) &&
		    !file_matches(&options->exclude_files, path) &&
		    (!options->include_files.count || file_matches(&options->include_files, path)))
			OP_TRY_ALLOC(op_vec_push(&book->pages, page));
	}
	if (!book->pages.count)
		return op_error_new(OP_ERR_NOT_FOUND, "no source file is left by --threshold, "
						      "--include-file and --exclude-file");
	op_vec_sort(&book->pages, compare_pages);
	return NULL;
}

static void put_page_total(const struct book *book, const struct page *page, struct op_buffer *out)
{
	op_buffer_puts(out, "/* \n * Total samples for file : \"");
	op_escape(out, page->first->file);
	op_buffer_puts(out, "\"\n * \n * ");
	op_put_counts(&book->listing, page->counts, out);
	op_buffer_puts(out, "\n */\n\n\n");
}

/* Beyond the end of @file, which may be missing, only the lines with marks are shown. */
static void put_lines(const struct book *book, const struct page *page,
		      const struct op_source_file *file, struct op_buffer *out)
{
	const struct op_listing *listing = &book->listing;
	const struct mark *mark = page->first;

	for (size_t line = 1; line <= file->lines.count || mark < page->end; line++) {
		const struct mark *first = mark;

		if (line > file->lines.count)
			line = mark->line;
		op_counts_clear(listing, book->sum);
		for (; mark < page->end && mark->line == line; mark++)
			if (mark->counts)
				op_counts_add(listing, book->sum, mark->counts);
		op_put_margin(listing, book->sum, out);
		op_put_source_line(file, line, out);
		if (line > file->lines.count)
			op_buffer_printf(out, "/* line %zu */", line);
		for (; first < mark; first++)
			if (!first->counts)
				op_put_total(listing, first->function, out);
		op_buffer_puts(out, "\n");
	}
}

static struct op_error *save_page(const char *folder, const char *path,
				  const struct op_source_file *file, const struct op_buffer *text)
{
	op_autobuffer struct op_buffer target = { 0 };
	op_autooutput struct op_output_file *output = NULL;
	struct stat status;

	op_path_below(&target, folder, path);
	OP_TRY(op_buffer_check(&target));
	OP_TRY(op_buffer_check(text));
	if (!stat(target.data, &status) && status.st_dev == file->status.st_dev &&
	    status.st_ino == file->status.st_ino)
		return op_error_new(OP_ERR_USAGE,
				    "%s is the source file itself; choose another --output-dir",
				    target.data);
	OP_TRY(op_create_below(folder, path, (file->status.st_mode & 0644) | 0600, &output));
	fwrite(text->data, 1, text->size, output->stream);
	return op_output_commit(output);
}

static struct op_error *write_page(const struct book *book, const struct page *page, FILE *out)
{
	const struct op_listing *listing = &book->listing;
	const char *path = page->first->file, *folder = listing->options->output_dir;
	op_cleanup(op_source_file_free) struct op_source_file file = { 0 };
	op_autobuffer struct op_buffer text = { 0 };

	OP_TRY(op_tolerate(
		listing->notifier,
		op_source_file_read(&file, listing->options,
				    (struct op_rooted_path){ page->first->root, .path = path })));
	if (file.lines.count && page->end[-1].line > file.lines.count)
		op_notify(listing->notifier, OP_WARNING,
			  "%s has changed since it was compiled: it has no line %" PRIu32, path,
			  page->end[-1].line);
	if (!folder) {
		put_page_total(book, page, &text);
		put_lines(book, page, &file, &text);
		return op_listing_flush(&text, out);
	}
	/* The comments go last, so that each line keeps its number. */
	put_lines(book, page, &file, &text);
	put_page_total(book, page, &text);
	op_put_banner(listing, &text);
	return save_page(folder, path, &file, &text);
}

struct op_error *op_annotate_source(const struct op_annotate_options *options, FILE *out)
{
	op_cleanup(book_free) struct book book = { 0 };
	op_autobuffer struct op_buffer banner = { 0 };

	OP_TRY(op_listing_build(&book.listing, options));
	OP_TRY_ALLOC(book.sum = op_counts_new(&book.listing));
	OP_TRY(collect_marks(&book));
	OP_TRY(collect_pages(&book));
	if (!options->output_dir)
		op_put_banner(&book.listing, &banner);
	OP_TRY(op_listing_flush(&banner, out));
	op_vec_each(page, &book.pages)
		OP_TRY(write_page(&book, page, out));
	return NULL;
}
