// SPDX-License-Identifier: GPL-3.0-or-later
/* The options that the report tools share. */
#include <errno.h>
#include <fcntl.h>

#include "pp/profile/request.h"

#define MERGE_LIB 0x100 /* beside enum op_merge */
#define VERBOSE_DEBUG 1
#define VERBOSE_STATS 2

const struct poptOption op_request_options[] = {
	{ "session-dir", 0, POPT_ARG_STRING, NULL, OP_OPTION_SESSION_DIR,
	  "read from DIR (default: ./oprofile_data if it exists, else /var/lib/oprofile)", "DIR" },
	{ "image-path", 'p', POPT_ARG_STRING, NULL, OP_OPTION_IMAGE_PATH,
	  "search these folders for missing binaries and modules", "LIST" },
	{ "root", 'R', POPT_ARG_STRING, NULL, OP_OPTION_ROOT, "look for binaries below DIR",
	  "DIR" },
	{ "guest-root", 0, POPT_ARG_STRING, NULL, OP_OPTION_GUEST_ROOT,
	  "look for the binaries of that guest in DIR, where its disk is mounted", "DOMAIN=DIR" },
	{ "debuginfod", 0, POPT_ARG_NONE, NULL, OP_OPTION_DEBUGINFOD,
	  "ask the servers in DEBUGINFOD_URLS for missing symbols", NULL },
	{ "domain-labels", 0, POPT_ARG_STRING, NULL, OP_OPTION_DOMAIN_LABELS,
	  "label guests pvmlinux2-syms, domain2-kernel or web01-kernel", "classic|id|name" },
	{ "verbose", 'V', POPT_ARG_STRING, NULL, OP_OPTION_VERBOSE,
	  "tell what became of every sample, or what is being read", "stats|debug|all" },
	POPT_TABLEEND,
};

const struct poptOption op_request_filter_options[] = {
	{ "include-symbols", 'i', POPT_ARG_STRING, NULL, OP_OPTION_INCLUDE_SYMBOLS,
	  "count only these symbols", "LIST" },
	{ "exclude-symbols", 'e', POPT_ARG_STRING, NULL, OP_OPTION_EXCLUDE_SYMBOLS,
	  "count all but these symbols", "LIST" },
	{ "threshold", 't', POPT_ARG_STRING, NULL, OP_OPTION_THRESHOLD,
	  "hide what has less than this share of the samples", "PERCENT" },
	{ "exclude-dependent", 'x', POPT_ARG_NONE, NULL, OP_OPTION_EXCLUDE_DEPENDENT,
	  "drop library and kernel samples that are filed under an application", NULL },
	{ "demangle", 'D', POPT_ARG_STRING, NULL, OP_OPTION_DEMANGLE,
	  "how to write mangled names, as of C++", "none|normal|smart" },
	{ "merge", 'm', POPT_ARG_STRING, NULL, OP_OPTION_MERGE,
	  "add up what was separated by cpu, tid, tgid, lib or unitmask, or all of them", "LIST" },
	POPT_TABLEEND,
};

static struct op_error *take_verbose(struct op_request *request, const char *list)
{
	/* OProfile's many topics of debugging are one here. */
	static const struct op_keyword topics[] = {
		{ "stats", VERBOSE_STATS },  { "debug", VERBOSE_DEBUG },
		{ "all", UINT32_MAX },	     { "bfd", VERBOSE_DEBUG },
		{ "level1", VERBOSE_DEBUG }, { "sfile", VERBOSE_DEBUG },
		{ "xml", VERBOSE_DEBUG },    { NULL, 0 },
	};
	uint32_t chosen = 0;

	OP_TRY(op_keyword_flags(topics, "--verbose topic", list, &chosen));
	request->cli.verbose |= !!(chosen & VERBOSE_DEBUG);
	request->stats |= !!(chosen & VERBOSE_STATS);
	return NULL;
}

static struct op_error *take_labels(struct op_request *request, const char *word)
{
	static const struct op_keyword styles[] = {
		{ "classic", OP_LABELS_CLASSIC },
		{ "id", OP_LABELS_ID },
		{ "name", OP_LABELS_NAME },
		{ NULL, 0 },
	};
	uint32_t style = 0;

	OP_TRY(op_keyword_find(styles, "kind of domain labels", word, &style));
	request->loading.labels = style;
	request->labels_given = true;
	return NULL;
}

static struct op_error *take_demangle(struct op_request *request, const char *word)
{
	static const struct op_keyword styles[] = {
		{ "none", OP_DEMANGLE_NONE },
		{ "normal", OP_DEMANGLE_NORMAL },
		{ "smart", OP_DEMANGLE_SMART },
		{ NULL, 0 },
	};
	uint32_t style = 0;

