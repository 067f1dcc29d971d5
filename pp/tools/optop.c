// SPDX-License-Identifier: GPL-3.0-or-later
/* optop: a live view of the running daemon, or of one of its own. */
#include <locale.h>

#include "libop/control/client.h"
#include "libop/settings/daemonrc.h"
#include "libutil/clock.h"
#include "pp/profile/request.h"
#include "pp/top/own_daemon.h"
#include "pp/top/top.h"

#define DEFAULT_DELAY_S 1
#define DEFAULT_WINDOW_S 10
#define LEAST_SECONDS 0.1
#define MOST_SECONDS 86400

enum {
	OPTION_DELAY = 1,
	OPTION_ITERATIONS,
	OPTION_WINDOW,
	OPTION_BY,
};

struct optop {
	struct op_request request;
	struct op_top_schedule schedule;
	uint64_t window_ns;
};

static const struct poptOption options[] = {
	{ "by", 0, POPT_ARG_STRING, NULL, OPTION_BY,
	  "open on this key of opreport --by, or print a list for each", "KEYS" },
	{ "delay", 'd', POPT_ARG_STRING, NULL, OPTION_DELAY,
	  "wait this long between refreshes (default: 1)", "SECONDS" },
	{ "iterations", 'n', POPT_ARG_STRING, NULL, OPTION_ITERATIONS,
	  "end after this many refreshes", "N" },
	{ "window", 'w', POPT_ARG_STRING, NULL, OPTION_WINDOW,
	  "count the samples of about this long (default: 10)", "SECONDS" },
	{ "domain-labels", 0, POPT_ARG_STRING, NULL, OP_OPTION_DOMAIN_LABELS,
	  "label guests pvmlinux2-syms, domain2-kernel or web01-kernel", "classic|id|name" },
	{ "session-dir", 0, POPT_ARG_STRING, NULL, OP_OPTION_SESSION_DIR,
	  "watch the daemon of DIR (default: the one that opcontrol uses)", "DIR" },
	POPT_TABLEEND,
};

static struct op_error *parse_seconds(const char *option, const char *text, uint64_t *ret_ns)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= LEAST_SECONDS && seconds <= MOST_SECONDS))
		return op_error_new(OP_ERR_USAGE, "%s=%s: give a number of seconds from %g to %d",
				    option, text, LEAST_SECONDS, MOST_SECONDS);
	*ret_ns = (uint64_t)(seconds * OP_NS_PER_S);
	return NULL;
}

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct optop *optop = arg;

	switch (val) {
	case OPTION_BY:
		return op_keys_add(&optop->schedule.by, value);
	case OPTION_DELAY:
		return parse_seconds("--delay", value, &optop->schedule.delay_ns);
	case OPTION_WINDOW:
		return parse_seconds("--window", value, &optop->window_ns);
	case OPTION_ITERATIONS:
		if (!op_span_number(op_span_of(value), 10, &optop->schedule.iterations) ||
		    !optop->schedule.iterations)
			return op_error_new(OP_ERR_USAGE,
					    "--iterations=%s: give a whole number, 1 or more",
					    value);
		return NULL;
	default:
		return op_request_take_option(&optop->request, val, value);
	}
}

/* Gives @feed a daemon of our own if it has none. */
static struct op_error *find_daemon(const struct optop *optop, struct op_feed *feed,
				    struct op_own_daemon *own)
{
	op_autoreply struct op_reply reply = { 0 };
	op_autoerror struct op_error *err = op_control_call(
		feed->session_dir, (struct op_control_request){ .verb = OP_VERB_STATE },
		OP_FEED_TIMEOUT_MS, NULL, &reply);

	if (!op_control_is_absent(err))
		return op_steal(err);
	op_notify(&optop->request.cli.notifier, OP_NOTICE,
		  "No daemon is running in %s, so optop records for itself.", feed->session_dir);
	OP_TRY(op_own_daemon_start(own));
	feed->session_dir = own->session_dir;
	return NULL;
}

static struct op_error *run(const struct optop *optop)
{
	const struct op_request *request = &optop->request;
	op_cleanup(op_settings_free) struct op_settings settings = { 0 };
	op_cleanup(op_own_daemon_end) struct op_own_daemon own = OP_NO_OWN_DAEMON;
	op_cleanup(op_feed_free) struct op_feed feed = {
		.session_dir = request->loading.session_dir,
		.window_ns = optop->window_ns,
		.labels = request->labels_given ? request->loading.labels : OP_LABELS_NAME,
	};

	op_settings_init(&settings);
	if (request->cli.nr_operands)
		return op_error_new(OP_ERR_USAGE, "unexpected \"%s\"; see optop --help",
				    request->cli.operands[0]);
	if (!feed.session_dir) {
		OP_TRY(op_daemonrc_load(OP_RC_CURRENT,
					&(struct op_tolerance){ .only_needs_session = true }, NULL,
					&settings));
		feed.session_dir = settings.session_dir;
	}

	OP_TRY(find_daemon(optop, &feed, &own));

	const char *terminal = getenv("TERM");
	const struct timespec delay = op_timespec_of(optop->schedule.delay_ns);

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || !terminal ||
	    !strcmp(terminal, "dumb")) {
		/* A first snapshot of a new recording would be empty. */
		if (own.session_dir)
			nanosleep(&delay, NULL);
		return op_top_print(&feed, optop->schedule, stdout);
	}
	setlocale(LC_CTYPE, "");
	return op_top_screen(&feed, optop->schedule, stdin, stdout);
}

int main(int argc, char **argv)
{
	static const struct op_command command = {
		.name = "optop",
		.synopsis = "[OPTION...]",
		.options = options,
		.take_option = take_option,
	};
	struct optop optop = {
		.schedule.delay_ns = DEFAULT_DELAY_S * OP_NS_PER_S,
		.window_ns = DEFAULT_WINDOW_S * OP_NS_PER_S,
	};

	op_request_init(&optop.request, &command, stdout, stderr);

	struct op_error *err = op_request_parse(&optop.request, argc, argv, &optop);

	if (!err && !optop.request.cli.answered)
		err = run(&optop);
	return op_request_finish(&optop.request, err);
}
