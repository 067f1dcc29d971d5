// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/push/server.h"

#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libutil/clock.h"
#include "libutil/file.h"

#define MAX_BODY_SIZE 8192 /* that is looked at */
#define STATUS_SIZE 3
#define WINDOW_START "the ingestion window starts at "

/*
 * Pyroscope answers 422 both for a profile that breaks a rule and when its own storage is down.
 * Only its words tell them apart.
 */
static bool names_broken_rule(const char *body)
{
	static const char *const phrases[] = {
		"exceeds maximum allowed size",
		"exceeds the size limit",
		"exceeds the samples count limit",
		"exceeds the sample labels limit",
		"label names; limit",
		"label name too long",
		"label value too long",
		"invalid labels",
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(phrases); i++)
		if (strstr(body, phrases[i]))
			return true;
	return false;
}

/* The server writes it in UTC. 0 if it names none. */
static uint64_t window_start(const char *body)
{
	const char *words = strstr(body, WINDOW_START);
	struct tm utc = { 0 };

	if (!words || !strptime(words + strlen(WINDOW_START), "%Y-%m-%d %H:%M:%S", &utc))
		return 0;

	time_t second = timegm(&utc);

	/* The fraction was not read. */
	return second > 0 && second < UINT32_MAX ? (second + 1) * OP_NS_PER_S : 0;
}

static struct op_reply judge(unsigned status, const char *body, uint64_t from_ns)
{
	if (status >= 200 && status < 300)
		return (struct op_reply){ OP_ACCEPTED, .advice = "" };
	if (status == 422 && strstr(body, "outside of ingestion window")) {
		const uint64_t oldest_ns = window_start(body);

		/* A part's own time lies a little after the beginning of its minute. */
		if (from_ns < oldest_ns)
			return (struct op_reply){
				OP_TOO_OLD, .oldest_ns = oldest_ns,
				.advice = "raise the server's -validation.reject-older-than"
			};
		return (struct op_reply){ OP_UNAVAILABLE,
					  .advice = "compare this host's clock with the server's" };
	}
	if (status == 413 || (status == 422 && names_broken_rule(body)))
		return (struct op_reply){ OP_INVALID, .advice = "raise that limit of the server" };
	if (status == 429)
		return (struct op_reply){ OP_DOUBTFUL, .advice = "raise that limit of the server, "
								 "or lower MAX_SERIES" };
	if (status == 422)
		return (struct op_reply){ OP_DOUBTFUL, .advice = "see the server's log" };
	if (status == 401 || status == 403)
		return (struct op_reply){ OP_UNAVAILABLE,
					  .advice = "check TENANT, USER, PASSWORD and TOKEN" };
	return (struct op_reply){ OP_UNAVAILABLE,
				  .advice = status ? "check the server and URL"
						   : "check the server, URL and CA_FILE" };
}

struct op_reply op_reply_judge(unsigned status, const char *body, uint64_t from_ns)
{
	struct op_reply reply = judge(status, body, from_ns);
	struct op_span words = op_span_trim(op_span_of(body)), line;

	reply.status = status;
	if (status)
		snprintf(reply.text, sizeof(reply.text), "HTTP %u%s%.*s", status,
			 words.size ? " " : "", OP_SPAN_ARGS(words));
	else if (op_next_line(&words, &line))
		snprintf(reply.text, sizeof(reply.text), "%.*s", OP_SPAN_ARGS(line));
	return reply;
}

