// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/push/settings.h"

#include <ctype.h>

#include "libop/settings/settings.h"
#include "libutil/file.h"
#include "libutil/suggest.h"

#define MAX_FILE_SIZE 65536
#define LABEL_KEYS (OP_BY(DOMAIN) | OP_BY(PROCESS) | OP_BY(CGROUP) | OP_BY(MODE))
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-/"

// clang-format off
enum key { URL, TENANT, USER, PASSWORD, TOKEN, CA_FILE, SERVICE, HOST, LABELS, MAX_SERIES,
	   SESSION_DIR, NR_KEYS };

static const char *const keys[NR_KEYS] = {
	"URL", "TENANT", "USER", "PASSWORD", "TOKEN", "CA_FILE", "SERVICE", "HOST", "LABELS",
	"MAX_SERIES", "SESSION_DIR",
};
// clang-format on

/* A line that is no setting may be a stray password, so its words are never repeated. */
static struct op_error *find_key(struct op_span word, enum key *ret)
{
	op_autofree char *typed = op_span_dup(word);
	struct op_suggestion suggestion = { .typed = typed };

	OP_TRY_ALLOC(typed);
	for (enum key key = 0; key < NR_KEYS; key++) {
		if (!strcasecmp(typed, keys[key])) {
			*ret = key;
			return NULL;
		}
		op_suggestion_offer(&suggestion, keys[key]);
	}
	if (suggestion.best)
		return op_error_new(OP_ERR_USAGE, "there is no such setting; did you mean %s?",
				    suggestion.best);
	return op_error_new(OP_ERR_USAGE, "there is no such setting; domprof-push(1) lists them");
}

/* Takes off the quotes, and any comment that follows the value. */
static struct op_error *unquote(struct op_span *value)
{
	bool is_quoted = value->size && (*value->at == '"' || *value->at == '\'');

	if (!is_quoted) {
		for (size_t i = 1; i < value->size; i++)
			if (value->at[i] == '#' && isblank((unsigned char)value->at[i - 1]))
				*value = op_span_trim((struct op_span){ value->at, i });
		return NULL;
	}

	struct op_span rest = { value->at + 1, value->size - 1 };
	const char *end = memchr(rest.at, *value->at, rest.size);

	if (end) {
		*value = (struct op_span){ rest.at, end - rest.at };
		rest = op_span_trim((struct op_span){ end + 1, rest.size - value->size - 1 });
	}
	if (!end || (rest.size && *rest.at != '#'))
		return op_error_new(OP_ERR_USAGE, "the value does not end with its quote; put it "
						  "between quotes of a kind that it does not hold");
	return NULL;
}

static struct op_error *take_line(struct op_span line, struct op_arena *arena, char **values)
{
	const char *sign = memchr(line.at, '=', line.size);
	enum key key = 0;

	if (!sign)
		return op_error_new(OP_ERR_USAGE, "this is no setting; write KEY=value, as UTF-8");

	struct op_span name = { line.at, sign - line.at };
	struct op_span value =
		op_span_trim((struct op_span){ sign + 1, line.size - name.size - 1 });

	op_span_eat(&name, "export ");
	OP_TRY(find_key(op_span_trim(name), &key));
	OP_TRY(unquote(&value));
	for (size_t i = 0; i < value.size; i++)
		if (iscntrl((unsigned char)value.at[i]))
			return op_error_new(OP_ERR_USAGE, "%s holds a control character; remove it",
					    keys[key]);
	values[key] = NULL;
	if (value.size)
		OP_TRY_ALLOC(values[key] = op_arena_printf(arena, "%.*s", OP_SPAN_ARGS(value)));
	return NULL;
}

static struct op_error *take_url(char *url, struct op_push_settings *settings)
{
	if (!url)
		return op_error_new(OP_ERR_USAGE, "no server is named, so nothing is sent; add a "
						  "line such as URL=https://pyroscope.example.org");

	struct op_span rest = op_span_of(url);
	bool is_web = op_span_eat(&rest, "http://") || op_span_eat(&rest, "https://");

