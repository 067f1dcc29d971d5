// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/request.h"

#include <inttypes.h>

#include "libop/control/protocol.h"
#include "libop/store/session.h"
#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "libutil/file.h"
#include "pp/profile/columns.h"
#include "pp/profile/counterparts.h"
#include "pp/profile/guest_notices.h"
#include "pp/profile/no_match.h"
#include "pp/profile/notices.h"
#include "pp/symbols/problem.h"

#define LABELS_VARIABLE "OPROFILE_DOMAIN_LABELS"
#define NO_MATCH "no sample files found: profile specification too strict ?"

void op_request_init(struct op_request *request, const struct op_command *command, FILE *out,
		     FILE *messages)
{
	*request = (struct op_request){ .command_line = "" };
	op_cli_init(&request->cli, command, out, messages);
	op_progress_init(&request->progress, messages, &request->cli.notifier);
}

static struct op_error *keep_command_line(struct op_request *request, int argc, char **argv)
{
	op_autobuffer struct op_buffer line = { 0 };

	for (int i = 0; i < argc; i++)
		op_buffer_printf(&line, "%s ", i ? argv[i] : request->cli.command->name);
	OP_TRY(op_buffer_check(&line));
	request->command_line = op_arena_strdup(&request->arena, op_buffer_text(&line));
	OP_TRY_ALLOC(request->command_line);
	return NULL;
}

static struct op_error *take_environment(struct op_request *request)
{
	const char *labels = getenv(LABELS_VARIABLE);

	if (request->labels_given || !labels || !*labels)
		return NULL;

	struct op_error *err = op_request_take_option(request, OP_OPTION_DOMAIN_LABELS, labels);

	return err ? op_error_wrap(err, LABELS_VARIABLE) : NULL;
}

struct op_error *op_request_parse(struct op_request *request, int argc, char **argv, void *arg)
{
	struct op_cli *cli = &request->cli;

	OP_TRY(keep_command_line(request, argc, argv));
	OP_TRY(op_cli_parse(cli, argc, argv, arg));
	if (cli->answered)
		return NULL;
	OP_TRY(take_environment(request));
	request->naming.image_path = request->image_path.items;
	request->naming.guest_roots = request->guest_roots.items;
	request->naming.nr_guest_roots = request->guest_roots.count;
	return op_specs_parse(&request->specs, cli->operands, cli->nr_operands,
			      op_clock_ns(CLOCK_REALTIME));
}

/* The error for no match has a fixed text, so its likely causes follow on lines of their own. */
static struct op_error *explain_no_match(struct op_request *request, const struct op_spec *spec,
					 const struct op_profile *profile)
{
	op_autobuffer struct op_buffer times = { 0 };
	struct op_time_range span = { UINT64_MAX, 0 };
	struct op_naming naming = request->naming;

	naming.lines = false;
	naming.splits_unnamed = true;
	if (request->specs.diff)
		OP_TRY_ALLOC(op_strings_intern(
			&request->hints, spec == &request->specs.baseline
						 ? "the first side of the diff selects nothing"
						 : "the second side of the diff selects nothing"));
	OP_TRY(op_no_match_explain(spec, &request->loading, &naming, &request->hints));
	for (size_t i = 0; spec->times.count && i < profile->folders.count; i++)
		op_profile_span(profile->folders.items[i], &span);
	if (!span.to_ns)
		return NULL;
	op_buffer_printf(&times, "the profile covers %s..%s", op_time_text(span.from_ns).text,
			 op_time_text(span.to_ns).text);
	OP_TRY_ALLOC(!times.failed && op_strings_intern(&request->hints, times.data));
	return NULL;
}

static struct op_error *require_keys(const struct op_request *request,
				     const struct op_profile *profile, uint32_t keys)
{
	uint32_t missing = keys & ~profile->recorded_keys;

	if (!missing || !profile->had_samples)
		return NULL;

	struct op_error *err = op_key_not_recorded(op_first_key(missing));

	if (!request->specs.diff)
		return err;
	return op_error_wrap(err, "the %s side of the diff",
			     profile == request->baseline ? "first" : "second");
}

