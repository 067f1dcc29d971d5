// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * measure FILE COMMAND... runs the command, and writes its CPU seconds and its peak resident bytes
 * to FILE. A process inherits the peak of the one that forked it, so this one has to be small.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	int status;

	if (argc < 3) {
		fputs("usage: measure FILE COMMAND...\n", stderr);
		return 1;
	}

	pid_t child = fork();

	if (!child) {
		execvp(argv[2], argv + 2);
		perror(argv[2]);
		_exit(127);
	}

	FILE *out = fopen(argv[1], "w");

	if (child < 0 || wait4(child, &status, 0, &usage) < 0 || !out) {
		perror("measure");
		return 1;
	}
	fprintf(out, "%.6f %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime),
		usage.ru_maxrss * 1024);
	return fclose(out) || status;
}
