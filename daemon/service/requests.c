// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/service/requests.h"

#include <inttypes.h>

#include "libop/settings/describe.h"
#include "libutil/file.h"

static void list_events(const struct op_recorder *recorder, struct op_buffer *out)
{
	const struct op_event *events[OP_MAX_EVENTS];
	size_t count = op_recorder_events(recorder, events);

	for (size_t i = 0; i < count; i++)
		op_buffer_printf(out, "%s:%" PRIu64 ":%" PRIu64 ":%d:%d\n", events[i]->name,
				 events[i]->count, events[i]->mask, events[i]->kernel,
				 events[i]->user);
}

/* Where the user chose no events, those being counted stand in. */
static struct op_error *describe(const struct op_settings *settings, struct op_recorder *recorder,
				 struct op_buffer *out)
{
	op_autobuffer struct op_buffer events = { 0 };
	struct op_settings shown = *settings;
	struct op_span line;

	if (!shown.nr_events)
		list_events(recorder, &events);
	for (struct op_span rest = op_buffer_span(&events); op_next_line(&rest, &line);)
		OP_TRY(op_event_spec_parse(line, true, &shown.events[shown.nr_events++]));
	op_settings_describe(&shown, out);
	return op_recorder_status(recorder, out);
}

/* Sets @done, for the log, where something changes. */
static struct op_error *dispatch(struct op_control_request request,
				 const struct op_settings *settings, struct op_recorder *recorder,
				 struct op_buffer *out, const char **done)
{
	switch (request.verb) {
	case OP_VERB_EVENTS:
		list_events(recorder, out);
		return NULL;
	case OP_VERB_STATUS:
		return describe(settings, recorder, out);
	case OP_VERB_PEEK:
		return op_recorder_peek(recorder, out);
	case OP_VERB_START:
		if (op_recorder_is_running(recorder))
			return NULL;
		*done = "sampling started";
		return op_recorder_start(recorder);
	case OP_VERB_STOP:
		if (!op_recorder_is_running(recorder))
			return op_recorder_dump(recorder);
		*done = "sampling stopped";
		return op_recorder_stop(recorder);
	case OP_VERB_DUMP:
		return op_recorder_dump(recorder);
	case OP_VERB_SAVE:
		*done = "current profile saved";
		return op_recorder_save(recorder, request.argument);
	case OP_VERB_RESET:
		*done = "current profile reset";
		return op_recorder_reset(recorder);
	default:
		return NULL;
	}
}

struct op_error *op_control_request_carry_out(struct op_control_request request,
					      const struct op_settings *settings,
					      struct op_recorder *recorder, struct op_log *log,
					      struct op_buffer *out)
{
	const char *done = NULL;
	struct op_error *err = dispatch(request, settings, recorder, out, &done);

	if (err)
		op_log_line(log, OP_WARNING, err->message);
	else if (done)
		op_log_line(log, OP_NOTICE, done);
	return err ?: op_buffer_check(out);
}
