// SPDX-License-Identifier: GPL-3.0-or-later
/* Hashes for in-memory tables. They are never stored. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Folds @value into the hash @seed. */
static inline uint64_t op_hash(uint64_t seed, uint64_t value)
{
	uint64_t mixed =
		(seed * UINT64_C(0xd6e8feb86659fd93) + value) * UINT64_C(0x9e3779b97f4a7c15);

	return mixed ^ (mixed >> 32);
}

static inline uint64_t op_hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
	const unsigned char *at = bytes;
	uint64_t word;

	for (; size >= sizeof(word); at += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		seed = op_hash(seed, word);
	}
	for (word = size; size; size--)
		word = word << 8 | *at++;
	return op_hash(seed, word);
}

static inline uint64_t op_hash_string(uint64_t seed, const char *string)
{
	return op_hash_bytes(seed, string, strlen(string));
}
