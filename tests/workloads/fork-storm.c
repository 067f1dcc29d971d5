// SPDX-License-Identifier: GPL-3.0-or-later
/* fork-storm PROGRAM...: runs builds of one-of-six.c in turn, for ever, and each only briefly. */
#include <err.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: fork-storm PROGRAM...");

	for (int next = 1;; next = next % (argc - 1) + 1) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			execl(argv[next], argv[next], "3", NULL);
			err(1, "%s", argv[next]);
		}
		if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
			errx(1, "%s did not run to its end", argv[next]);
	}
}
