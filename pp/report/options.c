// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/options.h"

enum option {
	SYMBOLS = 1,
	DETAILS,
	CALLGRAPH,
	DOMAINS,
	EXPLAIN,
	BY,
	TOTAL,
	DEBUG_INFO,
	SHOW_ADDRESS,
	ACCUMULATED,
	INLINE,
	SORT,
	REVERSE_SORT,
	GLOBAL_PERCENT,
	LONG_FILENAMES,
	NO_HEADER,
	OUTPUT_FILE,
	XML,
	FORMAT,
	NR_OWN_OPTIONS
};

/* The bit of an option, be it one of these or a shared one. */
#define BIT(val)                                                                \
	(UINT64_C(1) << ((int)(val) >= (int)OP_OPTION_SESSION_DIR               \
				 ? (val)-OP_OPTION_SESSION_DIR + NR_OWN_OPTIONS \
				 : (val)))

#define SYMBOL_LISTS (BIT(OP_OPTION_INCLUDE_SYMBOLS) | BIT(OP_OPTION_EXCLUDE_SYMBOLS))
#define PER_SYMBOL \
	(BIT(DEBUG_INFO) | BIT(SHOW_ADDRESS) | BIT(ACCUMULATED) | BIT(INLINE) | SYMBOL_LISTS)
#define BY_SYMBOL (BIT(SYMBOLS) | BIT(DETAILS) | BIT(CALLGRAPH))
#define TEXT_ONLY (BIT(BY) | BIT(DOMAINS) | BIT(EXPLAIN) | BIT(ACCUMULATED) | BIT(GLOBAL_PERCENT))
#define ROW_CHOICE (BIT(OP_OPTION_THRESHOLD) | BIT(SORT) | BIT(REVERSE_SORT))
#define NOT_EXPORTED (TEXT_ONLY | ROW_CHOICE | SYMBOL_LISTS | BIT(DETAILS) | BIT(SHOW_ADDRESS))
#define NOT_WITH_KEYS                                                                    \
	(BY_SYMBOL | BIT(DOMAINS) | BIT(EXPLAIN) | BIT(DEBUG_INFO) | BIT(SHOW_ADDRESS) | \
	 BIT(ACCUMULATED) | BIT(SORT) | BIT(GLOBAL_PERCENT))

static const struct poptOption table[] = {
	{ "by", 0, POPT_ARG_STRING, NULL, BY,
	  "a row for each combination of domain, process, pid, thread, tid, cpu, cgroup, mode, "
	  "image, function, state, activity, reason, behind or pcpu",
	  "KEYS" },
	{ "total", 0, POPT_ARG_NONE, NULL, TOTAL,
	  "with --by=function, add and rank by its share with its callees", NULL },
	{ "symbols", 'l', POPT_ARG_NONE, NULL, SYMBOLS, "a row for each symbol", NULL },
	{ "details", 'd', POPT_ARG_NONE, NULL, DETAILS, "and for each sampled address", NULL },
	{ "callgraph", 'c', POPT_ARG_NONE, NULL, CALLGRAPH, "each symbol's callers and callees",
	  NULL },
	{ "domains", 0, POPT_ARG_NONE, NULL, DOMAINS, "a row for each Xen domain", NULL },
	{ "explain", 0, POPT_ARG_NONE, NULL, EXPLAIN, "why samples have no symbol, and what to do",
	  NULL },
	{ "format", 0, POPT_ARG_STRING, NULL, FORMAT,
	  "text, csv (with --by), xml, folded, json, pprof or html", "FORMAT" },
	{ "xml", 'X', POPT_ARG_NONE, NULL, XML, "the same as --format=xml", NULL },
	{ "output-file", 'o', POPT_ARG_STRING, NULL, OUTPUT_FILE, "write to FILE", "FILE" },
	{ "debug-info", 'g', POPT_ARG_NONE, NULL, DEBUG_INFO, "add source files and lines", NULL },
	{ "inline", 0, POPT_ARG_NONE, NULL, INLINE, "show inlined functions as symbols", NULL },
	{ "show-address", 'w', POPT_ARG_NONE, NULL, SHOW_ADDRESS, "add each symbol's address",
	  NULL },
	{ "accumulated", 'a', POPT_ARG_NONE, NULL, ACCUMULATED, "add running totals", NULL },
	{ "sort", 's', POPT_ARG_STRING, NULL, SORT,
	  "order symbols by sample, image, app-name, symbol, debug or vma", "LIST" },
	{ "reverse-sort", 'r', POPT_ARG_NONE, NULL, REVERSE_SORT, "reverse the order", NULL },
	{ "global-percent", '%', POPT_ARG_NONE, NULL, GLOBAL_PERCENT,
	  "give nested rows their share of all samples", NULL },
	{ "long-filenames", 'f', POPT_ARG_NONE, NULL, LONG_FILENAMES, "show full paths", NULL },
	{ "no-header", 'n', POPT_ARG_NONE, NULL, NO_HEADER, "leave out the header and the titles",
	  NULL },
	{ "separate", 0, POPT_ARG_STRING, NULL, OP_OPTION_SEPARATE,
	  "file libraries, or the kernel too, under each application (default: as recorded)",
	  "none|lib|kernel" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_request_filter_options, 0, NULL, NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_request_options, 0, NULL, NULL },
	POPT_TABLEEND,
};

