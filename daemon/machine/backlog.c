// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/backlog.h"

#define MAX_BACKLOG_SIZE (2 << 20)

static bool copy_labels(struct op_backlog *backlog, struct op_raw_sample *sample)
{
	size_t size = sample->nr_labels * sizeof(*sample->labels);
	struct op_raw_label *labels = op_arena_alloc(&backlog->borrowed, size);

	for (size_t i = 0; labels && i < sample->nr_labels; i++) {
		labels[i].key = op_arena_strdup(&backlog->borrowed, sample->labels[i].key);
		labels[i].value = op_arena_strdup(&backlog->borrowed, sample->labels[i].value);
		if (!labels[i].key || !labels[i].value)
			return false;
		size += strlen(labels[i].key) + strlen(labels[i].value);
	}
	sample->labels = labels;
	backlog->size += size;
	return labels;
}

bool op_backlog_add(struct op_backlog *backlog, const struct op_raw_sample *sample,
		    uint64_t time_ns)
{
	struct op_raw_sample copy = *sample;

	if (backlog->size > MAX_BACKLOG_SIZE || (copy.nr_labels && !copy_labels(backlog, &copy)))
		return false;
	copy.user_state = NULL;
	copy.registers = NULL;
	for (uint32_t i = 0; i < copy.nr_chains; i++) {
		size_t size = copy.chains[i].depth * sizeof(uint64_t);
		void *addresses = op_arena_alloc(&backlog->borrowed, size);

		if (!addresses)
			return false;
		if (size && copy.chains[i].addresses)
			copy.chains[i].addresses =
				memcpy(addresses, copy.chains[i].addresses, size);
		backlog->size += size;
	}
	backlog->size += sizeof(struct op_waiting_sample);
	return op_vec_push(&backlog->samples, (struct op_waiting_sample){ copy, time_ns });
}

void op_backlog_free(struct op_backlog *backlog)
{
	op_vec_free(&backlog->samples);
	op_arena_free(&backlog->borrowed);
	*backlog = (struct op_backlog){ 0 };
}
