// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/control/protocol.h"

#include <sys/socket.h>

#define PROTOCOL_VERSION 1

enum frame_kind {
	FRAME_REQUEST = 'Q',
	FRAME_NOTICE = 'N',
	FRAME_ERROR = 'E',
	FRAME_DONE = 'D',
};

struct sockaddr_un op_socket_address(int dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" OP_SOCKET_NAME,
		 dir);
	return address;
}

static void put_header(struct op_buffer *out, enum frame_kind kind, size_t size)
{
	op_buffer_put_le(out, kind, 1);
	op_buffer_put_le(out, size, 4);
}

static void put_message(struct op_buffer *out, enum frame_kind kind, uint8_t code, const char *text)
{
	put_header(out, kind, strlen(text) + 2);
	op_buffer_put_le(out, code, 1);
	op_buffer_put(out, text, strlen(text) + 1);
}

/* False, with @bytes failed, unless the frame is whole. */
static bool take_frame(struct op_cursor *bytes, uint8_t *ret_kind, struct op_cursor *ret)
{
	*ret_kind = op_cursor_u8(bytes);

	uint32_t size = op_cursor_u32(bytes);

	*ret = op_cursor_take(bytes, size);
	return !bytes->failed;
}

void op_control_request_put(struct op_buffer *out, struct op_control_request request)
{
	const char *argument = request.argument ?: "";

	put_header(out, FRAME_REQUEST, strlen(argument) + 3);
	op_buffer_put_le(out, PROTOCOL_VERSION, 1);
	op_buffer_put_le(out, request.verb, 1);
	op_buffer_put(out, argument, strlen(argument) + 1);
}

bool op_control_request_is_complete(struct op_cursor bytes)
{
	struct op_cursor payload;
	uint8_t kind;

	return bytes.left >= OP_MAX_REQUEST_SIZE || take_frame(&bytes, &kind, &payload);
}

struct op_error *op_control_request_parse(struct op_cursor bytes, struct op_control_request *ret)
{
	struct op_cursor payload;
	uint8_t kind;

	take_frame(&bytes, &kind, &payload);

	uint8_t version = op_cursor_u8(&payload), verb = op_cursor_u8(&payload);
	const char *argument = op_cursor_string(&payload);

	if (payload.failed || kind != FRAME_REQUEST || version != PROTOCOL_VERSION ||
	    verb >= OP_NR_VERBS)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "the daemon, " PACKAGE_STRING
				    ", does not understand the request; "
				    "after an upgrade, end it with SIGTERM and start it again");
	*ret = (struct op_control_request){ verb, argument };
	return NULL;
}

void op_reply_put_notice(struct op_buffer *out, enum op_level level, const char *message)
{
	put_message(out, FRAME_NOTICE, level, message);
}

void op_reply_put_end(struct op_buffer *out, const struct op_error *err,
		      const struct op_reply *reply)
{
	if (err) {
		put_message(out, FRAME_ERROR, err->code, err->message);
		return;
	}
	put_header(out, FRAME_DONE, reply->data.size + 2);
	op_buffer_put_le(out, reply->was_running, 1);
	op_buffer_put_le(out, reply->running, 1);
	op_buffer_put(out, reply->data.data, reply->data.size);
}

struct op_error *op_reply_parse(struct op_cursor bytes, const struct op_notifier *notifier,
				struct op_reply *reply, bool *ret_cut)
{
	struct op_cursor payload;
	uint8_t kind;

	*ret_cut = false;
	while (take_frame(&bytes, &kind, &payload)) {
		uint8_t code = op_cursor_u8(&payload);

		if (kind == FRAME_NOTICE)
			op_notify(notifier, OP_MIN(code, OP_WARNING), "%s",
				  op_cursor_string(&payload));
		if (kind == FRAME_ERROR)
			return op_error_new(code, "%s", op_cursor_string(&payload));
		if (kind == FRAME_DONE) {
			reply->was_running = code;
			reply->running = op_cursor_u8(&payload);
			op_buffer_resize(&reply->data, 0);
			op_buffer_put(&reply->data, payload.at, payload.left);
			return op_buffer_check(&reply->data);
		}
	}
	*ret_cut = true;
	return NULL;
}