static const struct {
	const char *name;
	uint64_t refuses;
	bool is_export; /* it has whole stacks, and is its own judge of diffs */
} outputs[OP_NR_OUTPUTS] = {
	[OP_OUTPUT_DOMAINS] = { "--domains", BY_SYMBOL | PER_SYMBOL | BIT(EXPLAIN) | BIT(SORT) },
	[OP_OUTPUT_EXPLAIN] = { "--explain", ROW_CHOICE | SYMBOL_LISTS },
	[OP_OUTPUT_BY] = { "--by", NOT_WITH_KEYS },
	[OP_OUTPUT_CSV] = { "--by", NOT_WITH_KEYS },
	[OP_OUTPUT_XML] = { "--xml", TEXT_ONLY },
	[OP_OUTPUT_FOLDED] = { "--format=folded", NOT_EXPORTED, true },
	[OP_OUTPUT_JSON] = { "--format=json", NOT_EXPORTED, true },
	[OP_OUTPUT_PPROF] = { "--format=pprof", NOT_EXPORTED, true },
	[OP_OUTPUT_HTML] = { "--format=html", NOT_EXPORTED, true },
};

static bool sorts_by(const struct op_report *report, enum op_sort_key key)
{
	for (size_t i = 0; i < report->nr_sort_keys; i++)
		if (report->sort[i] == key)
			return true;
	return false;
}

static struct op_error *take_sort(struct op_report_options *options, const char *list)
{
	static const struct op_keyword keys[] = {
		{ "sample", OP_SORT_SAMPLE },
		{ "image", OP_SORT_IMAGE },
		{ "app-name", OP_SORT_APPLICATION },
		{ "symbol", OP_SORT_SYMBOL },
		{ "debug", OP_SORT_DEBUG },
		{ "vma", OP_SORT_ADDRESS },
		{ NULL, 0 },
	};
	struct op_report *report = &options->report;
	op_autovec struct op_words words = { 0 };

	OP_TRY(op_words_split(&words, &options->request.arena, list));
	op_vec_each(word, &words) {
		uint32_t key = 0;

		OP_TRY(op_keyword_find(keys, "sort key", *word, &key));
		if (!sorts_by(report, key))
			report->sort[report->nr_sort_keys++] = key;
	}
	return NULL;
}

static struct op_error *take_format(struct op_report_options *options, const char *word)
{
	static const struct op_keyword formats[] = {
		{ "text", OP_OUTPUT_IMAGES }, { "csv", OP_OUTPUT_CSV },
		{ "xml", OP_OUTPUT_XML },     { "folded", OP_OUTPUT_FOLDED },
		{ "json", OP_OUTPUT_JSON },   { "pprof", OP_OUTPUT_PPROF },
		{ "html", OP_OUTPUT_HTML },   { NULL, 0 },
	};

	return op_keyword_find(formats, "format", word, &options->format);
}

static struct op_error *take_keys(struct op_keys *keys, const char *list)
{
	struct op_error *err = op_keys_add(keys, list);

	return err ? op_error_wrap(err, "--by") : NULL;
}

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct op_report_options *options = arg;

	options->given |= BIT(val);
	switch (val) {
	case BY:
		return take_keys(&options->report.by, value);
	case SORT:
		return take_sort(options, value);
	case XML:
	case FORMAT:
		return take_format(options, val == XML ? "xml" : value);
	case OUTPUT_FILE:
		options->output_file = value;
		return NULL;
	default:
		return op_request_take_option(&options->request, val, value);
	}
}

