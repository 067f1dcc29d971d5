// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * stand-in UID FILE [WORD...]: under another name, looks like a tool stack's helper. It maps the
 * file, becomes that user, and spins.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = argc > 2 ? open(argv[2], O_RDONLY) : -1;

	if (fd < 0 || mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED ||
	    setuid(strtoul(argv[1], NULL, 10)))
		return 1;
	for (volatile unsigned turns = 0;; turns++)
		continue;
}
