// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/output.h"
#include "pp/gmon/gmon.h"
#include "pp/profile/request.h"

enum {
	OUTPUT = 1
};

struct tool {
	struct op_request request;
	const char *output;
};

static const struct poptOption own_options[] = {
	{ "output-filename", 'o', POPT_ARG_STRING, NULL, OUTPUT,
	  "write to FILE (default: gmon.out)", "FILE" },
	{ "threshold", 't', POPT_ARG_STRING, NULL, OP_OPTION_THRESHOLD,
	  "leave out functions with less than this share of the samples", "PERCENT" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_request_options, 0, NULL, NULL },
	POPT_TABLEEND,
};

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct tool *tool = arg;

	if (val != OUTPUT)
		return op_request_take_option(&tool->request, val, value);
	tool->output = value;
	return NULL;
}

static const struct op_command command = {
	.name = "opgprof",
	.synopsis = "[OPTION...] [PROFILE SPECIFICATION]",
	.options = own_options,
	.take_option = take_option,
};

static struct op_error *run(struct tool *tool, int argc, char **argv)
{
	struct op_request *request = &tool->request;
	op_autobuffer struct op_buffer gmon = { 0 };
	op_autooutput struct op_output_file *output = NULL;

	OP_TRY(op_request_parse(request, argc, argv, tool));
	if (request->cli.answered)
		return NULL;
	request->loading.depth = OP_WITH_ARCS;
	OP_TRY(op_request_load(request));
	OP_TRY(op_request_name(request));
	OP_TRY(op_gmon_encode(request->profile, request->threshold, &request->progress.notifier,
			      &gmon));
	OP_TRY(op_output_open(tool->output, &output));
	fwrite(gmon.data, 1, gmon.size, output->stream);
	return op_output_commit(output);
}

int main(int argc, char **argv)
{
	struct tool tool = { .output = "gmon.out" };

	op_request_init(&tool.request, &command, stdout, stderr);
	return op_request_finish(&tool.request, run(&tool, argc, argv));
}
