// SPDX-License-Identifier: GPL-3.0-or-later
/* Writes sample files as OProfile did, for tests. It needs nothing but libc. */
#pragma once

#include <byteswap.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define OLD_MAX_ENTRIES 127

struct old_file {
	uint32_t version;     /* 0 for 0x13 */
	uint32_t header_size; /* 0 for what x86-64 had in that version */
	uint32_t cpu_type;
	bool is_kernel, callee_is_kernel;
	bool big_endian; /* only as far as the version shows it */
	uint64_t mtime;
	struct {
		uint64_t key;
		uint32_t count;
	} entries[OLD_MAX_ENTRIES]; /* up to the first count of 0 */
};

/* Creates the folders above @path, and then the file. */
static inline FILE *old_create(const char *path)
{
	char folder[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		mkdir(folder, 0755);
	}
	return fopen(path, "we");
}

static inline bool old_write(const char *path, const struct old_file *file)
{
	uint32_t version = file->version ?: 0x13;
	struct {
		char magic[4];
		uint32_t version, cpu_type, event, mask, count, is_kernel, padding;
		double mhz;
		uint64_t mtime;
		uint32_t callee_is_kernel, rest[11];
	} header = {
		.magic = { 'D', 'A', 'E', '\n' },
		.version = file->big_endian ? bswap_32(version) : version,
		.cpu_type = file->cpu_type,
		.event = 0x3c,
		.is_kernel = file->is_kernel,
		.mhz = 2400.5,
		.mtime = file->mtime,
		.callee_is_kernel = file->callee_is_kernel,
	};
	struct {
		uint32_t capacity, used, padding[6];
		struct {
			uint64_t key;
			uint32_t count, next;
		} nodes[OLD_MAX_ENTRIES + 1];
		uint32_t buckets[OLD_MAX_ENTRIES + 1];
	} table = { .capacity = OLD_MAX_ENTRIES + 1, .used = 1 };

	for (unsigned i = 0; i < OLD_MAX_ENTRIES && file->entries[i].count; i++) {
		uint32_t folded = file->entries[i].key ^ file->entries[i].key >> 32;
		uint32_t *bucket = &table.buckets[(folded ^ folded >> 8) % table.capacity];

		table.nodes[table.used].key = file->entries[i].key;
		table.nodes[table.used].count = file->entries[i].count;
		table.nodes[table.used].next = *bucket;
		*bucket = table.used++;
	}

	size_t header_size = file->header_size ?: version == 0x13 ? 72 : 88;
	FILE *out = header_size <= sizeof(header) ? old_create(path) : NULL;
	bool written = out && fwrite(&header, header_size, 1, out) &&
		       fwrite(&table, sizeof(table), 1, out);

	return out && !fclose(out) && written;
}
