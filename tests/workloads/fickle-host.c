// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded, it lets a test upset the disk and the clock, by files in the folder $FICKLE.
 *
 * - "hang-write", "hang-fdatasync", "hang-fsync": those calls wait, on files in $SESSION.
 * - "hang-pread": reads wait, of the file "slow" in $FICKLE.
 * - "hang-faccessat": looking for a copy in the profile's folder of binaries waits.
 * - "full": writes to files in $SESSION fail with ENOSPC.
 * - "leap": the wall clock is 30 days ahead.
 *
 * A call that waits makes the file "hanging", and goes on when its own file is gone.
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

static struct path path_of_fd(int fd)
{
	struct path path = { "" };
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path.text, sizeof(path.text) - 1) > 0 ? path : (struct path){ "" };
}

static bool is_in_session(int fd)
{
	const char *session = getenv("SESSION");

	return session && !strncmp(path_of_fd(fd).text, session, strlen(session));
}

static void wait_while_set(const char *name)
{
	close(creat(path_of("hanging").text, 0600));
	while (is_set(name))
		usleep(10000);
}

static void hang(const char *name, int fd)
{
	if (is_set(name) && is_in_session(fd))
		wait_while_set(name);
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

ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
	if (is_set("hang-pread") && !strcmp(path_of_fd(fd).text, path_of("slow").text))
		wait_while_set("hang-pread");
	return NEXT(pread)(fd, bytes, size, offset);
}

ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset)
{
	return pread(fd, bytes, size, offset);
}

int faccessat(int folder, const char *path, int mode, int flags)
{
	if (strstr(path, "binaries/"))
		hang("hang-faccessat", folder);
	return NEXT(faccessat)(folder, path, mode, flags);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int status = NEXT(clock_gettime)(clock, now);

	if (clock == CLOCK_REALTIME && is_set("leap"))
		now->tv_sec += LEAP_SECONDS;
	return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
