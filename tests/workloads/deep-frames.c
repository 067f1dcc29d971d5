// SPDX-License-Identifier: GPL-3.0-or-later
/* deep-frames BYTES: spends its time below a frame of that size. */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>

#include "tests/workloads/apart.h"
#include "tests/workloads/spend.h"

KEPT_APART int work(const char *bytes)
{
	spend(0.3);
	return *bytes;
}

KEPT_APART int below(size_t size)
{
	return work(memset(alloca(size), 0, size)) != 0;
}

int main(int argc, char **argv)
{
	return argc == 2 && !below(strtoul(argv[1], NULL, 10)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
