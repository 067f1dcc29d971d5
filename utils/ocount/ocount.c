// SPDX-License-Identifier: GPL-3.0-or-later
/* ocount: counts events, without sampling. */
#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "libop/cli/cli.h"
#include "libop/control/process.h"
#include "libutil/clock.h"
#include "libutil/output.h"
#include "utils/ocount/table.h"
#include "utils/ocount/target.h"

#define STEP_MS 100

enum target {
	COMMAND,
	SYSTEM,
	CPUS,
	PROCESSES,
	THREADS
};
enum {
	EVENTS = THREADS + 1,
	BY_CPU,
	BY_THREAD,
	BRIEF,
	OUTPUT,
	INTERVAL,
	VERBOSE
};

static const struct poptOption options[] = {
	{ "system-wide", 's', POPT_ARG_NONE, NULL, SYSTEM, "count on every CPU", NULL },
	{ "cpu-list", 'C', POPT_ARG_STRING, NULL, CPUS, "count on these CPUs", "LIST" },
	{ "process-list", 'p', POPT_ARG_STRING, NULL, PROCESSES,
	  "count in these processes and their new children", "LIST" },
	{ "thread-list", 'r', POPT_ARG_STRING, NULL, THREADS, "count in these threads", "LIST" },
	{ "events", 'e', POPT_ARG_STRING, NULL, EVENTS,
	  "what to count, each as NAME[:UNITMASK[:KERNEL[:USER]]]", "LIST" },
	{ "separate-cpu", 'c', POPT_ARG_NONE, NULL, BY_CPU, "a row for each CPU, with -s or -C",
	  NULL },
	{ "separate-thread", 't', POPT_ARG_NONE, NULL, BY_THREAD,
	  "a row for each thread, with -p or -r", NULL },
	{ "brief-format", 'b', POPT_ARG_NONE, NULL, BRIEF, "write comma-separated values", NULL },
	{ "output-file", 'f', POPT_ARG_STRING, NULL, OUTPUT, "write the counts to FILE", "FILE" },
	{ "time-interval", 'i', POPT_ARG_STRING, NULL, INTERVAL,
	  "write the counts of every MS milliseconds, N times at most", "MS[:N]" },
	{ "verbose", 'V', POPT_ARG_NONE, NULL, VERBOSE, "show how the events are encoded", NULL },
	POPT_TABLEEND
};

struct run {
	struct op_cli cli;
	enum target target;
	const char *list, *output;
	bool by_cpu, by_thread;
	uint64_t interval_ns, nr_intervals;
	struct op_table_style style;
	char title[PATH_MAX];

	op_places places;
	struct op_meters meters;
	struct op_child child;
	sigset_t signals;
};

static struct op_error *take_events(struct run *run, const char *list)
{
	struct op_span rest = op_span_of(list), item;
	struct op_event_spec spec;

	while (op_next_field(&rest, ',', &item)) {
		OP_TRY(op_event_spec_parse(item, false, &spec));
		OP_TRY(op_meters_add_event(&run->meters, spec, &run->cli.notifier));
	}
	return NULL;
}

static struct op_error *take_interval(struct run *run, const char *text)
{
	struct op_span rest = op_span_of(text), first;
	uint64_t ms;

	if (!op_next_field(&rest, ':', &first) || !op_span_number(first, 10, &ms) || !ms ||
	    ms > UINT32_MAX ||
	    (rest.size && (!op_span_number(rest, 10, &run->nr_intervals) || !run->nr_intervals)))
		return op_error_new(OP_ERR_USAGE,
				    "bad interval \"%s\"; write MS or MS:N, with positive numbers",
				    text);
	run->interval_ns = (ms + STEP_MS - 1) / STEP_MS * STEP_MS * OP_NS_PER_MS;
	run->style.intervals = true;
	return NULL;
}

static struct op_error *one_target(void)
{
	return op_error_new(OP_ERR_USAGE, "give exactly one of a command, --system-wide, "
					  "--cpu-list, --process-list and --thread-list");
}

