// SPDX-License-Identifier: GPL-3.0-or-later
/* Folded stacks: "DOMAIN;APPLICATION;OUTERMOST;...;INNERMOST COUNT". */
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/export/export.h"
#include "pp/export/lines.h"
#include "pp/export/walk.h"

/* Follows a name whose end would be misread. */
#define GUARD "_"

struct folder {
	const struct op_profile *profile;
	bool is_baseline;
	struct op_buffer word;
	struct op_lines lines; /* sums: the profile's count, and the baseline's */
};

static void folder_free(struct folder *folder)
{
	op_buffer_free(&folder->word);
	op_lines_free(&folder->lines);
}

/* What Perl takes for white space, of the characters that op_escape() leaves. */
static bool is_space(uint32_t point)
{
	return point == ' ' || point == 0xa0 || point == 0x1680 || point == 0x180e ||
	       (point >= 0x2000 && point <= 0x200a) || point == 0x202f || point == 0x205f ||
	       point == 0x3000;
}

/* Perl knows the digits of every script, so any character beyond ASCII may be one. */
static bool ends_in_space_or_count(struct op_span escaped)
{
	bool is_so = false;

	for (size_t at = 0; at < escaped.size;) {
		uint32_t point = 0;

		at += OP_MAX(op_utf8_decode(escaped.at + at, &point), 1);
		if (is_space(point))
			is_so = true;
		else if (point < 0x80 && point != '.' && (point < '0' || point > '9'))
			is_so = false;
	}
	return is_so;
}

/*
 * flamegraph.pl takes a last number for the old count of a diff, strips annotations, draws dashes
 * as dividers, and drops an empty frame. With --reverse, any word may come last.
 */
static bool would_be_misread(struct op_span escaped)
{
	static const char *const annotations[] = { "_[k]", "_[w]", "_[i]", "_[j]", "_[x]" };

	if (!escaped.size)
		return true;
	/* A name that looks as if it had been guarded already must stay apart from that one. */
	while (escaped.size && escaped.at[escaped.size - 1] == GUARD[0])
		escaped.size--;
	for (size_t i = 0; i < OP_ARRAY_SIZE(annotations); i++) {
		size_t size = strlen(annotations[i]);

		if (escaped.size >= size &&
		    !memcmp(escaped.at + escaped.size - size, annotations[i], size))
			return true;
	}
	return op_span_is(escaped, "-") || op_span_is(escaped, "--") ||
	       ends_in_space_or_count(escaped);
}

/* The format has no quoting, so a separator within a name becomes a colon. */
static void end_word(struct folder *folder, const char *annotation)
{
	struct op_buffer *line = &folder->lines.draft;

	for (size_t i = 0; i < folder->word.size; i++)
		if (folder->word.data[i] == ';')
			folder->word.data[i] = ':';
	if (line->size)
		op_buffer_puts(line, ";");

	size_t start = line->size;

	op_escape(line, op_buffer_text(&folder->word));
	if (*annotation)
		op_buffer_puts(line, annotation);
	else if (!line->failed && would_be_misread(op_span_of(op_buffer_text(line) + start)))
		op_buffer_puts(line, GUARD);
	op_buffer_resize(&folder->word, 0);
}

static void put_word(struct folder *folder, const char *text)
{
	op_buffer_puts(&folder->word, text);
	end_word(folder, "");
}

/* Xen, the kernel and libc all have a memcpy: the suffix keeps them apart. */
static const char *suffix_of(const struct op_profile *profile, uint32_t id)
{
	const struct op_function *function = &profile->names->functions.items[id];
	enum op_mode mode = op_image_mode(&profile->data->images.items[function->image]);

	if (function->inlined)
		return "_[i]";
	if (mode == OP_MODE_KERNEL)
		return "_[k]";
	return mode == OP_MODE_XEN ? "_[x]" : "";
}

static struct op_error *fold(void *arg, const struct op_trace *trace)
{
	struct folder *folder = arg;
	const struct op_profile *profile = folder->profile;
	const struct op_sample *sample = trace->sample;

	op_put_domain_title(&folder->word, profile->data, sample->key.domain);
	end_word(folder, "");
	put_word(folder, op_profile_application(profile, sample).brief);
	if (sample->key.flags & OP_SAMPLE_ESTIMATED)
		put_word(folder, OP_MARK_ESTIMATED);
	if (sample->key.flags & OP_SAMPLE_TRUNCATED)
		put_word(folder, OP_MARK_TRUNCATED);
	for (size_t i = trace->steps.count; i--;) {
		uint32_t function = trace->steps.items[i].function;

		op_put_function_title(&folder->word, profile, function);
		end_word(folder, suffix_of(profile, function));
	}
	OP_TRY(op_buffer_check(&folder->word));
	return folder->is_baseline ? op_lines_add(&folder->lines, 0, sample->count)
				   : op_lines_add(&folder->lines, sample->count, 0);
}

/* Appends the events of @profile to @titles, and refuses more than one. */
static struct op_error *name_only_event(const struct op_profile *profile, struct op_buffer *titles)
{
	struct op_walked_events events = op_walk_events(profile);

	for (unsigned column = 0; column < events.count; column++) {
		op_buffer_puts(titles, column ? ", " : "");
		op_put_event_title(titles, profile->data, &events, column);
	}
	if (events.count > 1)
		return op_error_new(OP_ERR_USAGE,
				    "folded stacks hold one event, and this profile has %s; "
				    "choose one with event:NAME, count:N or unit-mask:N",
				    op_buffer_text(titles));
	return op_buffer_check(titles);
}

static struct op_error *check_events(const struct op_export *export)
{
	op_autobuffer struct op_buffer new = { 0 };
	op_autobuffer struct op_buffer old = { 0 };

	OP_TRY(name_only_event(export->profile, &new));
	if (export->baseline)
		OP_TRY(name_only_event(export->baseline, &old));
	if (old.size && new.size && strcmp(old.data, new.data) != 0)
		return op_error_new(OP_ERR_USAGE,
				    "cannot compare %s with %s; choose profiles of the same event",
				    old.data, new.data);
	return NULL;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct op_line *)a)->text, ((const struct op_line *)b)->text);
}

struct op_error *op_export_folded(const struct op_export *export, FILE *out)
{
	op_cleanup(folder_free) struct folder folder = { .profile = export->profile };

	OP_TRY(check_events(export));
	OP_TRY(op_walk(folder.profile, fold, &folder));
	if (export->baseline) {
		folder.profile = export->baseline;
		folder.is_baseline = true;
		OP_TRY(op_walk(folder.profile, fold, &folder));
	}

	op_vec_sort(&folder.lines.list, by_text);
	op_vec_each(line, &folder.lines.list) {
		fputs(line->text, out);
		if (export->baseline)
			fprintf(out, " %" PRIu64, line->sums[1]);
		fprintf(out, " %" PRIu64 "\n", line->sums[0]);
	}
	return NULL;
}
