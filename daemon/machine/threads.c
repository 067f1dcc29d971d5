// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/threads.h"

#include <string.h>

struct op_task_name op_task_name_of(const char *text)
{
	struct op_task_name name = { 0 };

	if (text)
		memcpy(name.text, text, strnlen(text, sizeof(name.text) - 1));
	return name;
}

/* The position of the first thread whose id is @tid or higher. */
static size_t search(const op_threads *threads, uint32_t tid)
{
	size_t low = 0;

	for (size_t high = threads->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (threads->items[middle].tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct op_thread *op_threads_find(const op_threads *threads, uint32_t tid)
{
	size_t at = search(threads, tid);

	return at < threads->count && threads->items[at].tid == tid ? &threads->items[at] : NULL;
}

struct op_thread *op_threads_add(op_threads *threads, uint32_t tid)
{
	size_t at = search(threads, tid);

	if (at < threads->count && threads->items[at].tid == tid)
		return &threads->items[at];
	if (!op_vec_reserve(threads, threads->count + 1) || !threads->items)
		return NULL;

	struct op_thread *thread = &threads->items[at];

	memmove(thread + 1, thread, (threads->count++ - at) * sizeof(*thread));
	*thread = (struct op_thread){ .tid = tid };
	return thread;
}

void op_threads_remove(op_threads *threads, struct op_thread *thread)
{
	size_t at = thread - threads->items;

	memmove(thread, thread + 1, (--threads->count - at) * sizeof(*thread));
}