static struct op_error *take_option(void *arg, int val, const char *value)
{
	struct run *run = arg;

	if (val == EVENTS)
		return take_events(run, value);
	if (val == INTERVAL)
		return take_interval(run, value);
	if (val <= THREADS) {
		if (run->target != COMMAND)
			return one_target();
		run->target = val;
		run->list = value;
	}
	if (val == OUTPUT)
		run->output = value;
	run->by_cpu |= val == BY_CPU;
	run->by_thread |= val == BY_THREAD;
	run->style.brief |= val == BRIEF;
	run->cli.verbose |= val == VERBOSE;
	return NULL;
}

static const struct op_command command = {
	.name = "ocount",
	.synopsis = "[OPTION...] [COMMAND [ARGUMENT...]]",
	.options = options,
	.stops_at_operand = true,
	.help_letter = 'h',
	.usage_letter = 'u',
	.take_option = take_option,
};

static struct op_error *check_options(struct run *run)
{
	if ((run->target == COMMAND) != !!run->cli.nr_operands)
		return one_target();
	if (run->by_cpu && run->target != SYSTEM && run->target != CPUS)
		return op_error_new(OP_ERR_USAGE,
				    "--separate-cpu needs --system-wide or --cpu-list");
	if (run->by_thread && run->target != PROCESSES && run->target != THREADS)
		return op_error_new(OP_ERR_USAGE,
				    "--separate-thread needs --process-list or --thread-list");
	run->style.by_place = run->by_cpu || run->by_thread;
	return run->meters.nr_events ? NULL : take_events(run, "CPU_CLK_UNHALTED");
}

static struct op_error *find_places(struct run *run, const sigset_t *child_mask)
{
	static const char *const titles[] = {
		[SYSTEM] = "the whole system",
		[CPUS] = "the following CPU(s): ",
		[PROCESSES] = "the following process(es): ",
		[THREADS] = "the following thread(s): ",
	};
	const char *name = titles[run->target] ?: run->cli.operands[0];

	if (run->target != COMMAND || !strchr(name, '/') || !realpath(name, run->title))
		snprintf(run->title, sizeof(run->title), "%s%s", name, run->list ?: "");
	run->style.target = run->title;
	if (run->target == SYSTEM)
		return op_places_add_system(&run->places);
	if (run->target == CPUS)
		return op_places_add_cpus(&run->places, run->list);
	if (run->target == PROCESSES)
		return op_places_add_processes(&run->places, run->list);
	if (run->target == THREADS)
		return op_places_add_threads(&run->places, run->list);
	OP_TRY(op_child_fork(run->cli.operands, child_mask, &run->child));
	OP_TRY_ALLOC(op_vec_push(&run->places, (struct op_place){ run->child.pid, -1, false }));
	return NULL;
}

static struct op_error *open_counters(struct run *run)
{
	unsigned flags = run->target == COMMAND	    ? OP_COUNT_CHILDREN | OP_COUNT_FROM_EXEC
			 : run->target == PROCESSES ? OP_COUNT_CHILDREN
						    : 0;
	struct rlimit files;
	sigset_t original;