	if (!is_web || !rest.size || *rest.at == '/' || strpbrk(url, " ?#"))
		return op_error_new(OP_ERR_USAGE, "URL is not the address of a server; write "
						  "http[s]://HOST[:PORT][/PATH]");
	if (strchr(url, '@'))
		return op_error_new(OP_ERR_USAGE, "URL holds an @, and is shown in messages; give "
						  "credentials as USER and PASSWORD");
	for (char *last = url + strlen(url) - 1; *last == '/'; last--)
		*last = '\0';
	settings->url = url;
	return NULL;
}

static struct op_error *take_labels(char **values, struct op_push_settings *settings)
{
	struct op_error *err = op_keys_add(&settings->labels, values[LABELS] ?: "domain");

	if (err && err->code == OP_ERR_NO_MEMORY)
		return err;
	if (op_failed(err) || settings->labels.set & ~LABEL_KEYS)
		return op_error_new(OP_ERR_USAGE,
				    "LABELS=%s is not a list of labels; choose from domain, "
				    "process, cgroup and mode, with commas between them",
				    values[LABELS]);
	if (!op_span_number(op_span_of(values[MAX_SERIES] ?: "100"), 10, &settings->max_series) ||
	    !settings->max_series)
		return op_error_new(OP_ERR_USAGE,
				    "MAX_SERIES=%s is no count; give 1 or more, in digits only",
				    values[MAX_SERIES]);
	return NULL;
}

static struct op_error *take_values(char **values, struct op_push_settings *settings)
{
	settings->session_dir = values[SESSION_DIR] ?: OP_DEFAULT_SESSION_DIR;
	settings->service = values[SERVICE] ?: "domprof";
	settings->tenant = values[TENANT];
	settings->user = values[USER];
	settings->password = values[PASSWORD];
	settings->token = values[TOKEN];
	settings->ca_file = values[CA_FILE];
	settings->host = values[HOST];
	OP_TRY(take_url(values[URL], settings));
	if (*settings->session_dir != '/')
		return op_error_new(OP_ERR_USAGE, "SESSION_DIR=%s is relative; give the whole path",
				    settings->session_dir);
	if (settings->service[strspn(settings->service, WORD_CHARACTERS)])
		return op_error_new(OP_ERR_USAGE,
				    "Pyroscope would refuse SERVICE=%s; use only ASCII letters, "
				    "digits and _.-/",
				    settings->service);
	if (!settings->user != !settings->password || (settings->user && settings->token))
		return op_error_new(OP_ERR_USAGE, "the credentials do not fit together; give "
						  "either USER and PASSWORD, or TOKEN");
	if (settings->user && strchr(settings->user, ':'))
		return op_error_new(OP_ERR_USAGE, "USER holds a colon, which HTTP does not allow; "
						  "give the password as PASSWORD");
	return take_labels(values, settings);
}

struct op_error *op_push_settings_parse(struct op_span text, const char *name,
					struct op_push_settings *settings)
{
	char *values[NR_KEYS] = { NULL };
	struct op_error *err;
	size_t number = 0;

	for (struct op_span rest = op_span_skip_bom(text), line; op_next_line(&rest, &line);) {
		number++;
		line = op_span_trim(line);
		err = line.size && *line.at != '#' ? take_line(line, &settings->arena, values)
						   : NULL;
		if (err)
			return op_error_wrap(err, "%s:%zu", name, number);
	}
	err = take_values(values, settings);
	return err ? op_error_wrap(err, "%s", name) : NULL;
}

struct op_error *op_push_settings_load(const char *path, struct op_push_settings *settings)
{
	op_autobuffer struct op_buffer text = { 0 };
	op_autoclose int fd = -1;
	struct stat status;
	struct op_error *err = op_file_open(AT_FDCWD, path, 0, &status, &fd);

	if (err && err->code == OP_ERR_NOT_FOUND)
		return op_error_advise(err, "to send profiles, write a line such as "
					    "URL=https://pyroscope.example.org there");
	OP_TRY(err);
	OP_TRY(op_file_read_fd(fd, path, MAX_FILE_SIZE, &text));
	OP_TRY(op_push_settings_parse(op_buffer_span(&text), path, settings));
	if ((settings->password || settings->token) && status.st_mode & S_IRWXO)
		return op_error_new(OP_ERR_DENIED,
				    "%s holds a secret, and is open to every user; chmod 600 it",
				    path);
	return NULL;
}

void op_push_settings_free(struct op_push_settings *settings)
{
	op_arena_free(&settings->arena);
}
