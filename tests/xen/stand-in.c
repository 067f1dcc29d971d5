// SPDX-License-Identifier: GPL-3.0-or-later
/* stand-in FILE [WORD...]: renamed, it looks like a tool stack's helper. It maps the file and
 * spins. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
	int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;

	if (fd < 0 || mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		return 1;
	for (volatile unsigned turns = 0;; turns++)
		continue;
}
