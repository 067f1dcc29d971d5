// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the valid word that a mistyped one was most likely meant to be. */
#pragma once

/* Set @typed and zero the rest, offer every valid word, then read @best. */
struct op_suggestion {
	const char *typed;
	const char *best; /* borrowed from the offer; NULL if nothing came close */
	unsigned distance;
};

void op_suggestion_offer(struct op_suggestion *suggestion, const char *valid);
