// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/escape.h"
#include "pp/archive/selection.h"

enum {
	OUTPUT = 1,
	LIST
};

struct tool {
	struct op_request request;
	const char *output;
	bool list;
};

static const struct poptOption own_options[] = {
	{ "output-directory", 'o', POPT_ARG_STRING, NULL, OUTPUT, "make the archive in DIR",
	  "DIR" },
	{ "list-files", 'l', POPT_ARG_NONE, NULL, LIST, "only list the files that would be copied",
	  NULL },
	{ "exclude-dependent", 'x', POPT_ARG_NONE, NULL, OP_OPTION_EXCLUDE_DEPENDENT,
	  "leave out libraries and kernels that are filed under an application", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_request_options, 0, NULL, NULL },
	POPT_TABLEEND,
};

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct tool *tool = arg;

	if (val == OUTPUT)
		tool->output = value;
	else if (val == LIST)
		tool->list = true;
	else
		return op_request_take_option(&tool->request, val, value);
	return NULL;
}

static const struct op_command command = {
	.name = "oparchive",
	.synopsis = "[OPTION...] [PROFILE SPECIFICATION]",
	.options = own_options,
	.take_option = take_option,
};

static struct op_error *list(const struct op_archive *archive)
{
	op_autobuffer struct op_buffer text = { 0 };

	op_vec_each(copy, &archive->copies) {
		if (!copy->listed)
			continue;
		op_escape(&text, copy->from.path);
		op_buffer_puts(&text, "\n");
	}
	OP_TRY(op_buffer_check(&text));
	fputs(op_buffer_text(&text), stdout);
	return NULL;
}

static struct op_error *run(struct tool *tool, int argc, char **argv)
{
	op_cleanup(op_archive_free) struct op_archive archive = { 0 };
	struct op_request *request = &tool->request;

	OP_TRY(op_request_parse(request, argc, argv, tool));
	if (request->cli.answered)
		return NULL;
	if (!tool->list && (!tool->output || !tool->output[0]))
		return op_error_new(OP_ERR_USAGE,
				    "say where the archive is to be, with --output-directory=DIR");
	/* Whatever any report may ask for: the files of callers, and those with DWARF. */
	request->loading.depth = OP_WITH_ARCS;
	request->loading.reads_finest = true;
	request->loading.with_all_events = request->keeps_idle_threads = true;
	request->naming.lines = request->naming.all_files = true;
	archive.is_selective = op_archive_is_selective(request);
	OP_TRY(op_request_load(request));
	OP_TRY(op_request_name(request));
	OP_TRY(op_archive_plan(&archive, request->profile));
	if (tool->list)
		return list(&archive);
	OP_TRY(op_archive_write(&archive, tool->output));
	return archive.is_selective ? op_archive_write_selection(&archive, request, tool->output)
				    : NULL;
}

int main(int argc, char **argv)
{
	struct tool tool = { 0 };

	op_request_init(&tool.request, &command, stdout, stderr);
	return op_request_finish(&tool.request, run(&tool, argc, argv));
}