const struct op_command op_report_command = {
	.name = "opreport",
	.synopsis = "[OPTION...] [PROFILE-SPECIFICATION...]",
	.options = table,
	.take_option = take_option,
};

/* The long name of one of the options in @bits, or NULL. */
static const char *name_among(const struct poptOption *row, uint64_t bits)
{
	const char *name = NULL;

	for (; !name && (row->longName || row->arg); row++) {
		if (row->arg)
			name = name_among(row->arg, bits);
		else if (bits & BIT(row->val))
			name = row->longName;
	}
	return name;
}

static struct op_error *refuse(uint64_t bits, const char *other)
{
	if (!bits)
		return NULL;
	return op_error_new(OP_ERR_USAGE, "--%s does not go with %s; leave one of them out",
			    name_among(table, bits), other);
}

static uint32_t merged_keys(uint32_t merge)
{
	return (merge & OP_MERGE_CPU ? OP_BY(CPU) : 0) | (merge & OP_MERGE_TID ? OP_BY(TID) : 0) |
	       (merge & OP_MERGE_TGID ? OP_BY(PID) | OP_BY(TID) : 0);
}

static struct op_error *check_keys(const struct op_report_options *options)
{
	uint32_t keys = options->report.by.set;
	uint32_t merged = merged_keys(options->request.loading.merge);

	if (keys & merged)
		return op_error_new(
			OP_ERR_USAGE,
			"--merge adds up what --by=%s keeps apart; leave one of them out",
			op_key_word(op_first_key(keys & merged)));
	if (options->given & BIT(INLINE) && !(keys & OP_BY(FUNCTION)))
		return op_error_new(OP_ERR_USAGE,
				    "--inline is about symbols; add function to --by");
	return NULL;
}

static struct op_error *check(const struct op_report_options *options)
{
	const struct op_request *request = &options->request;
	uint64_t given = options->given;

	if (options->output == OP_OUTPUT_CSV && !(given & BIT(BY)))
		return op_error_new(OP_ERR_USAGE,
				    "--format=csv needs --by to name its columns; "
				    "--by=process,image,function is the nearest to --symbols");
	if (given & BIT(TOTAL) && !(options->report.by.set & (OP_BY(FUNCTION) | OP_BY(IMAGE))))
		return op_error_new(
			OP_ERR_USAGE,
			"--total adds the callees of functions or images; add --by=function");
	OP_TRY(refuse(given & outputs[options->output].refuses, outputs[options->output].name));
	if (given & BIT(BY))
		OP_TRY(check_keys(options));
	if (given & BIT(CALLGRAPH))
		OP_TRY(refuse(given & BIT(DETAILS), "--callgraph"));
	if (request->loading.grouping.by_image)
		OP_TRY(refuse(given & (BIT(OP_OPTION_EXCLUDE_DEPENDENT) | BIT(OP_OPTION_SEPARATE)),
			      "--merge=lib"));
	if (request->specs.diff && !outputs[options->output].is_export)
		OP_TRY(refuse(given & (BIT(DETAILS) | BIT(CALLGRAPH) | BIT(EXPLAIN)), "a diff"));
	if (request->specs.diff && options->output == OP_OUTPUT_XML)
		return refuse(BIT(XML), "a diff");
	if (options->output == OP_OUTPUT_IMAGES && given & PER_SYMBOL)
		return op_error_new(OP_ERR_USAGE, "--%s is about symbols; add --symbols",
				    name_among(table, given & PER_SYMBOL));
	if (options->output == OP_OUTPUT_SYMBOLS && !(given & (BIT(DETAILS) | BIT(CALLGRAPH))) &&
	    given & BIT(GLOBAL_PERCENT))
		return op_error_new(OP_ERR_USAGE, "--global-percent is about nested rows; add "
						  "--details or --callgraph, or leave it out");
	return NULL;
}

static enum op_output choose_output(const struct op_report_options *options)
{
	if (options->format != OP_OUTPUT_IMAGES)
		return options->format;
	if (options->given & BIT(BY))
		return OP_OUTPUT_BY;
	if (options->given & BIT(DOMAINS))
		return OP_OUTPUT_DOMAINS;
	if (options->given & BIT(EXPLAIN))
		return OP_OUTPUT_EXPLAIN;
	return options->given & BY_SYMBOL ? OP_OUTPUT_SYMBOLS : OP_OUTPUT_IMAGES;
}