static void warn_of_lacking_keys(const struct op_request *request, const struct op_profile *profile)
{
	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		if (profile->lacking[key])
			op_notify(&request->progress.notifier, OP_WARNING,
				  "%" PRIu64
				  " samples are left out, as they were recorded without \"%s\"; %s",
				  profile->lacking[key], op_key_word(key), op_key_remedy(key));
}

/* Only a daemon holds samples back, and only it has a socket in the session directory. */
static const char *remedy_for_none(struct op_request *request, const char *folder)
{
	const char *socket = op_arena_printf(&request->arena, "%s/../../" OP_SOCKET_NAME, folder);

	if (socket && !strcmp(op_path_base(folder), OP_CURRENT_PROFILE) && !access(socket, F_OK))
		return "if the daemon is running, try opcontrol --dump";
	return "record a longer or busier run, or give the event a lower count";
}

static struct op_error *refuse_empty(struct op_request *request, const struct op_spec *spec,
				     const struct op_profile *profile)
{
	uint64_t filtered = op_slice_tally(profile->data).of[OP_DISCARDED_FILTER];

	if (!profile->had_samples && filtered)
		return op_error_new(
			OP_ERR_NOT_FOUND,
			"No sample found: %s holds none, as --image or an event's kernel "
			"and user fields left out %" PRIu64 "; record with a wider filter, "
			"or with --image=all",
			profile->folders.items[0], filtered);
	if (!profile->had_samples && !spec->times.count)
		return op_error_new(OP_ERR_NOT_FOUND, "No sample found: %s holds none; %s",
				    profile->folders.items[0],
				    remedy_for_none(request, profile->folders.items[0]));
	OP_TRY(require_keys(request, profile, op_spec_keys(spec)));
	OP_TRY(op_tolerate(&request->progress.notifier, explain_no_match(request, spec, profile)));
	return op_error_new(OP_ERR_NOT_FOUND, NO_MATCH);
}

static bool names_function(const struct op_words *names, const struct op_function *function)
{
	op_folded_each(folded, function)
		if (op_words_have(names, folded->name) || op_words_have(names, folded->raw_name))
			return true;
	return op_words_have(names, function->name ?: OP_NO_SYMBOLS) ||
	       (function->placeholder && op_words_have(names, function->placeholder)) ||
	       (function->raw_name && op_words_have(names, function->raw_name));
}

static bool selects_function(const void *globs, const struct op_function *function)
{
	return op_function_answers_to(function, globs);
}

static void count_warning(void *count, enum op_level level, const char *message)
{
	(void)message;
	*(size_t *)count += level == OP_WARNING;
}

/* Most of its programs will not be selected. Those that are get their warnings with the report. */
static struct op_error *name_for_filter(struct op_profile *whole, const struct op_naming *naming,
					const struct op_notifier *notifier)
{
	size_t count = 0;

	OP_TRY(op_profile_name(whole, naming, &(struct op_notifier){ count_warning, &count }));
	if (count)
		op_notify(notifier, OP_WARNING,
			  "function: may miss samples, as there was trouble with the names of %zu "
			  "file%s; opreport -l without that tag says more",
			  count, count == 1 ? "" : "s");
	return NULL;
}

struct op_error *op_request_function_filter(struct op_request *request, const struct op_spec *spec,
					    struct op_function_filter *filter)
{
	op_cleanup(op_profile_freep) struct op_profile *whole = NULL;
	struct op_loading loading = request->loading;
	struct op_naming naming = request->naming;

	/* Only innermost frames are judged, but those of an old tree's arcs are among them. */
	if (loading.depth == OP_WITH_STACKS)
		loading.depth = OP_WITH_LEAVES;
	loading.with_times = false;
	naming.lines = false;
	naming.names_only = naming.splits_unnamed = true;
	OP_TRY(op_profile_load(spec, &loading, &request->progress, &whole));
	OP_TRY(name_for_filter(whole, &naming, &request->progress.notifier));
	return op_function_filter_init(filter, whole, selects_function,
				       &spec->values[OP_TAG_FUNCTION]);
}

