// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/perf_rings.h"

#include <limits.h>
#include <sys/sysmacros.h>

struct op_perf_stream *fake_stream(struct op_perf_merger *merger, struct op_perf_origin origin,
				   size_t size)
{
	struct op_perf_stream *stream = calloc(1, sizeof(*stream));
	struct perf_event_mmap_page *control = calloc(1, sizeof(*control));
	uint8_t *data = calloc(1, size);

	if (!stream || !control || !data || !op_vec_push(&merger->streams, stream))
		abort();
	stream->origin = origin;
	stream->ring = (struct op_perf_ring){
		.control = control, .data = data, .size = size, .reserve_size = 4 * size
	};
	return stream;
}

void fake_streams_free(struct op_perf_merger *merger)
{
	op_vec_each(stream, &merger->streams) {
		free((*stream)->ring.control);
		free((void *)(*stream)->ring.data);
		free((*stream)->ring.reserve);
		op_vec_free(&(*stream)->writers);
		free(*stream);
	}
	op_perf_merger_free(merger);
}

static void put_word(const struct op_perf_ring *ring, uint64_t position, const void *word)
{
	memcpy((uint8_t *)ring->data + (position & (ring->size - 1)), word, sizeof(uint64_t));
}

void fake_record(struct op_perf_stream *stream, uint32_t type, uint16_t misc, const uint64_t *words,
		 size_t count)
{
	const struct op_perf_ring *ring = &stream->ring;
	struct perf_event_header header = { type, misc, (count + 1) * sizeof(uint64_t) };
	const uint64_t head = ring->control->data_head;
	const uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);

	if (head + header.size - tail > ring->size)
		abort();
	put_word(ring, head, &header);
	for (size_t i = 0; i < count; i++)
		put_word(ring, head + (i + 1) * sizeof(uint64_t), &words[i]);
	__atomic_store_n(&ring->control->data_head, head + header.size, __ATOMIC_RELEASE);
}

void fake_task(struct op_perf_stream *stream, uint32_t type, uint32_t pid, uint32_t parent,
	       uint64_t time_ns)
{
	fake_record(stream, type, 0,
		    FAKE_WORDS(fake_pair(pid, parent), fake_pair(pid, parent), time_ns,
			       fake_pair(pid, pid), time_ns));
}

/* @count words, then @text with its padding, then the first word again and the time. */
static void put_with_text(struct op_perf_stream *stream, struct perf_event_header header,
			  const uint64_t *words, size_t count, const char *text, uint64_t time_ns)
{
	uint64_t body[16 + PATH_MAX / sizeof(uint64_t)] = { 0 };
	size_t length = strnlen(text, PATH_MAX);

	memcpy(body, words, count * sizeof(*words));
	memcpy(body + count, text, length);
	count += length / sizeof(uint64_t) + 1;
	body[count++] = words[0];
	body[count++] = time_ns;
	fake_record(stream, header.type, header.misc, body, count);
}

void fake_exec(struct op_perf_stream *stream, uint32_t pid, const char *comm, uint64_t time_ns)
{
	put_with_text(stream,
		      (struct perf_event_header){ PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 0 },
		      FAKE_WORDS(fake_pair(pid, pid)), comm, time_ns);
}

void fake_map(struct op_perf_stream *stream, const struct op_raw_map *map, uint16_t misc,
	      uint64_t time_ns)
{
	put_with_text(stream, (struct perf_event_header){ PERF_RECORD_MMAP2, misc, 0 },
		      FAKE_WORDS(fake_pair(map->pid, map->pid), FAKE_CODE, map->end - FAKE_CODE, 0,
				 fake_pair(major(map->device), minor(map->device)), map->inode, 0,
				 0),
		      map->path, time_ns);
}