/* A line of curl's configuration, whose value is @prefix and @text. None if @text is NULL. */
static void put_option(struct op_buffer *config, const char *option, const char *prefix,
		       const char *text)
{
	if (!text)
		return;
	op_buffer_printf(config, "%s = \"%s", option, prefix);
	for (; *text; text++)
		op_buffer_printf(config, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
	op_buffer_puts(config, "\"\n");
}

static struct op_error *configure(const struct op_push_settings *settings, const char *path,
				  struct op_time_range minute, struct op_buffer *config)
{
	op_autobuffer struct op_buffer url = { 0 }, user = { 0 };

	op_buffer_printf(&url,
			 "%s/ingest?name=%s&format=pprof&spyName=domprof&from=%" PRIu64
			 "&until=%" PRIu64,
			 settings->url, settings->service, minute.from_ns / OP_NS_PER_S,
			 (minute.to_ns + OP_NS_PER_S - 1) / OP_NS_PER_S);
	if (settings->user)
		op_buffer_printf(&user, "%s:%s", settings->user, settings->password);
	op_buffer_puts(config, "silent\nshow-error\ngloboff\nconnect-timeout = 15\nmax-time = 60\n"
			       "write-out = \"%{http_code}\"\nheader = \"Expect:\"\n"
			       "header = \"Content-Type: application/octet-stream\"\n");
	put_option(config, "url", "", url.data);
	put_option(config, "data-binary", "@", path);
	put_option(config, "user", "", user.data);
	put_option(config, "header", "Authorization: Bearer ", settings->token);
	put_option(config, "header", "X-Scope-OrgID: ", settings->tenant);
	put_option(config, "cacert", "", settings->ca_file);
	OP_TRY_ALLOC(!url.failed && !user.failed && !config->failed);
	return NULL;
}

/* The settings go in by its standard input, where other users cannot see them. */
static struct op_error *spawn_curl(int channel, int complaints, pid_t *ret)
{
	static const char *const words[] = { "curl", "-q", "--config", "-", NULL };
	posix_spawn_file_actions_t actions;

	OP_TRY_ALLOC(!posix_spawn_file_actions_init(&actions));

	int errnum = posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);

	errnum = errnum ?: posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
	errnum = errnum ?: posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
	errnum = errnum ?: posix_spawnp(ret, "curl", &actions, NULL, (char **)words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errnum)
		return op_error_advise(op_error_from_errno(errnum, "cannot run curl"),
				       "install it");
	return NULL;
}

/* If curl has ended early, its complaint says why. */
static void send_config(int channel, const struct op_buffer *config)
{
	for (size_t done = 0; done < config->size;) {
		ssize_t size =
			send(channel, config->data + done, config->size - done, MSG_NOSIGNAL);

		if (size < 0)
			break;
		done += size;
	}
	shutdown(channel, SHUT_WR);
}

/* curl writes the body and then the status. Keeps the head of the one, and returns the other. */
static unsigned read_reply(int channel, char body[static MAX_BODY_SIZE])
{
	char chunk[STATUS_SIZE + 4096] = "";
	uint64_t total = 0, status = 0;

	for (ssize_t size; (size = read(channel, chunk + STATUS_SIZE, 4096)) > 0; total += size) {
		if (total < MAX_BODY_SIZE)
			memcpy(body + total, chunk + STATUS_SIZE,
			       OP_MIN((uint64_t)size, MAX_BODY_SIZE - total));
		memmove(chunk, chunk + size, STATUS_SIZE);
	}
	if (!op_span_number((struct op_span){ chunk, STATUS_SIZE }, 10, &status))
		return 0;
	body[OP_MIN(total - STATUS_SIZE, (uint64_t)MAX_BODY_SIZE - 1)] = '\0';
	return status;
}

struct op_error *op_server_send(const struct op_push_settings *settings, const char *path,
				struct op_time_range minute, struct op_reply *ret)
{
	op_autobuffer struct op_buffer config = { 0 };
	op_autofclose FILE *complaints = tmpfile();
	char body[MAX_BODY_SIZE] = "";
	int ends[2], how = 0;
	pid_t pid;

	OP_TRY(configure(settings, path, minute, &config));
	if (!complaints)
		return op_error_from_errno(errno, "cannot make a file in /tmp");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return op_error_from_errno(errno, "cannot make a channel to curl");

	op_autoclose int channel = ends[0];
	struct op_error *err = spawn_curl(ends[1], fileno(complaints), &pid);

	close(ends[1]);
	OP_TRY(err);
	send_config(channel, &config);

	/* Once the status has come it holds, even if curl fails on the rest of the reply. */
	unsigned status = read_reply(channel, body);

	waitpid(pid, &how, 0);
	if (WIFSIGNALED(how))
		status = 0;
	if (!status) {
		ssize_t size = op_file_pread(fileno(complaints), body, sizeof(body) - 1, 0);

		if (size > 0)
			body[size] = '\0';
		else
			snprintf(body, sizeof(body), "curl ended with no reply");
	}
	*ret = op_reply_judge(status, body, minute.from_ns);
	return NULL;
}
