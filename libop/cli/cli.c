// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/cli/cli.h"

#include <errno.h>
#include <string.h>

#include "libutil/escape.h"
#include "libutil/suggest.h"
#include "libutil/text.h"

enum {
	OPTION_HELP = 0x7f00,
	OPTION_USAGE,
	OPTION_VERSION
};

static void write_line(const struct op_cli *cli, const char *lead, const char *message)
{
	op_autobuffer struct op_buffer line = { 0 };

	op_escape(&line, message);
	if (!line.failed) {
		fprintf(cli->messages, "%s%s\n", lead, op_buffer_text(&line));
		return;
	}
	/* The message may be the very one that says that there is no memory. */
	fputs(lead, cli->messages);
	for (; *message; message++)
		fputc(*message >= ' ' && *message <= '~' ? *message : '?', cli->messages);
	fputc('\n', cli->messages);
}

static void notify(void *arg, enum op_level level, const char *message)
{
	const struct op_cli *cli = arg;

	if (level != OP_DEBUG || cli->verbose)
		write_line(cli, level == OP_WARNING ? "warning: " : "", message);
}

void op_cli_init(struct op_cli *cli, const struct op_command *command, FILE *out, FILE *messages)
{
	*cli = (struct op_cli){
		.command = command,
		.out = out,
		.messages = messages,
		.notifier = { notify, cli },
		.table = {
			{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)command->options, 0, NULL, NULL },
			{ "version", 'v', POPT_ARG_NONE, NULL, OPTION_VERSION, "show the version", NULL },
			{ "help", '?', POPT_ARG_NONE, NULL, OPTION_HELP, "show this help", NULL },
			{ "usage", command->usage_letter, POPT_ARG_NONE, NULL, OPTION_USAGE,
			  "show a short list of the options", NULL },
			/* Without a letter this row ends the table. */
			{ NULL, command->help_letter, POPT_ARG_NONE, NULL, OPTION_HELP, "the same as --help", NULL },
		},
	};
}

static void offer_options(struct op_suggestion *suggestion, const struct poptOption *row)
{
	for (; row->longName || row->shortName || row->arg; row++) {
		if ((row->argInfo & POPT_ARG_MASK) == POPT_ARG_INCLUDE_TABLE)
			offer_options(suggestion, row->arg);
		else if (row->longName)
			op_suggestion_offer(suggestion, row->longName);
	}
}

static struct op_error *bad_option(const struct op_cli *cli, int code)
{
	const char *word = poptBadOption(cli->context, POPT_BADOPTION_NOALIAS);
	const char *command = cli->command->name;

	if (code != POPT_ERROR_BADOPT)
		return op_error_new(OP_ERR_USAGE, "%s: %s; see %s --help", word, poptStrerror(code),
				    command);

	const char *name = word + strspn(word, "-");
	op_autofree char *typed = strndup(name, strcspn(name, "="));
	struct op_suggestion suggestion = { .typed = typed };

	OP_TRY_ALLOC(typed);
	offer_options(&suggestion, cli->table);
	if (suggestion.best)
		return op_error_new(OP_ERR_USAGE, "unknown option \"%s\"; did you mean --%s?", word,
				    suggestion.best);
	return op_error_new(OP_ERR_USAGE, "unknown option \"%s\"; see %s --help", word, command);
}

static bool answer(const struct op_cli *cli, int val)
{
	if (val == OPTION_HELP)
		poptPrintHelp(cli->context, cli->out, 0);
	else if (val == OPTION_USAGE)
		poptPrintUsage(cli->context, cli->out, 0);
	else if (val == OPTION_VERSION)
		fprintf(cli->out, "%s: %s\n", cli->command->name, PACKAGE_STRING);
	else
		return false;
	return true;
}

struct op_error *op_cli_parse(struct op_cli *cli, int argc, char **argv, void *arg)
{
	static const char *const no_operands[] = { NULL };
	const struct op_command *command = cli->command;
	int val;

	cli->operands = (const char **)no_operands;
	errno = 0;
	cli->context = poptGetContext(
		command->name, argc, (const char **)argv, cli->table,
		POPT_CONTEXT_NO_EXEC |
			(command->stops_at_operand ? POPT_CONTEXT_POSIXMEHARDER : 0));
	OP_TRY_ALLOC(cli->context);
	poptSetOtherOptionHelp(cli->context, command->synopsis);

	while ((val = poptGetNextOpt(cli->context)) > 0) {
		cli->answered = answer(cli, val);
		if (cli->answered)
			return NULL;

		op_autofree char *value = poptGetOptArg(cli->context);

		/* Where popt has no memory for a value, it gives none, and only errno tells. */
		OP_TRY_ALLOC((value || errno != ENOMEM) && op_vec_push(&cli->values, value));
		OP_TRY(command->take_option(arg, val, op_steal(value)));
	}
	if (val != -1)
		return bad_option(cli, val);

	const char **operands = poptGetArgs(cli->context);

	if (operands)
		cli->operands = operands;
	while (cli->operands[cli->nr_operands])
		cli->nr_operands++;
	return NULL;
}

int op_cli_finish(struct op_cli *cli, struct op_error *err)
{
	if ((fflush(cli->out) || ferror(cli->out)) && !err)
		err = op_error_from_errno(errno, "cannot write the output");

	bool failed = err && err->errnum != EPIPE;

	if (failed) {
		fputs(cli->command->name, cli->messages);
		write_line(cli, " error: ", err->message);
	}
	op_error_free(err);
	op_vec_each(value, &cli->values)
		free(*value);
	op_vec_free(&cli->values);
	poptFreeContext(cli->context);
	return failed;
}
