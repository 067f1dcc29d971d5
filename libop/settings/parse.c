// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads a daemonrc, whether opcontrol, OProfile or a person wrote it. */
#include <ctype.h>
#include <strings.h>

#include "libop/settings/daemonrc.h"
#include "libop/settings/value.h"
#include "libutil/suggest.h"

#define EVENT_KEY "CHOSEN_EVENTS"

enum key_kind {
	OPTION,
	PATH,
	VMLINUX,
	SEPARATE,
	EVENT_COUNT,
	OBSOLETE,
};

static const struct key {
	const char *name;
	const char *option;
	enum key_kind kind;
	unsigned separate;
} keys[] = {
	{ "SESSION_DIR", "session-dir", PATH, 0 },
	{ "SESSION_GROUP", "session-group", OPTION, 0 },
	{ "MAX_SIZE", "max-size", OPTION, 0 },
	{ "MAX_AGE", "max-age", OPTION, 0 },
	{ "KEEP_DETAIL", "keep-detail", OPTION, 0 },
	{ "SOURCE", "source", OPTION, 0 },
	{ "NR_CHOSEN", "event", EVENT_COUNT, 0 },
	{ "UNSAFE_COUNTS", "unsafe-counts", OPTION, 0 },
	{ "SEPARATE_LIB", "separate", SEPARATE, OP_SEPARATE_LIB },
	{ "SEPARATE_KERNEL", "separate", SEPARATE, OP_SEPARATE_KERNEL },
	{ "SEPARATE_THREAD", "separate", SEPARATE, OP_SEPARATE_THREAD },
	{ "SEPARATE_CPU", "separate", SEPARATE, OP_SEPARATE_CPU },
	{ "CALLGRAPH", "callgraph", OPTION, 0 },
	{ "UNWIND", "unwind", OPTION, 0 },
	{ "STACK_SIZE", "stack-size", OPTION, 0 },
	{ "WAIT", "wait", OPTION, 0 },
	{ "IMAGE_FILTER", "image", OPTION, 0 },
	{ "BUF_SIZE", "buffer-size", OPTION, 0 },
	{ "BUF_WATERSHED", "buffer-watershed", OPTION, 0 },
	{ "CPU_BUF_SIZE", "cpu-buffer-size", OPTION, 0 },
	{ "VMLINUX", "vmlinux", VMLINUX, 0 },
	{ "KERNEL_RANGE", "kernel-range", OPTION, 0 },
	{ "XENIMAGE", "xen", PATH, 0 },
	{ "XEN_RANGE", "xen-range", OPTION, 0 },
	{ "PASSIVE_DOMAINS", "passive-domains", OPTION, 0 },
	{ "PASSIVE_IMAGES", "passive-images", OPTION, 0 },
	{ "GUEST_DETAIL", "guest-detail", OPTION, 0 },
	{ "XEN_TRACE", "xen-trace", OPTION, 0 },
	{ "ACTIVE_DOMAINS", NULL, OBSOLETE, 0 },
	{ "NOTE_SIZE", NULL, OBSOLETE, 0 },
	{ "S390_HW_SAMPLER_BUFSIZE", NULL, OBSOLETE, 0 },
};

struct parser {
	struct op_settings *settings;
	const struct op_notifier *notifier;
	const char *name;
	size_t line_number;
	const char *option;		   /* the one that this line stands for, or "" */
	const char *events[OP_MAX_EVENTS]; /* they may come in any order */
	uint64_t nr_chosen;
};

/* Takes what follows a backslash off @rest. Other escapes than these keep their backslash. */
static char unescape(struct op_span *rest)
{
	uint64_t byte;

	if (rest->size >= 3 && rest->at[0] == 'x' &&
	    op_span_number((struct op_span){ rest->at + 1, 2 }, 16, &byte) && byte) {
		*rest = (struct op_span){ rest->at + 3, rest->size - 3 };
		return (char)byte;
	}
	for (const char *literal = "\\\"$`"; *literal; literal++)
		if (op_span_eat(rest, (char[]){ *literal, '\0' }))
			return *literal;
	return '\\';
}

static struct op_error *read_quoted(struct op_span rest, struct op_buffer *out)
{
	char quote = rest.at[0];

	for (rest.at++, rest.size--; rest.size;) {
		char c = *rest.at++;

		rest.size--;
		if (c == quote) {
			rest = op_span_trim(rest);
			if (rest.size && rest.at[0] != '#')
				return op_error_new(OP_ERR_USAGE, "text follows the closing quote");
			return NULL;
		}
		if (c == '\\' && quote == '"')
			c = unescape(&rest);
		op_buffer_put(out, &c, 1);
	}
	return op_error_new(OP_ERR_USAGE, "the closing quote is missing");
}

/* @raw is all that follows the '='. A '#' after a blank begins a comment. */
static struct op_error *read_value(struct op_span raw, struct op_buffer *out)
{
	struct op_span value = op_span_trim(raw);

	if (value.size && (value.at[0] == '"' || value.at[0] == '\''))
		return read_quoted(value, out);
	for (size_t i = 1; i < raw.size; i++)
		if (raw.at[i] == '#' && isblank((unsigned char)raw.at[i - 1]))
			raw.size = i;
	value = op_span_trim(raw);
	op_buffer_put(out, value.at, value.size);
	return NULL;
}

static struct op_error *set_path(struct parser *parser, const struct key *key, const char *value)
{
	/* It would name another file from each working directory. */
	if (value[0] != '/' && strncmp(value, "~/", 2) != 0 && !op_value_is(value, "none"))
		return op_error_new(OP_ERR_USAGE, "\"%s\" is not an absolute path", value);
	return op_settings_set(parser->settings, key->option, value);
}