static struct op_error *load_side(struct op_request *request, const struct op_spec *spec,
				  struct op_profile **profile)
{
	op_cleanup(op_function_filter_free) struct op_function_filter filter = { 0 };
	struct op_loading loading = request->loading;
	struct op_profile *loaded;

	if (spec->values[OP_TAG_FUNCTION].count) {
		OP_TRY(op_request_function_filter(request, spec, &filter));
		loading.functions = &filter;
	}
	OP_TRY(op_profile_load(spec, &loading, &request->progress, &loaded));
	op_profile_free(*profile);
	*profile = loaded;
	return NULL;
}

static uint32_t needed_keys(const struct op_request *request)
{
	return request->loading.keys_are_optional ? 0 : request->loading.keys;
}

static struct op_error *review_side(struct op_request *request, const struct op_spec *spec,
				    const struct op_profile *profile)
{
	op_autobuffer struct op_buffer accounts = { 0 };

	OP_TRY(op_notices_recording(profile, &request->progress.notifier));
	if (request->stats) {
		op_notices_accounts(profile, &accounts);
		OP_TRY(op_buffer_check(&accounts));
		fputs(op_buffer_text(&accounts), request->cli.messages);
	}
	op_vec_each(name, &profile->passed_over)
		op_notify(&request->progress.notifier, OP_NOTICE,
			  "the profile also has %s; add event:%s to see it", *name, *name);
	if (needed_keys(request) & OP_BY_TASK)
		OP_TRY(op_notices_unknown_programs(profile->data, &request->progress.notifier));
	if (!profile->data->samples.count)
		return refuse_empty(request, spec, profile);
	warn_of_lacking_keys(request, profile);
	return require_keys(request, profile, needed_keys(request));
}

/* Unsampled time on one side alone would make every function of that side seem to have shrunk. */
static struct op_error *make_sides_alike(struct op_request *request)
{
	if (!request->baseline->coverage == !request->profile->coverage)
		return NULL;
	op_notify(
		&request->progress.notifier, OP_NOTICE,
		"only one side of the diff knows its unsampled time, so both are shown as sampled");
	request->loading.as_sampled = true;
	return request->profile->coverage
		       ? load_side(request, &request->specs.current, &request->profile)
		       : load_side(request, &request->specs.baseline, &request->baseline);
}

static struct op_error *load_sides(struct op_request *request)
{
	if (request->specs.diff)
		OP_TRY(load_side(request, &request->specs.baseline, &request->baseline));
	return load_side(request, &request->specs.current, &request->profile);
}

static bool is_buried(const struct op_profile *profile)
{
	return profile && op_idle_threads_bury(profile->thread_waits, profile->data->sampled_ns);
}

static bool asks_for_idle_threads(const struct op_request *request)
{
	return request->keeps_idle_threads || needed_keys(request) & OP_BY(ACTIVITY) ||
	       request->specs.current.values[OP_TAG_ACTIVITY].count ||
	       request->specs.baseline.values[OP_TAG_ACTIVITY].count;
}

struct op_error *op_request_load(struct op_request *request)
{
	if (request->specs.diff && !request->allow_diff)
		return op_error_new(OP_ERR_USAGE,
				    "%s cannot show a diff; opreport compares two profiles",
				    request->cli.command->name);
	OP_TRY(load_sides(request));
	/* That takes the whole selection to tell, and holds for both sides of a diff. */
	if (!asks_for_idle_threads(request) &&
	    (is_buried(request->profile) || is_buried(request->baseline))) {
		request->loading.without_idle_threads = true;
		OP_TRY(load_sides(request));
	}
	if (request->specs.diff) {
		OP_TRY(make_sides_alike(request));
		OP_TRY(review_side(request, &request->specs.baseline, request->baseline));
	}
	OP_TRY(review_side(request, &request->specs.current, request->profile));
	return request->baseline && !request->keeps_names
		       ? op_match_images(request->baseline, request->profile)
		       : NULL;
}

static struct op_error *name_side(struct op_request *request, struct op_profile *profile)
{
	const struct op_notifier *notifier = &request->progress.notifier;

