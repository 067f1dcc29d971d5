// SPDX-License-Identifier: GPL-3.0-or-later
/* The daemon's socket and log. The server and its clients share one thread: a wait would hang. */
#include "tests/unit/unit.h"

#include <sys/socket.h>

#include "daemon/service/log.h"
#include "daemon/service/server.h"
#include "libop/control/client.h"

struct rig {
	struct op_session *session;
	struct op_server *server;
};

static struct rig rig_open(const char *path)
{
	struct rig rig;

	assert_ok(op_session_open(path, NULL, &rig.session));
	assert_ok(op_server_open(rig.session, &rig.server));
	return rig;
}

static void rig_close(struct rig *rig)
{
	op_server_close(rig->server);
	op_session_close(rig->session);
}

/* Connects, and sends a request but for its last @held_back bytes. */
static int send_request(const struct rig *rig, enum op_verb verb, size_t held_back)
{
	struct sockaddr_un address = op_socket_address(rig->session->dir);
	op_autobuffer struct op_buffer bytes = { 0 };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	op_control_request_put(&bytes, (struct op_control_request){ verb, "name" });
	require(!connect(fd, (struct sockaddr *)&address, sizeof(address)));
	require(op_file_write(fd, bytes.data, bytes.size - held_back));
	return fd;
}

static struct op_client *next_client(const struct rig *rig)
{
	struct op_client *client = NULL;

	for (int step = 0; !client && step < 10; step++)
		client = op_server_step(rig->server);
	return client;
}

static void assert_serves(const struct rig *rig)
{
	op_autoclose int fd = send_request(rig, OP_VERB_SAVE, 0);
	op_autobuffer struct op_buffer bytes = { 0 }, notices = { 0 };
	op_autoreply struct op_reply reply = { 0 };
	struct op_client *client = next_client(rig);
	struct op_control_request request;
	bool cut;

	require(client);
	assert_ok(op_control_request_parse(op_cursor_of(client->request.data, client->request.size),
					   &request));
	assert_int_equal(request.verb, OP_VERB_SAVE);
	assert_string_equal(request.argument, "name");
	op_reply_put_notice(&client->reply, OP_WARNING, "mind");
	op_reply_put_end(&client->reply, NULL, &(struct op_reply){ .running = true });
	op_server_answer(rig->server, client);

	assert_ok(op_file_read_fd(fd, "the reply", 100, &bytes));
	assert_ok(op_reply_parse(op_cursor_of(bytes.data, bytes.size), COLLECT_INTO(&notices),
				 &reply, &cut));
	assert_true(!cut && reply.running && !reply.was_running);
	assert_string_equal(op_buffer_text(&notices), "mind\n");
}

static void silent_clients_keep_no_one_out(void **state)
{
	op_cleanup(rig_close) struct rig rig = rig_open(*state);
	int silent[100];

	for (size_t i = 0; i < OP_ARRAY_SIZE(silent); i++) {
		silent[i] = send_request(&rig, OP_VERB_DUMP, 1);
		assert_null(next_client(&rig));
	}
	assert_serves(&rig);
	for (size_t i = 0; i < OP_ARRAY_SIZE(silent); i++)
		close(silent[i]);
}

static void a_slow_reader_gets_all_and_delays_no_one(void **state)
{
	op_cleanup(rig_close) struct rig rig = rig_open(*state);
	op_autoclose int slow = send_request(&rig, OP_VERB_PEEK, 0);
	struct op_client *client = next_client(&rig);
	size_t size = 8 << 20, total = 0;
	char bytes[65536];

	require(client && op_buffer_reserve(&client->reply, size));
	memset(client->reply.data, 'x', size);
	op_buffer_resize(&client->reply, size);
	op_server_answer(rig.server, client);
	assert_serves(&rig);
	for (ssize_t got; (got = recv(slow, bytes, sizeof(bytes), MSG_DONTWAIT));) {
		total += OP_MAX(got, 0);
		assert_null(op_server_step(rig.server));
	}
	assert_int_equal(total, size);
}

static void an_abandoned_request_is_not_carried_out(void **state)
{
	op_cleanup(rig_close) struct rig rig = rig_open(*state);
	op_autoreply struct op_reply reply = { 0 };

	assert_fails(op_control_call(*state, (struct op_control_request){ OP_VERB_RESET, NULL }, 1,
				     NULL, &reply),
		     OP_ERR_BUSY, "does not answer");
	assert_null(next_client(&rig));
}

static void a_dead_socket_is_no_daemon(void **state)
{
	struct rig rig = rig_open(*state);
	op_autoreply struct op_reply reply = { 0 };

	rig_close(&rig);

	op_autoerror struct op_error *err = op_control_call(
		*state, (struct op_control_request){ 0 }, OP_WAIT_FOR_EVER, NULL, &reply);

	assert_true(op_control_is_absent(err));
}

static void the_log_is_bounded_and_keeps_the_newest(void **state)
{
	op_cleanup(rig_close) struct rig rig = rig_open(*state);
	op_autobuffer struct op_buffer text = { 0 }, old = { 0 };
	struct op_log log = { 0 };
	char line[10000] = { 0 };

	memset(line, 'x', sizeof(line) - 1);
	op_log_line(&log, OP_NOTICE, "early");
	assert_int_not_equal(faccessat(rig.session->samples, OP_LOG_NAME, F_OK, 0), 0);
	assert_ok(op_log_begin(&log, rig.session));
	for (size_t size = 0; size < 3 * OP_MAX_LOG_SIZE; size += sizeof(line))
		op_log_line(&log, OP_NOTICE, line);
	op_log_line(&log, OP_WARNING, "last\nline");
	op_log_end(&log);
	assert_ok(op_file_read(rig.session->samples, OP_LOG_NAME, OP_MAX_LOG_SIZE, &text));
	assert_ok(op_file_read(rig.session->samples, OP_LOG_NAME ".old", OP_MAX_LOG_SIZE, &old));
	assert_contains(op_buffer_text(&text), " warning: last\\x0aline\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(silent_clients_keep_no_one_out),
		scratch_test(a_slow_reader_gets_all_and_delays_no_one),
		scratch_test(an_abandoned_request_is_not_carried_out),
		scratch_test(a_dead_socket_is_no_daemon),
		scratch_test(the_log_is_bounded_and_keeps_the_newest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
