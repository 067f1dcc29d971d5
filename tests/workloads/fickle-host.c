// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded, it lets a test upset the disk and the clock, by files in the folder $FICKLE.
 *
 *	hang-CALL	calls of write, fdatasync or fsync on files in $SESSION wait until it is
 *gone. One that waits makes the file "hanging" full		such writes fail with ENOSPC leap
 *the wall clock is 30 days ahead
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define LEAP_SECONDS (30L * 24 * 3600)

struct path {
	char text[PATH_MAX];
};

static struct path path_of(const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", getenv("FICKLE"), name);
	return path;
}

static bool is_set(const char *name)
{
	int saved = errno;
	bool exists = !access(path_of(name).text, F_OK);

	errno = saved;
	return exists;
}

static bool is_in_session(int fd)
{
	const char *session = getenv("SESSION");
	char link[32], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return session && readlink(link, target, sizeof(target) - 1) > 0 &&
	       !strncmp(target, session, strlen(session));
}

static void hang(const char *name, int fd)
{
	if (!is_set(name) || !is_in_session(fd))
		return;
	close(creat(path_of("hanging").text, 0600));
	while (is_set(name))
		usleep(10000);
}

/* libc's headers give the parameters reserved names. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ssize_t write(int fd, const void *bytes, size_t size)
{
	hang("hang-write", fd);
	if (is_set("full") && is_in_session(fd)) {
		errno = ENOSPC;
		return -1;
	}
	return NEXT(write)(fd, bytes, size);
}

int fdatasync(int fd)
{
	hang("hang-fdatasync", fd);
	return NEXT(fdatasync)(fd);
}

int fsync(int fd)
{
	hang("hang-fsync", fd);
	return NEXT(fsync)(fd);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int status = NEXT(clock_gettime)(clock, now);

	if (clock == CLOCK_REALTIME && is_set("leap"))
		now->tv_sec += LEAP_SECONDS;
	return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