	op_progress_set(&request->progress, "naming %zu addresses in %zu images",
			profile->data->frames.count, profile->data->images.count);

	struct op_error *err = op_profile_name(profile, &request->naming, notifier);

	op_progress_clear(&request->progress);
	if (!err && !request->explains)
		op_notices_unnamed(profile, notifier);
	return err;
}

static bool has_any(const struct op_profile *profile, const struct op_words *names)
{
	op_vec_each(function, &profile->names->functions)
		if (names_function(names, function))
			return true;
	return false;
}

static bool has_guest(const struct op_profile *profile, const char *word)
{
	op_vec_each(domain, &profile->data->domains)
		if (op_guest_is_called(domain, word))
			return true;
	return false;
}

static void warn_of_unused_roots(const struct op_request *request)
{
	op_vec_each(root, &request->guest_roots)
		if (!has_guest(request->profile, root->guest) &&
		    !(request->baseline && has_guest(request->baseline, root->guest)))
			op_notify(&request->progress.notifier, OP_WARNING,
				  "--guest-root: the profile has no guest \"%s\"; opreport "
				  "--domains lists them",
				  root->guest);
}

static bool is_in_lists(const void *arg, const struct op_function *function)
{
	const struct op_request *request = arg;

	return names_function(&request->include_symbols, function) ||
	       names_function(&request->exclude_symbols, function);
}

struct op_error *op_request_name(struct op_request *request)
{
	const struct op_words *wanted = &request->include_symbols;

	warn_of_unused_roots(request);
	if (request->baseline)
		OP_TRY(name_side(request, request->baseline));
	OP_TRY(name_side(request, request->profile));
	if (request->baseline && !request->keeps_names) {
		OP_TRY(op_match_functions(request->baseline, request->profile, is_in_lists,
					  request));
		OP_TRY(op_match_placeholders(request->baseline, request->profile,
					     &request->progress.notifier));
	}
	/* Not for each name: a comma may part two of them, or lie within one. */
	if (wanted->count && !has_any(request->profile, wanted) &&
	    !(request->baseline && has_any(request->baseline, wanted)))
		op_notify(&request->progress.notifier, OP_WARNING,
			  "--include-symbols names no symbol that has samples; give whole "
			  "names, as opreport -l shows them");
	return NULL;
}

bool op_request_keeps(const struct op_request *request, const struct op_function *function)
{
	return !names_function(&request->exclude_symbols, function) &&
	       (!request->include_symbols.count ||
		names_function(&request->include_symbols, function));
}

static void write_no_match(const struct op_request *request)
{
	fputs("error: " NO_MATCH "\n", request->cli.messages);
	op_vec_each(hint, &request->hints.list)
		op_notify(&request->cli.notifier, OP_NOTICE, "hint: %s", *hint);
}

/* Scripts know two of OProfile's errors by their shape, which is not the usual one. */
static bool write_classic_error(const struct op_request *request, const struct op_error *err)
{
	const struct op_cli *cli = &request->cli;

	if (!strcmp(err->message, NO_MATCH))
		write_no_match(request);
	else if (!strncmp(err->message, OP_AXIS_CONFLICT, strlen(OP_AXIS_CONFLICT)))
		fprintf(cli->messages, "%s error: %s\n", cli->command->name, err->message);
	else
		return false;
	return true;
}

int op_request_finish(struct op_request *request, struct op_error *err)
{
	op_progress_deinit(&request->progress);

	bool is_written = err && write_classic_error(request, err);

	op_strings_free(&request->hints);
	op_profile_free(request->profile);
	op_profile_free(request->baseline);
	op_specs_free(&request->specs);
	op_vec_free(&request->include_symbols);
	op_vec_free(&request->exclude_symbols);
	op_vec_free(&request->image_path);
	op_vec_free(&request->guest_roots);
	op_arena_free(&request->arena);
	if (!is_written)
		return op_cli_finish(&request->cli, err);
	op_error_free(err);
	op_cli_finish(&request->cli, NULL);
	return EXIT_FAILURE;
}
