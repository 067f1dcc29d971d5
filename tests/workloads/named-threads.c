// SPDX-License-Identifier: GPL-3.0-or-later
/* Two threads that name themselves. "parser" uses three times the CPU time of "log writer". */
#include <pthread.h>

#include "tests/workloads/spend.h"

static void *parse(void *arg)
{
	pthread_setname_np(pthread_self(), "parser");
	spend(0.9);
	return arg;
}

static void *write_log(void *arg)
{
	pthread_setname_np(pthread_self(), "log writer");
	spend(0.3);
	return arg;
}

int main(void)
{
	pthread_t parser, writer;

	return pthread_create(&parser, NULL, parse, NULL) ||
	       pthread_create(&writer, NULL, write_log, NULL) || pthread_join(parser, NULL) ||
	       pthread_join(writer, NULL);
}
