// SPDX-License-Identifier: GPL-3.0-or-later
/* Plays the kernel's part: perf rings in plain memory, and the records that go into them. */
#pragma once

#include "daemon/source/perf/merge.h"

/* Where every map that fake_map() writes begins. */
#define FAKE_CODE UINT64_C(0x400000)

/* Adds a ring of @size bytes to @merger, with a reserve of four times that. Aborts on failure. */
struct op_perf_stream *fake_stream(struct op_perf_merger *merger, struct op_perf_origin origin,
				   size_t size);
void fake_streams_free(struct op_perf_merger *merger);

/* Appends a record whose body is @count words. It must fit. */
void fake_record(struct op_perf_stream *stream, uint32_t type, uint16_t misc, const uint64_t *words,
		 size_t count);

#define FAKE_WORDS(...) \
	(const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t)

/* Two 32-bit fields as one word. */
static inline uint64_t fake_pair(uint32_t first, uint32_t second)
{
	return first | (uint64_t)second << 32;
}

/* PERF_RECORD_FORK or PERF_RECORD_EXIT. */
void fake_task(struct op_perf_stream *stream, uint32_t type, uint32_t pid, uint32_t parent,
	       uint64_t time_ns);
void fake_exec(struct op_perf_stream *stream, uint32_t pid, const char *comm, uint64_t time_ns);
/* Takes the pid, end, path, device and inode from @map. */
void fake_map(struct op_perf_stream *stream, const struct op_raw_map *map, uint16_t misc,
	      uint64_t time_ns);
