// SPDX-License-Identifier: GPL-3.0-or-later
/* A process that runs generated code: when its files are read, and what they say between them. */
#pragma once

#include "daemon/inspect/jit/files.h"
#include "daemon/machine/shares.h"
#include "daemon/machine/tasks.h"

/*
 * Samples pile up while files are read and searched, and the kernel's buffers hold half a second of
 * them. So that work is done in stints, each of which is a pool for the users to share. One
 * begins every second, and another for each pass over all runtimes.
 */
#define OP_JIT_STINT_NS (120 * OP_NS_PER_MS)

/* What all runtimes share. But for @shares, it starts zeroed. */
struct op_jit_commons {
	struct op_shares *shares;
	uint32_t round;	   /* each is read thoroughly once in a round */
	uint64_t stint_ns; /* the size of the current one */
};

/* With @is_pass, it is longer unless sampling is on. */
void op_jit_commons_begin_stint(struct op_jit_commons *commons, bool is_pass);

struct op_jit_runtime {
	struct op_process *process;
	struct op_jit_runtime *forker; /* whose code it got by a fork, or NULL. Borrowed */
	struct op_jit_commons *commons;
	struct op_share *share; /* of its user */
	struct op_jit_files *files;
	uint64_t start_ticks; /* tells it from a later process with its pid; 0 if unknown */
	uint64_t looked_ns;   /* when its files were last found as they are now known */
	uint64_t changed_ns;  /* when they last had news */
	uint64_t rested_ns;   /* they are not read before then, unless thoroughly */
	size_t size;
	uint32_t round;
	uint32_t nr_file_maps; /* of its process, when that was searched for a marker */
	bool is_jvm;	       /* so its map lists the code of one moment, and does not follow it */
	bool is_holder;
	bool has_news;	 /* its files may have changed since they were read */
	bool is_gone;	 /* by /proc, which may know before the records tell */
	bool is_ousted;	 /* its files are read no more: another may have its pid */
	bool is_cut_off; /* the last reading was given up, or not tried */
	bool is_put_off; /* its user had no time left to read all that there is */

	/* Why samples have gone without a name. */
	bool has_doubt, has_unknown, has_too_many_unknown;
	uint32_t exceeded; /* a bit for each resource of which its user's share was used up */
};

/*
 * @process has its share. @relative is a live process that is likely to have the same user, or 0.
 * False when out of memory.
 */
op_must_check bool op_jit_runtime_init(struct op_jit_runtime *runtime,
				       struct op_jit_commons *commons, struct op_process *process,
				       uint32_t relative);
void op_jit_runtime_deinit(struct op_jit_runtime *runtime);

/* Holds no handles from now on, so that its files must be found anew for each reading. */
void op_jit_runtime_let_go(struct op_jit_runtime *runtime);

static inline bool op_jit_runtime_has_ended(const struct op_jit_runtime *runtime)
{
	return runtime->is_gone || runtime->is_ousted || runtime->process->ended_ns;
}

/* Says that it has lost names for want of @resource. */
static inline void op_jit_runtime_exceed(struct op_jit_runtime *runtime, enum op_resource resource)
{
	runtime->exceeded |= 1U << resource;
	op_share_exceed(runtime->share, resource);
}

/* Takes @process for its own, if that is the same one, met again after a pause in the sampling. */
bool op_jit_runtime_resume(struct op_jit_runtime *runtime, struct op_process *process);

/* Reads what its files and its forkers' said up to @time_ns, unless that has cost much of late. */
op_must_check bool op_jit_runtime_catch_up(struct op_jit_runtime *runtime, uint64_t time_ns);
/* Reads all that they say now, as far as the stint allows. Both give false when out of memory. */
op_must_check bool op_jit_runtime_read(struct op_jit_runtime *runtime);

/* Whether it, or a forker, has named any code. */
bool op_jit_runtime_has_names(const struct op_jit_runtime *runtime);

/* Samples at one address. */
struct op_jit_question {
	uint64_t address;
	struct op_jit_when during;
	bool is_inherited; /* the memory there came with the fork */
};

struct op_jit_answer {
	const struct op_code_name *name; /* or NULL. Valid until the next reading */
	bool is_doubt;			 /* it has none because it may have had several */
	bool is_hindsight;		 /* it was written well after the samples */
	bool is_stale;	 /* it is from a JVM's map that was last written well before them */
	bool is_final;	 /* nothing that is written later will change it */
	bool is_put_off; /* its user had no time left to search for one */
};

struct op_jit_answer op_jit_runtime_ask(const struct op_jit_runtime *runtime,
					const struct op_jit_question *question);