static struct op_error *set_key(struct parser *parser, const struct key *key, const char *value)
{
	struct op_settings *settings = parser->settings;
	bool on;

	switch (key->kind) {
	case OPTION:
		return op_settings_set(settings, key->option, value);
	case VMLINUX:
		if (op_value_is(value, "none"))
			return op_settings_set(settings, "no-vmlinux", NULL);
		return set_path(parser, key, value);
	case PATH:
		return set_path(parser, key, value);
	case SEPARATE:
		OP_TRY(op_value_switch(value, &on));
		settings->separate =
			(settings->separate & ~key->separate) | (on ? key->separate : 0);
		return NULL;
	case EVENT_COUNT:
		return op_value_number(value, OP_MAX_EVENTS, &parser->nr_chosen);
	case OBSOLETE:
		break;
	}
	return NULL;
}

/* CHOSEN_EVENTS_3, or the CHOSEN_EVENTS[3] of OProfile's early releases. */
static bool is_event_key(struct op_span key, uint64_t *ret)
{
	return op_span_eat(&key, EVENT_KEY) &&
	       (op_span_eat(&key, "_") ||
		(op_span_eat(&key, "[") && op_span_eat_suffix(&key, "]"))) &&
	       op_span_number(key, 10, ret) && *ret < OP_MAX_EVENTS;
}

static struct op_error *note_event(struct parser *parser, uint64_t position, const char *value)
{
	struct op_event_spec checked;

	if (!op_value_is(value, "default"))
		OP_TRY(op_event_spec_parse(op_span_of(value), true, &checked));
	parser->events[position] = op_arena_strdup(&parser->settings->arena, value);
	OP_TRY_ALLOC(parser->events[position]);
	return NULL;
}

/* An empty value leaves the default. */
static struct op_error *assign(struct parser *parser, const char *name, const char *value)
{
	struct op_suggestion suggestion = { .typed = name };
	bool empty = op_value_is(value, "");
	uint64_t position;

	if (is_event_key(op_span_of(name), &position))
		return empty ? NULL : note_event(parser, position, value);
	for (size_t i = 0; i < OP_ARRAY_SIZE(keys); i++) {
		if (!strcmp(name, keys[i].name))
			return empty ? NULL : set_key(parser, &keys[i], value);
		op_suggestion_offer(&suggestion, keys[i].name);
	}
	op_suggestion_offer(&suggestion, EVENT_KEY "_0");
	op_notify(parser->notifier, OP_WARNING, "%s:%zu: unknown setting %s is ignored%s%s%s",
		  parser->name, parser->line_number, name, suggestion.best ? "; did you mean " : "",
		  suggestion.best ?: "", suggestion.best ? "?" : "");
	return NULL;
}

static const char *option_of(const char *name)
{
	uint64_t position;

	for (size_t i = 0; i < OP_ARRAY_SIZE(keys); i++)
		if (keys[i].option && !strcmp(name, keys[i].name))
			return keys[i].option;
	return is_event_key(op_span_of(name), &position) ? "event" : "";
}

static struct op_error *parse_line(struct parser *parser, struct op_span line)
{
	op_autobuffer struct op_buffer value = { 0 };
	struct op_span key;

	parser->option = "";
	if (memchr(line.at, '\0', line.size))
		return op_error_new(OP_ERR_USAGE, "this is not UTF-8 text");
	if (!line.size || line.at[0] == '#')
		return NULL;
	if (!op_span_eat(&line, "export "))
		op_span_eat(&line, "export\t");
	if (!memchr(line.at, '=', line.size) || !op_next_field(&line, '=', &key))
		return op_error_new(OP_ERR_USAGE, "expected KEY=value");

	op_autofree char *name = op_span_dup(op_span_trim(key));

	OP_TRY_ALLOC(name);
	for (char *letter = name; *letter; letter++)
		*letter = toupper((unsigned char)*letter);
	parser->option = option_of(name);
	OP_TRY(read_value(line, &value));
	OP_TRY(op_buffer_check(&value));
	return assign(parser, name, op_buffer_text(&value));
}

/* Consumes @err, the fault of the line in hand, and returns it unless the line can be skipped. */
static struct op_error *judge(const struct parser *parser, struct op_tolerance *tolerance,
			      struct op_error *err)
{
	err = op_error_advise(op_error_wrap(err, "%s:%zu", parser->name, parser->line_number),
			      "correct or remove that line");
	if (!tolerance || err->code == OP_ERR_NO_MEMORY)
		return err;
	if (tolerance->changes && op_setting_changes_have(tolerance->changes, parser->option))
		op_error_free(err);
	else if (tolerance->only_needs_session && strcmp(parser->option, "session-dir") != 0)
		op_warn(parser->notifier, err);
	else
		return err;
	tolerance->nr_skipped++;
	return NULL;
}

struct op_error *op_daemonrc_parse(struct op_span text, const char *name,
				   struct op_tolerance *tolerance,
				   const struct op_notifier *notifier, struct op_settings *settings)
{
	struct parser parser = { settings, notifier, name, .nr_chosen = OP_MAX_EVENTS };
	struct op_span line;

	/* A file without any LF may end its lines with a lone CR. */
	char end = text.size && memchr(text.at, '\n', text.size) ? '\n' : '\r';

	for (text = op_span_skip_bom(text); op_next_field(&text, end, &line);) {
		parser.line_number++;

		struct op_error *err = parse_line(&parser, op_span_trim(line));

		if (err)
			OP_TRY(judge(&parser, tolerance, err));
	}
	for (size_t i = 0; i < parser.nr_chosen; i++)
		if (parser.events[i])
			OP_TRY(op_settings_set(settings, "event", parser.events[i]));
	if (settings->separate & OP_SEPARATE_KERNEL)
		settings->separate |= OP_SEPARATE_LIB;
	return NULL;
}