	sigemptyset(&run->signals);
	sigaddset(&run->signals, SIGINT);
	sigaddset(&run->signals, SIGTERM);
	sigaddset(&run->signals, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &run->signals, &original);
	OP_TRY(find_places(run, &original));
	/* Each event takes a descriptor in each place. The command keeps the old limit. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	for (size_t i = 0; i < run->meters.nr_events; i++)
		op_notify(&run->cli.notifier, OP_DEBUG, "%s is perf's type %u, config %#llx.",
			  run->meters.events[i].name, run->meters.attrs[i].type,
			  run->meters.attrs[i].config);
	return op_meters_open(&run->meters, &run->places, flags, &run->cli.notifier);
}

static bool target_has_ended(const struct run *run)
{
	op_vec_each(place, &run->places)
		if (place->task < 0 || !op_process_has_ended(place->task))
			return false;
	return true;
}

/* False when the counting is over. */
static bool wait_until(const struct run *run, uint64_t deadline_ns)
{
	/* Nothing signals the end of a task that is not our child. */
	bool looks = run->target == PROCESSES || run->target == THREADS;
	uint64_t longest = looks ? STEP_MS * OP_NS_PER_MS : 3600 * OP_NS_PER_S;

	for (uint64_t now; (now = op_clock_ns(CLOCK_MONOTONIC)) < deadline_ns;) {
		struct timespec timeout = op_timespec_of(OP_MIN(deadline_ns - now, longest));
		int signal = sigtimedwait(&run->signals, NULL, &timeout);

		if (signal == SIGTERM && run->child.pid)
			kill(run->child.pid, SIGTERM);
		if (signal == SIGINT || signal == SIGTERM || target_has_ended(run))
			return false;
	}
	return true;
}

static struct op_error *count(struct run *run, FILE *out)
{
	uint64_t deadline = run->interval_ns ? op_clock_ns(CLOCK_MONOTONIC) : UINT64_MAX;
	bool more = true;

	for (uint64_t done = 0; more && (!run->nr_intervals || done < run->nr_intervals); done++) {
		deadline += run->interval_ns;
		more = wait_until(run, deadline);
		OP_TRY(op_meters_read(&run->meters, &run->cli.notifier));
		op_table_write(out, &run->meters, run->style);
		if (fflush(out))
			return op_error_from_errno(errno, "cannot write %s",
						   run->output ?: "the counts");
	}
	/* The last interval is over, but a command is not left behind. */
	if (more && run->child.pid)
		wait_until(run, UINT64_MAX);
	return NULL;
}

static void tell_of_failure(const struct run *run)
{
	int status;

	if (!run->child.pid || waitpid(run->child.pid, &status, WNOHANG) <= 0 || !status)
		return;
	op_notify(&run->cli.notifier, OP_WARNING, "%s ended with %s %d", run->cli.operands[0],
		  WIFEXITED(status) ? "status" : "signal",
		  WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static struct op_error *start_and_count(struct run *run, FILE *out)
{
	if (run->target == COMMAND)
		OP_TRY(op_child_release(&run->child, run->cli.operands[0]));
	else if (!run->nr_intervals)
		op_notify(&run->cli.notifier, OP_NOTICE,
			  "ocount: Press Ctl-c or 'kill -SIGINT %d' to stop counting", getpid());
	OP_TRY(count(run, out));
	tell_of_failure(run);
	return NULL;
}

static struct op_error *count_into_file(struct run *run)
{
	op_autooutput struct op_output_file *output = NULL;

	OP_TRY(op_output_open(run->output, &output));
	OP_TRY(start_and_count(run, output->stream));
	return op_output_commit(output);
}

/* Intervals are followed as they come, with tail -f, so they go straight into the file. */
static struct op_error *count_into_log(struct run *run)
{
	op_autofclose FILE *log = fopen(run->output, "we");

	return log ? start_and_count(run, log)
		   : op_error_from_errno(errno, "cannot write %s", run->output);
}

static struct op_error *execute(struct run *run, int argc, char **argv)
{
	OP_TRY(op_cli_parse(&run->cli, argc, argv, run));
	if (run->cli.answered)
		return NULL;
	OP_TRY(check_options(run));
	OP_TRY(open_counters(run));
	if (!run->output)
		return start_and_count(run, run->cli.out);
	return run->interval_ns ? count_into_log(run) : count_into_file(run);
}

int main(int argc, char **argv)
{
	struct run run = { .child.channel = -1 };

	op_cli_init(&run.cli, &command, stdout, stderr);

	int status = op_cli_finish(&run.cli, execute(&run, argc, argv));

	op_closep(&run.child.channel);
	op_meters_close(&run.meters);
	op_vec_free(&run.places);
	return status;
}
