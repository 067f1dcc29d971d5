// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * fuse-run FILE FOLDER [PID]: serves FILE under every name in FOLDER by FUSE, and runs it from
 * there. Requests to open it that come from the process PID are never answered. It needs root, and
 * a mount namespace of its own.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define FILE_NODE 2
#define BUFFER_SIZE (1 << 20)

struct server {
	int device, file;
	const char *stalled;
	struct fuse_in_header request;
	char body[BUFFER_SIZE];
};

static void reply(const struct server *server, int error, void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, server->request.unique };
	const struct iovec parts[] = { { &header, sizeof(header) }, { body, size } };

	if (writev(server->device, parts, 2) < 0 && errno != ENOENT)
		err(1, "cannot reply");
}

static struct fuse_attr describe(const struct server *server, uint64_t node)
{
	return (struct fuse_attr){ .ino = node,
				   .size = lseek(server->file, 0, SEEK_END),
				   .mode = (node == FILE_NODE ? S_IFREG : S_IFDIR) | 0755,
				   .nlink = 1 };
}

static int is_stalled(const struct server *server)
{
	char task[64];

	snprintf(task, sizeof(task), "/proc/%s/task/%u", server->stalled, server->request.pid);
	return access(task, F_OK) == 0;
}

#define REPLY(server, type, ...) reply(server, 0, &(type){ __VA_ARGS__ }, sizeof(type))

static void answer(struct server *server)
{
	const struct fuse_read_in *wanted = (const void *)server->body;
	ssize_t size;

	switch (server->request.opcode) {
	case FUSE_INIT:
		REPLY(server, struct fuse_init_out, FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION);
		break;
	case FUSE_LOOKUP:
		REPLY(server, struct fuse_entry_out, FILE_NODE,
		      .attr = describe(server, FILE_NODE));
		break;
	case FUSE_GETATTR:
		REPLY(server, struct fuse_attr_out,
		      .attr = describe(server, server->request.nodeid));
		break;
	case FUSE_OPEN:
		if (!is_stalled(server))
			REPLY(server, struct fuse_open_out, .open_flags = FOPEN_KEEP_CACHE);
		break;
	case FUSE_READ:
		size = pread(server->file, server->body, wanted->size, wanted->offset);
		reply(server, size < 0 ? EIO : 0, server->body, size < 0 ? 0 : size);
		break;
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
		break;
	default:
		reply(server, ENOSYS, NULL, 0);
	}
}

static void serve(struct server *server)
{
	const struct iovec parts[] = { { &server->request, sizeof(server->request) },
				       { server->body, sizeof(server->body) } };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (readv(server->device, parts, 2) > 0)
		answer(server);
}

int main(int argc, char **argv)
{
	struct server server = { .stalled = argc > 3 ? argv[3] : "none" };
	char options[96];

	if (argc < 3)
		errx(2, "too few arguments");
	server.device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	server.file = open(argv[1], O_RDONLY | O_CLOEXEC);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
		 server.device);
	if (mount("test", argv[2], "fuse", 0, options))
		err(1, "cannot mount %s", argv[2]);
	if (fork() == 0) {
		serve(&server);
		return 0;
	}
	if (chdir(argv[2]) == 0)
		execl("./served", "served", NULL);
	err(1, "cannot run %s", argv[1]);
}
