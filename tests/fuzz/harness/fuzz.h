// SPDX-License-Identifier: GPL-3.0-or-later
/* What a fuzz target defines. Its seeds are the files in corpus/NAME. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns 0. It must free all that it allocates, and print nothing on stdout. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For what must hold for any input. */
#define FUZZ_CHECK(condition)                                                                     \
	do {                                                                                      \
		if (!(condition)) {                                                               \
			fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                  \
		}                                                                                 \
	} while (0)
