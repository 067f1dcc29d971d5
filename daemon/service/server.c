// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/service/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "libutil/file.h"

#define MAX_CLIENTS 64

struct op_server {
	int listener, epoll;
	struct stat file; /* of the socket, in the session directory */
	int spare; /* given up when descriptors run out, so that a shutdown still gets through */
	struct op_client *clients[MAX_CLIENTS]; /* the oldest first */
	size_t nr_clients;
};

static bool watch(const struct op_server *server, int operation, int fd, uint32_t events,
		  struct op_client *client)
{
	return !epoll_ctl(server->epoll, operation, fd,
			  &(struct epoll_event){ .events = events, .data.ptr = client });
}

static bool listen_in(struct op_server *server, int dir)
{
	struct sockaddr_un address = op_socket_address(dir);

	server->epoll = epoll_create1(EPOLL_CLOEXEC);
	server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	server->spare = fcntl(dir, F_DUPFD_CLOEXEC, 0);
	/* We hold the lock, so a socket that is there is a dead daemon's. */
	unlinkat(dir, OP_SOCKET_NAME, 0);
	/* The file takes the socket's mode, so that it is private from its first moment. */
	return server->epoll >= 0 && server->listener >= 0 && !fchmod(server->listener, 0600) &&
	       !bind(server->listener, (struct sockaddr *)&address, sizeof(address)) &&
	       !fstatat(dir, OP_SOCKET_NAME, &server->file, AT_SYMLINK_NOFOLLOW) &&
	       !listen(server->listener, SOMAXCONN) &&
	       watch(server, EPOLL_CTL_ADD, server->listener, EPOLLIN, NULL);
}

struct op_error *op_server_open(const struct op_session *session, struct op_server **ret)
{
	struct op_server *server = calloc(1, sizeof(*server));

	OP_TRY_ALLOC(server);
	if (listen_in(server, session->dir)) {
		*ret = server;
		return NULL;
	}

	struct op_error *err =
		op_error_from_errno(errno, "cannot listen on %s/" OP_SOCKET_NAME, session->path);

	op_server_close(server);
	return op_error_advise(err, "choose another --session-dir");
}

bool op_server_is_gone(const struct op_server *server, const struct op_session *session)
{
	return op_file_is_gone(session->dir, OP_SOCKET_NAME, &server->file);
}

void op_server_withdraw(const struct op_server *server, const struct op_session *session)
{
	if (!op_server_is_gone(server, session))
		unlinkat(session->dir, OP_SOCKET_NAME, 0);
}

static void drop(struct op_server *server, struct op_client *client)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->nr_clients; i++)
		if (server->clients[i] != client)
			server->clients[kept++] = server->clients[i];
	server->nr_clients = kept;
	close(client->fd);
	op_buffer_free(&client->request);
	op_buffer_free(&client->reply);
	free(client);
	if (server->spare < 0)
		server->spare = fcntl(server->listener, F_DUPFD_CLOEXEC, 0);
}

void op_server_close(struct op_server *server)
{
	if (!server)
		return;
	while (server->nr_clients)
		drop(server, server->clients[0]);
	op_closep(&server->spare);
	op_closep(&server->listener);
	op_closep(&server->epoll);
	free(server);
}

int op_server_fd(const struct op_server *server)
{
	return server->epoll;
}

static bool is_owner(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

static void admit(struct op_server *server)
{
	op_autoclose int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 && errno == EMFILE && server->spare >= 0)
		op_closep(&server->spare);
	if (fd < 0 || !is_owner(fd))
		return;
	/* Clients that neither speak nor listen must not keep the others out. */
	if (server->nr_clients == MAX_CLIENTS)
		drop(server, server->clients[0]);

	op_autofree struct op_client *client = calloc(1, sizeof(*client));

	if (!client || !watch(server, EPOLL_CTL_ADD, fd, EPOLLIN, client))
		return;
	client->fd = op_steal_fd(&fd);
	server->clients[server->nr_clients++] = op_steal(client);
}

/* Whether the request is complete. */
static bool receive(struct op_server *server, struct op_client *client)
{
	struct op_buffer *request = &client->request;
	void *room = op_buffer_reserve(request, OP_MAX_REQUEST_SIZE);
	ssize_t size = room ? recv(client->fd, room, OP_MAX_REQUEST_SIZE, 0) : 0;

	if (size > 0) {
		op_buffer_resize(request, request->size + size);
		return op_control_request_is_complete(op_cursor_of(request->data, request->size));
	}
	if (!size || errno != EAGAIN)
		drop(server, client);
	return false;
}

void op_server_answer(struct op_server *server, struct op_client *client)
{
	const struct op_buffer *reply = &client->reply;
	ssize_t size = send(client->fd, op_buffer_text(reply) + client->sent,
			    reply->size - client->sent, MSG_NOSIGNAL);

	if (size > 0)
		client->sent += size;
	if ((size < 0 && errno != EAGAIN) || client->sent == reply->size ||
	    !watch(server, EPOLL_CTL_MOD, client->fd, EPOLLOUT, client))
		drop(server, client);
}

struct op_client *op_server_step(struct op_server *server)
{
	struct epoll_event event;

	if (epoll_wait(server->epoll, &event, 1, 0) != 1)
		return NULL;

	struct op_client *client = event.data.ptr;

	if (!client)
		admit(server);
	else if (event.events & (EPOLLHUP | EPOLLERR))
		drop(server, client); /* a --reset that was given up must not strike later */
	else if (event.events & EPOLLOUT)
		op_server_answer(server, client);
	else if (receive(server, client))
		return client;
	return NULL;
}
