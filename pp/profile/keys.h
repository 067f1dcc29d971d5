// SPDX-License-Identifier: GPL-3.0-or-later
/* The keys by which samples are grouped and selected, and what a sample says for each. */
#pragma once

#include "libop/store/slice.h"

/* Stands for the value of a key that a sample does not have. */
#define OP_UNKNOWN_VALUE "(unknown)"

enum op_by {
	OP_BY_DOMAIN,
	OP_BY_PROCESS,
	OP_BY_PID,
	OP_BY_THREAD,
	OP_BY_TID,
	OP_BY_CPU,
	OP_BY_CGROUP,
	OP_BY_MODE,
	OP_BY_IMAGE,
	OP_BY_FUNCTION,
	OP_BY_REASON,
	OP_BY_BEHIND,
	OP_BY_STATE,
	OP_BY_PCPU,
	OP_BY_ACTIVITY,
	OP_NR_KEYS
};

/* A set of keys is a uint32_t of these bits. */
#define OP_BY(name) op_key_bit(OP_BY_##name)
#define OP_BY_LABELS (OP_BY(REASON) | OP_BY(BEHIND) | OP_BY(STATE) | OP_BY(PCPU) | OP_BY(ACTIVITY))
#define OP_BY_TASK (OP_BY(PROCESS) | OP_BY(PID) | OP_BY(THREAD) | OP_BY(TID) | OP_BY(CGROUP))
#define OP_BY_NUMBERS (OP_BY(PID) | OP_BY(TID) | OP_BY(CPU))

static inline uint32_t op_key_bit(enum op_by key)
{
	return UINT32_C(1) << key;
}

/* The first key of the non-empty @set. */
static inline enum op_by op_first_key(uint32_t set)
{
	return __builtin_ctz(set);
}

/* Keys in the order of their columns. A zeroed one is empty. */
struct op_keys {
	enum op_by list[OP_NR_KEYS];
	size_t count;
	uint32_t set;
};

/* Adds the keys of the comma list @list. One that is there already is refused. */
op_must_check struct op_error *op_keys_add(struct op_keys *keys, const char *list);

const char *op_key_word(enum op_by key);

/* Those of the keys in @asked that the recording of one stored @slice kept. */
uint32_t op_keys_recorded(const struct op_slice *slice, uint32_t asked);

/* How to record @key. */
const char *op_key_remedy(enum op_by key);
/* The error for a profile in which no slice has @key. */
op_error_maker struct op_error *op_key_not_recorded(enum op_by key);

/*
 * The value of the process (with its path), thread, cgroup, mode or a label. Borrowed from @slice,
 * and NULL if it is not known.
 */
const char *op_key_text(const struct op_slice *slice, const struct op_sample_key *sample,
			enum op_by key);

/* The value of one of OP_BY_NUMBERS, or OP_NONE if it is not known. */
uint32_t op_key_number(const struct op_sample_key *sample, enum op_by key);

/* A program's base name. The slash in a kernel thread's name, as in kworker/0:1, is no path. */
const char *op_process_name(const char *process);
