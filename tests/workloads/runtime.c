// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * runtime STEP...: a JIT compiler with one function, that takes these steps and ignores any other.
 *
 *   run=SECONDS   runs the function
 *   map=NAME      adds a line for it to the JIT map, and the map's path to the file "maps"
 *   dump=NAME     adds a record for it to a jitdump in the working folder
 *   user=ID       becomes that user
 *   stop          stops until it gets SIGCONT
 *   fork          leaves the steps up to "exit" to a child, whose pid goes to the file "child"
 */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "tests/workloads/generate.h"
#include "tests/workloads/spend.h"

struct runtime {
	void *code;
	int map, dump; /* 0 until they are made */
};

static int open_log(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW, 0644);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void put(int fd, const void *bytes, size_t size)
{
	if (write(fd, bytes, size) != (ssize_t)size)
		err(1, "cannot write");
}

static void add_line(struct runtime *runtime, const char *name)
{
	char path[32];

	if (!runtime->map) {
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
		unlink(path);
		runtime->map = open_log(path);
		dprintf(open_log("maps"), "%s\n", path);
	}
	dprintf(runtime->map, "%p %zx %s\n", runtime->code, sizeof(loop), name);
}

static int begin_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	int fd = open_log(path);

	put(fd, header, sizeof(header));
	if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		err(1, "cannot map %s", path);
	return fd;
}

static void add_record(struct runtime *runtime, const char *name)
{
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address, start, length, index;
		char name[64];
	} load = { .size = sizeof(load),
		   .pid = getpid(),
		   .start = (uintptr_t)runtime->code,
		   .length = sizeof(loop) };
	struct timespec now;

	if (!runtime->dump)
		runtime->dump = begin_dump();
	clock_gettime(CLOCK_MONOTONIC, &now);
	load.time = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
	snprintf(load.name, sizeof(load.name), "%s", name);
	put(runtime->dump, &load, sizeof(load));
}

/* Returns the step that counts as taken. */
static char **fork_child(struct runtime *runtime, char **step)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "cannot fork");
	if (!child) {
		runtime->map = runtime->dump = 0;
		dprintf(open_log("child"), "%d\n", getpid());
		return step;
	}
	waitpid(child, NULL, 0);
	while (step[1] && strcmp(*step, "exit") != 0)
		step++;
	return step;
}

static const char *value_of(const char *step, const char *prefix)
{
	return strncmp(step, prefix, strlen(prefix)) != 0 ? NULL : step + strlen(prefix);
}

int main(int argc, char **argv)
{
	struct runtime runtime = { .code = generate(-1) };
	void (*function)(long) = runtime.code;
	const char *value;

	(void)argc;
	for (char **step = argv + 1; *step && strcmp(*step, "exit") != 0; step++) {
		if ((value = value_of(*step, "run=")))
			repeat_for(strtod(value, NULL), 1) function(3000000);
		else if ((value = value_of(*step, "map=")))
			add_line(&runtime, value);
		else if ((value = value_of(*step, "dump=")))
			add_record(&runtime, value);
		else if ((value = value_of(*step, "user=")) && setuid(strtoul(value, NULL, 10)))
			err(1, "cannot become user %s", value);
		else if (!strcmp(*step, "stop"))
			raise(SIGSTOP);
		else if (!strcmp(*step, "fork"))
			step = fork_child(&runtime, step);
	}
	return 0;
}
