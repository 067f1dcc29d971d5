// SPDX-License-Identifier: GPL-3.0-or-later
/* The daemon's end of the control socket. It never waits for a client. */
#pragma once

#include "libop/control/protocol.h"
#include "libop/store/session.h"

struct op_server;

struct op_client {
	int fd;
	struct op_buffer request;
	struct op_buffer reply; /* for the caller to fill */
	size_t sent;
};

/* Listens in the locked @session, for its owner only. */
op_must_check struct op_error *op_server_open(const struct op_session *session,
					      struct op_server **ret);
/* Whether the socket has been removed or replaced, so that no new client can come. */
bool op_server_is_gone(const struct op_server *server, const struct op_session *session);
/* Removes the socket, but not another daemon's. Connected clients stay. */
void op_server_withdraw(const struct op_server *server, const struct op_session *session);
void op_server_close(struct op_server *server);

/* Readable when op_server_step() has work. */
int op_server_fd(const struct op_server *server);

/* Moves one connection on. Returns a client whose request is complete, to answer before the next
 * step. */
struct op_client *op_server_step(struct op_server *server);

/* Sends the reply, now or as the client takes it, and then ends @client. */
void op_server_answer(struct op_server *server, struct op_client *client);
