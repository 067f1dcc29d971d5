// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/backlog.h"

#define MAX_BACKLOG_SIZE (2 << 20)

bool op_backlog_add(struct op_backlog *backlog, const struct op_raw_sample *sample,
		    uint64_t time_ns)
{
	struct op_raw_sample copy = *sample;

	if (backlog->size > MAX_BACKLOG_SIZE)
		return false;
	copy.user_state = NULL;
	copy.registers = NULL;
	for (uint32_t i = 0; i < copy.nr_chains; i++) {
		size_t size = copy.chains[i].depth * sizeof(uint64_t);
		void *addresses = op_arena_alloc(&backlog->addresses, size);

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
	op_arena_free(&backlog->addresses);
	*backlog = (struct op_backlog){ 0 };
}
