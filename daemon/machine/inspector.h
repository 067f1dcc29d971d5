// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * An inspector tells the facts of one machine that records leave out, and keeps what would be gone
 * at report time. All reading of a machine, be it by files or by memory, is behind this table.
 *
 * It sees the present, while records lag behind it, so @time_ns is the time of the record that
 * asks. What cannot be read stays unknown, and is no failure: false and NULL mean "out of memory".
 */
#pragma once

#include "daemon/machine/cgroups.h"
#include "daemon/machine/kernel_code.h"
#include "daemon/machine/modules.h"
#include "daemon/machine/switches.h"
#include "daemon/x86/calls.h"

struct op_cfi;
struct op_inspector;
struct op_late_names;

/* Where and when a sample met anonymous code. */
struct op_code_site {
	const struct op_tasks *tasks;
	struct op_process *process;
	const struct op_region *region;
	uint64_t time_ns;
};

/* An ELF file within an archive. */
struct op_member_place {
	struct op_binary *binary; /* for the caller to release; NULL if none was found */
	uint64_t start;		  /* in the archive */
	bool was_put_off;	  /* it was not looked for, and may be asked for again */
};

/* Is the code at @address a copy of what a file would have there? */
struct op_text_question {
	uint64_t address;
	uint64_t start, end;	    /* the answer stays within these */
	struct op_region *cover;    /* what the process has mapped there */
	struct op_region *original; /* any mapping of the file, with its binary */
	bool was_same;		    /* at an earlier asking, so this one is less urgent */
};

enum op_text_verdict {
	OP_TEXT_SAME,
	OP_TEXT_OTHER,
	OP_TEXT_UNREADABLE,
	OP_TEXT_PUT_OFF,
};

struct op_text_match {
	enum op_text_verdict verdict;
	/* The rest is for OP_TEXT_SAME. */
	uint64_t start, end; /* the pages around the address that are the same too */
	uint64_t offset;     /* of @start, in the file */
	uint64_t read_ns;    /* they were read no earlier than this */
	bool may_change;     /* the process can write to them */
};

/* An inspector has one of the first two groups of operations, and all of the third. */
struct op_inspector_ops {
	/* For a machine that sends no records, so that each sample must be asked about. */

	/* Adds to @ret whose @sample is, if its registers tell. The process is up to date. */
	bool (*find_runner)(struct op_inspector *inspector, struct op_tasks *tasks,
			    const struct op_raw_sample *sample, op_runners *ret);
	/* The same for a traced sample, which has only an address. Several may come. */
	bool (*find_suspects)(struct op_inspector *inspector, struct op_tasks *tasks,
			      const struct op_raw_sample *sample, uint64_t time_ns,
			      op_runners *ret);
	/* What @process has at @address, with its binary; or NULL. Valid until the next call. */
	bool (*read_mapping)(struct op_inspector *inspector, struct op_process *process,
			     uint64_t address, uint64_t time_ns, const struct op_mapping **ret);
	/* False once the samples in hand have taken too long. Their stacks then end early. */
	bool (*has_time)(struct op_inspector *inspector);

	/* For a machine whose tasks and mappings are told by records. */

	/* The process @pid, brought up to date. One that is gone is known as ended. */
	struct op_process *(*read_process)(struct op_inspector *inspector, struct op_tasks *tasks,
					   uint32_t pid, uint64_t time_ns);
	/* Brings every process up to date, or marks it as stale, to be read when it is needed. */
	bool (*read_processes)(struct op_inspector *inspector, struct op_tasks *tasks,
			       uint64_t time_ns);
	/* Replaces a @name that read_process() has marked as stale, unless the thread is gone. */
	void (*read_thread_name)(struct op_inspector *inspector, uint32_t pid, uint32_t tid,
				 struct op_task_name *name);
	bool (*read_kernel_code)(struct op_inspector *inspector, struct op_kernel_code *code);
	bool (*read_cgroups)(struct op_inspector *inspector, struct op_cgroups *cgroups);
	/* The path of the cgroup of @process, or "" if it is unknown. To be freed. */
	char *(*read_cgroup_of)(struct op_inspector *inspector, const struct op_process *process);
	/* The share of the user of @process. A guest has no such operation: it has a quota. */
	struct op_share *(*find_share)(struct op_inspector *inspector, const struct op_tasks *tasks,
				       struct op_process *process);
	/* Which guest @process is a device model or a back end of. */
	struct op_service (*read_service)(struct op_inspector *inspector,
					  const struct op_process *process, uint64_t time_ns);

	/* The file or vDSO behind a @region of @process, for the caller to release. */
	struct op_binary *(*find_binary)(struct op_inspector *inspector,
					 const struct op_tasks *tasks,
					 const struct op_process *process,
					 const struct op_region *region);
	/* The ELF file that has code at @offset of @archive. */
	struct op_member_place (*find_member)(struct op_inspector *inspector,
					      struct op_binary *archive, uint64_t offset);
	struct op_text_match (*compare_text)(struct op_inspector *inspector,
					     const struct op_process *process,
					     const struct op_text_question *question);
	/* Takes in the anonymous code that @process has moved over a file's, and sets @looked_ns.
	 */
	bool (*read_moves)(struct op_inspector *inspector, struct op_process *process);
	/* Sets the symbol of @frame, which is anonymous code in @slice. settle() may change it. */
	bool (*name_code)(struct op_inspector *inspector, const struct op_code_site *site,
			  struct op_slice *slice, struct op_frame *frame);
	/* Adds to @out what it has learned of such code in the slices before this one. */
	bool (*revise_names)(struct op_inspector *inspector, struct op_late_names *out);
	/* Those slices are no longer the current profile's, so they cannot be revised. */
	void (*forget_slices)(struct op_inspector *inspector);
	/* The bytes at @offset in @binary. Here false means that they cannot be read. */
	bool (*read_code)(struct op_binary *binary, uint64_t offset,
			  uint8_t ret[OP_X86_LONGEST_CALL]);
	/* Whether a binary is being copied into the profile. */
	bool (*is_copying)(struct op_inspector *inspector);

	/* For any machine. */

	/* Brings @modules up to date, at least for @address. */
	bool (*read_modules)(struct op_inspector *inspector, uint64_t address,
			     struct op_modules *modules);
	/* Borrowed for the sample in hand. Here NULL means that it has none. */
	struct op_cfi *(*find_unwind_tables)(struct op_inspector *inspector,
					     struct op_binary *binary);
	/*
	 * Makes @slice stand alone: it names code, and starts to copy binaries. @domain is the
	 * machine's position in it, or OP_NONE.
	 */
	struct op_error *(*settle)(struct op_inspector *inspector, struct op_slice *slice,
				   uint32_t domain);
	/* Between slices: lets go of the processes and binaries that no one else holds. */
	void (*sweep)(struct op_inspector *inspector);
	void (*close)(struct op_inspector *inspector);
};

/* The first member of each inspector's own state. */
struct op_inspector {
	const struct op_inspector_ops *ops;
};
