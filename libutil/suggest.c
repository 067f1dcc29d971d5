// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "libutil/cleanup.h"

#define LONGEST_WORD 96

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours, ignoring case. */
static unsigned edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = { { 0 } };

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}

			int best = OP_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = OP_MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = OP_MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_size][b_size];
}

void op_suggestion_offer(struct op_suggestion *suggestion, const char *valid)
{
	size_t typed_size = strlen(suggestion->typed), valid_size = strlen(valid);

	if (typed_size > LONGEST_WORD || valid_size > LONGEST_WORD)
		return;

	unsigned distance = edit_distance(suggestion->typed, typed_size, valid, valid_size);
	bool abbreviates = typed_size >= 3 && !strncasecmp(suggestion->typed, valid, typed_size);
	bool close = distance <= (typed_size + 1) / 3 || abbreviates;

	if (close && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = valid;
		suggestion->distance = distance;
	}
}