	OP_TRY(op_keyword_find(styles, "--demangle style", word, &style));
	request->naming.demangle = style;
	return NULL;
}

static struct op_error *take_merge(struct op_loading *loading, const char *list)
{
	static const struct op_keyword kinds[] = {
		{ "cpu", OP_MERGE_CPU },
		{ "tid", OP_MERGE_TID },
		{ "tgid", OP_MERGE_TGID },
		{ "lib", MERGE_LIB },
		{ "unitmask", OP_MERGE_UNIT_MASK },
		{ "all", UINT32_MAX },
		{ NULL, 0 },
	};
	uint32_t chosen = 0;

	OP_TRY(op_keyword_flags(kinds, "--merge value", list, &chosen));
	loading->merge |= chosen & (MERGE_LIB - 1);
	loading->grouping.by_image |= !!(chosen & MERGE_LIB);
	return NULL;
}

static struct op_error *take_separate(struct op_grouping *grouping, const char *list)
{
	static const struct op_keyword kinds[] = {
		{ "none", 0 },
		{ "lib", OP_SEPARATE_LIB },
		{ "library", OP_SEPARATE_LIB },
		{ "kernel", OP_SEPARATE_KERNEL },
		{ NULL, 0 },
	};

	grouping->chosen = true;
	return op_keyword_flags(kinds, "--separate value", list, &grouping->separate);
}

static struct op_error *take_threshold(struct op_request *request, const char *text)
{
	char *end;
	double percent = strtod(text, &end);
	struct op_span rest = op_span_trim(op_span_of(end));

	op_span_eat(&rest, "%");
	if (end == text || rest.size || !(percent >= 0 && percent <= 100))
		return op_error_new(OP_ERR_USAGE,
				    "--threshold takes a percentage from 0 to 100, not \"%s\"",
				    text);
	request->threshold = percent;
	return NULL;
}

static struct op_error *take_symbols(struct op_request *request, struct op_words *symbols,
				     const char *list)
{
	/* "f(int, int)" is one name as well as two. */
	OP_TRY_ALLOC(op_words_add(symbols, list));
	return op_words_split(symbols, &request->arena, list);
}

static struct op_error *take_guest_root(struct op_request *request, const char *value)
{
	const char *equals = strchr(value, '=');

	if (!equals || equals == value || !equals[1])
		return op_error_new(OP_ERR_USAGE,
				    "--guest-root takes a guest's name or id and a folder, as in "
				    "web01=/mnt/web01, not \"%s\"",
				    value);

	struct op_given_root root = { op_arena_strndup(&request->arena, value, equals - value),
				      equals + 1 };
	op_autoclose int folder = open(root.folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return op_error_advise(
			op_error_from_errno(errno, "--guest-root: cannot open %s", root.folder),
			"name the folder where the guest's disk is mounted");
	OP_TRY_ALLOC(root.guest && op_vec_push(&request->guest_roots, root));
	return NULL;
}

struct op_error *op_request_take_option(struct op_request *request, int val, const char *value)
{
	switch ((enum op_request_option)val) {
	case OP_OPTION_SESSION_DIR:
		request->loading.session_dir = value;
		break;
	case OP_OPTION_ROOT:
		request->loading.root = request->naming.root = value;
		break;
	case OP_OPTION_DEBUGINFOD:
		request->naming.debuginfod = true;
		break;
	case OP_OPTION_EXCLUDE_DEPENDENT:
		request->loading.exclude_dependent = true;
		break;
	case OP_OPTION_IMAGE_PATH:
		return op_words_split(&request->image_path, &request->arena, value);
	case OP_OPTION_GUEST_ROOT:
		return take_guest_root(request, value);
	case OP_OPTION_VERBOSE:
		return take_verbose(request, value);
	case OP_OPTION_DOMAIN_LABELS:
		return take_labels(request, value);
	case OP_OPTION_INCLUDE_SYMBOLS:
		return take_symbols(request, &request->include_symbols, value);
	case OP_OPTION_EXCLUDE_SYMBOLS:
		return take_symbols(request, &request->exclude_symbols, value);
	case OP_OPTION_THRESHOLD:
		return take_threshold(request, value);
	case OP_OPTION_DEMANGLE:
		return take_demangle(request, value);
	case OP_OPTION_MERGE:
		return take_merge(&request->loading, value);
	case OP_OPTION_SEPARATE:
		return take_separate(&request->loading.grouping, value);
	}
	return NULL;
}
