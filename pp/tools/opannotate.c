// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/annotate/annotate.h"

enum {
	SOURCE = 1,
	ASSEMBLY,
	OUTPUT_DIR,
	SEARCH_DIRS,
	BASE_DIRS,
	INCLUDE,
	EXCLUDE,
	OBJDUMP
};

struct tool {
	struct op_request request;
	struct op_annotate_options options;
	bool has_objdump_params;
};

static const struct poptOption own_options[] = {
	{ "source", 's', POPT_ARG_NONE, NULL, SOURCE, "list the source code", NULL },
	{ "assembly", 'a', POPT_ARG_NONE, NULL, ASSEMBLY,
	  "list the instructions; with --source, both in turn", NULL },
	{ "output-dir", 'o', POPT_ARG_STRING, NULL, OUTPUT_DIR,
	  "write a file for each source file, below DIR", "DIR" },
	{ "search-dirs", 'd', POPT_ARG_STRING, NULL, SEARCH_DIRS,
	  "look for source files in these folders", "LIST" },
	{ "base-dirs", 'b', POPT_ARG_STRING, NULL, BASE_DIRS,
	  "take these folders off a source path before that search", "LIST" },
	{ "include-file", 0, POPT_ARG_STRING, NULL, INCLUDE,
	  "list only the source files that match these globs", "LIST" },
	{ "exclude-file", 0, POPT_ARG_STRING, NULL, EXCLUDE,
	  "list all but the source files that match these globs", "LIST" },
	{ "objdump-params", 0, POPT_ARG_STRING, NULL, OBJDUMP,
	  "objdump's options for syntax, line numbers and raw bytes", "WORDS" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_request_filter_options, 0, NULL, NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_request_options, 0, NULL, NULL },
	POPT_TABLEEND,
};

static struct op_error *add_disassembler_option(struct tool *tool, struct op_span word)
{
	const char *earlier = tool->options.disassembler_options;

	tool->options.disassembler_options =
		op_arena_printf(&tool->request.arena, "%s%s%.*s", earlier ?: "", earlier ? "," : "",
				OP_SPAN_ARGS(word));
	OP_TRY_ALLOC(tool->options.disassembler_options);
	return NULL;
}

/* objdump is never run, so only what shapes a listing is understood. */
static struct op_error *take_objdump_params(struct tool *tool, struct op_span rest)
{
	tool->has_objdump_params = true;
	for (struct op_span word; op_next_word(&rest, &word);) {
		if (op_span_eat(&word, "-M") || op_span_eat(&word, "--disassembler-options=")) {
			if (!word.size && !op_next_word(&rest, &word))
				return op_error_new(OP_ERR_USAGE,
						    "-M needs a value, such as intel");
			OP_TRY(add_disassembler_option(tool, word));
		} else if (op_span_is(word, "-l") || op_span_is(word, "--line-numbers")) {
			tool->options.line_numbers = true;
		} else if (op_span_is(word, "--show-raw-insn") ||
			   op_span_is(word, "--no-show-raw-insn")) {
			tool->options.raw_bytes = op_span_is(word, "--show-raw-insn");
		} else if (!op_span_is(word, "-d") && !op_span_is(word, "-C") &&
			   !op_span_is(word, "-w")) {
			return op_error_new(OP_ERR_USAGE,
					    "--objdump-params does not know \"%.*s\"; it takes "
					    "-M OPTIONS, -l and --show-raw-insn",
					    OP_SPAN_ARGS(word));
		}
	}
	return NULL;
}

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct tool *tool = arg;
	struct op_annotate_options *options = &tool->options;
	struct op_arena *arena = &tool->request.arena;

	switch (val) {
	case SOURCE:
		options->source = true;
		return NULL;
	case ASSEMBLY:
		options->assembly = true;
		return NULL;
	case OUTPUT_DIR:
		options->output_dir = value;
		return NULL;
	case SEARCH_DIRS:
		return op_words_split(&options->search_dirs, arena, value);
	case BASE_DIRS:
		return op_words_split(&options->base_dirs, arena, value);
	case INCLUDE:
		return op_words_split(&options->include_files, arena, value);
	case EXCLUDE:
		return op_words_split(&options->exclude_files, arena, value);
	case OBJDUMP:
		return take_objdump_params(tool, op_span_of(value));
	default:
		return op_request_take_option(&tool->request, val, value);
	}
}

static const struct op_command command = {
	.name = "opannotate",
	.synopsis = "[OPTION...] [PROFILE SPECIFICATION]",
	.options = own_options,
	.take_option = take_option,
};

static const char *contradiction(const struct tool *tool)
{
	const struct op_annotate_options *options = &tool->options;

	if (!options->source && !options->assembly)
		return "say what to list: --source, --assembly or both";
	if (options->assembly && options->output_dir)
		return "--output-dir does not go with --assembly; redirect the output";
	if (options->assembly && (options->include_files.count || options->exclude_files.count))
		return "--include-file and --exclude-file do not go with --assembly; use -i or -e";
	if (!options->assembly && tool->has_objdump_params)
		return "--objdump-params needs --assembly";
	if (options->base_dirs.count && !options->search_dirs.count)
		return "--base-dirs needs --search-dirs";
	if (options->output_dir && !options->output_dir[0])
		return "--output-dir needs the name of a folder";
	return NULL;
}

static struct op_error *run(struct tool *tool, int argc, char **argv)
{
	struct op_request *request = &tool->request;

	OP_TRY(op_request_parse(request, argc, argv, tool));
	if (request->cli.answered)
		return NULL;
	if (contradiction(tool))
		return op_error_new(OP_ERR_USAGE, "%s", contradiction(tool));
	request->naming.lines = tool->options.source || tool->options.line_numbers;
	OP_TRY(op_request_load(request));
	OP_TRY(op_request_name(request));
	return tool->options.assembly ? op_annotate_assembly(&tool->options, stdout)
				      : op_annotate_source(&tool->options, stdout);
}

int main(int argc, char **argv)
{
	struct tool tool = { .options.request = &tool.request };

	op_request_init(&tool.request, &command, stdout, stderr);

	struct op_error *err = run(&tool, argc, argv);

	op_vec_free(&tool.options.search_dirs);
	op_vec_free(&tool.options.base_dirs);
	op_vec_free(&tool.options.include_files);
	op_vec_free(&tool.options.exclude_files);
	return op_request_finish(&tool.request, err);
}
