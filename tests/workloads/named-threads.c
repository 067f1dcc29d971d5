// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * named-threads [SECONDS]: two threads that name themselves, and share that much CPU time (1.2).
 * "parser" uses three times as much as "log writer".
 */
#include <pthread.h>
#include <stdlib.h>

#include "tests/workloads/spend.h"

static void *parse(void *seconds)
{
	pthread_setname_np(pthread_self(), "parser");
	spend(0.75 * *(double *)seconds);
	return NULL;
}

static void *write_log(void *seconds)
{
	pthread_setname_np(pthread_self(), "log writer");
	spend(0.25 * *(double *)seconds);
	return NULL;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1.2;
	pthread_t parser, writer;

	return pthread_create(&parser, NULL, parse, &seconds) ||
	       pthread_create(&writer, NULL, write_log, &seconds) || pthread_join(parser, NULL) ||
	       pthread_join(writer, NULL);
}