static bool needs_addresses(const struct op_report_options *options)
{
	const struct op_report *report = &options->report;

	if (options->output == OP_OUTPUT_SYMBOLS)
		return report->show_address || sorts_by(report, OP_SORT_ADDRESS);
	return !report->by.count && options->output != OP_OUTPUT_FOLDED &&
	       options->output != OP_OUTPUT_HTML;
}

bool op_report_needs_names(const struct op_report_options *options)
{
	if (options->report.by.count)
		return options->report.by.set & OP_BY(FUNCTION) ||
		       options->given & (SYMBOL_LISTS | BIT(TOTAL));
	return options->output != OP_OUTPUT_IMAGES && options->output != OP_OUTPUT_DOMAINS;
}

bool op_report_has_classic_layout(const struct op_report_options *options)
{
	return !options->report.by.count && !outputs[options->output].is_export;
}

static void ask_for_keys(struct op_report_options *options)
{
	struct op_request *request = &options->request;

	request->loading.keys = options->report.by.set;
	request->loading.merge |= OP_MERGE_CPU | OP_MERGE_TGID;
}

static void prefer_guest_names(struct op_request *request)
{
	if (request->labels_given)
		return;
	request->loading.labels = OP_LABELS_NAME;
	request->loading.also_classic_labels = true;
}

/* The page's reader groups, narrows and chooses the event later, so it gets all that there is. */
static void ask_for_everything(struct op_request *request)
{
	struct op_loading *loading = &request->loading;

	loading->keys = (op_key_bit(OP_NR_KEYS) - 1) & ~merged_keys(loading->merge);
	loading->merge |= OP_MERGE_CPU | OP_MERGE_TGID;
	loading->keys_are_optional = loading->with_times = loading->with_all_events = true;
}

static void apply(struct op_report_options *options)
{
	struct op_request *request = &options->request;
	struct op_report *report = &options->report;
	uint64_t given = options->given;

	report->request = request;
	report->details = given & BIT(DETAILS);
	report->callgraph = given & BIT(CALLGRAPH);
	report->debug_info = given & BIT(DEBUG_INFO);
	report->show_address = given & (BIT(SHOW_ADDRESS) | BIT(DETAILS));
	report->accumulated = given & BIT(ACCUMULATED);
	report->global_percent = given & BIT(GLOBAL_PERCENT);
	report->long_names = given & BIT(LONG_FILENAMES);
	report->no_header = given & BIT(NO_HEADER);
	report->reverse = given & BIT(REVERSE_SORT);
	report->with_callees = given & BIT(TOTAL);
	report->csv = options->output == OP_OUTPUT_CSV;

	request->allow_diff = true;
	request->keeps_names = options->output == OP_OUTPUT_JSON;
	request->explains = options->output == OP_OUTPUT_EXPLAIN;
	request->naming.lines = report->debug_info || sorts_by(report, OP_SORT_DEBUG);
	request->naming.names_only = !needs_addresses(options);
	request->naming.inlines = given & BIT(INLINE);
	if (given & BIT(BY))
		ask_for_keys(options);
	if (given & BIT(BY) || options->output == OP_OUTPUT_HTML) {
		prefer_guest_names(request);
		request->naming.splits_unnamed = true;
	}
	if (options->output == OP_OUTPUT_DOMAINS) {
		request->loading.with_service = true;
		request->loading.merge |= OP_MERGE_CPU | OP_MERGE_TGID;
	}
	if (options->output == OP_OUTPUT_HTML) {
		ask_for_everything(request);
	} else {
		request->loading.with_causes = outputs[options->output].is_export;
		request->loading.samples_waits = !report->by.count &&
						 options->output != OP_OUTPUT_JSON &&
						 options->output != OP_OUTPUT_PPROF;
	}
	if (outputs[options->output].is_export || report->with_callees)
		request->loading.depth = OP_WITH_STACKS;
	else if (report->callgraph && !request->explains)
		request->loading.depth = OP_WITH_ARCS;
}

struct op_error *op_report_options_parse(struct op_report_options *options, int argc, char **argv)
{
	OP_TRY(op_request_parse(&options->request, argc, argv, options));
	if (options->request.cli.answered)
		return NULL;
	options->output = choose_output(options);
	OP_TRY(check(options));
	if (options->output == OP_OUTPUT_XML && options->given & BIT(SORT))
		op_notify(&options->request.progress.notifier, OP_WARNING,
			  "--sort is ignored: XML has an order of its own");
	apply(options);
	return NULL;
}
