// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Raw records: all that a source may say. Records about tasks arrive in the order of their times,
 * across CPUs. Times are CLOCK_MONOTONIC. Pointers are borrowed for the call unless noted.
 */
#pragma once

#include "libop/image/kernel.h"
#include "libop/store/slice.h"

struct op_inspector;
struct op_vcpu_registers;

/* In place of a domain id: the machine or domain that the recorder runs in. */
#define OP_LOCAL_DOMAIN OP_NONE

/* Consecutive entries of a call chain that are in one mode. */
struct op_chain {
	enum op_mode mode;
	uint32_t depth;
	const uint64_t
		*addresses; /* innermost first: where it was interrupted, then return addresses */
};

/* What --unwind=dwarf unwinds. */
struct op_user_state {
	bool is_64_bit;
	uint64_t mask;	      /* perf's sample_regs_user; 0 if the task has no user state */
	const uint64_t *regs; /* one for each bit of @mask */
	const void *stack;    /* from the stack pointer up */
	size_t stack_size;
	/* More of it, from the frame pointer up, where one large frame has filled the above. */
	struct op_far_stack {
		uint64_t address;
		const void *bytes; /* may be NULL */
		size_t size;
	} far;
};

struct op_raw_label {
	const char *key, *value;
};

struct op_raw_sample {
	enum op_source_kind source;
	const struct op_event *event; /* one of the source's, so the pointer is stable */
	uint32_t domain;	      /* one that was announced, or OP_LOCAL_DOMAIN */
	uint32_t cpu;		      /* as that domain numbers them */
	/*
	 * OP_NONE in a passive domain. OP_NONE too for xenoprof's local samples, which belong to
	 * one of the tasks that ran on @cpu between @since_ns and the record's time. A traced
	 * sample has none either, and is of that time too. A thread's waits are spread over it.
	 */
	uint32_t pid, tid;
	uint64_t since_ns;
	uint64_t cgroup_id; /* 0 if unknown */
	uint32_t count;	    /* how many samples this stands for */
	uint64_t weight;    /* of all of them, in the event's unit */
	uint8_t flags;	    /* OP_SAMPLE_TRUNCATED, OP_SAMPLE_STALE, OP_SAMPLE_SHIM */
	/* Innermost first; the first is never empty, and gives the sample's mode and address. */
	struct op_chain chains[2];
	uint32_t nr_chains;
	const struct op_user_state *user_state; /* or NULL */
	/* Of a guest's vCPU that was read just now, for its inspector to tell whose it is; or NULL.
	 */
	const struct op_vcpu_registers *registers;
	uint64_t address_space; /* what stands for its process in an opaque machine; or 0 */
	/* Its thread was running a guest of KVM. Its one chain gives only the guest's mode. */
	bool in_kvm_guest;

	/* Only exits and waits have the rest. */
	const struct op_raw_label *labels;
	uint8_t nr_labels;
	bool lacks_address; /* then its one chain gives only the mode */
	uint16_t opcode;    /* the two bytes that must be at its address, low byte first; or 0 */
};

struct op_raw_map {
	uint32_t pid, tid;
	uint64_t start, end, offset;
	const char *path; /* as the kernel gives it: "//anon", "[vdso]", "/a/b (deleted)" */
	uint64_t device, inode;
};

struct op_raw_task {
	uint32_t pid, tid;
	uint32_t parent_pid, parent_tid; /* fork */
	uint32_t cpu;			 /* switch */
	const char *comm;		 /* exec, comm */
};

struct op_raw_kernel_code {
	uint64_t start, size;
	const char *name;
	bool removed;
};

struct op_raw_cgroup {
	uint64_t id;
	const char *path;
};

struct op_raw_tally {
	enum op_source_kind source;
	uint32_t domain;
	enum op_outcome outcome; /* a loss or a discard counts as taken too */
	uint64_t count;
};

struct op_raw_kernel {
	uint32_t domain; /* a passive domain */
	/* Stays valid until it is replaced, its domain is gone, or the describer closes. */
	const struct op_kernel *kernel;
	const char *why_opaque; /* cause and remedy, if there is no inspector; valid as long */
	struct op_inspector *inspector; /* handed over to the sink; may be NULL */
};

/* CPU time of what is profiled in a domain since the last such record, by its kernel's account. */
struct op_raw_account {
	uint32_t domain;
	uint64_t cpu_ns;
	uint64_t parts[OP_NR_ACCOUNT_PARTS];
};

struct op_raw_hypervisor {
	const struct op_kernel *image; /* stays valid until the describer closes */
	/* In samples of our own domain these addresses are the hypervisor's, whatever the mode. */
	uint64_t start, end;
};

enum op_record_type {
	OP_RECORD_SAMPLE,
	OP_RECORD_TALLY, /* samples that will not arrive, and incidents */
	OP_RECORD_NOTE,

	OP_RECORD_MAP,	/* executable memory */
	OP_RECORD_FORK, /* a new thread, if pid equals parent_pid */
	OP_RECORD_EXEC,
	OP_RECORD_COMM,
	OP_RECORD_EXIT,	       /* of one thread */
	OP_RECORD_SWITCH,      /* the task runs on @cpu from now on */
	OP_RECORD_RESCAN,      /* records of task.pid (OP_NONE: of any task) are missing */
	OP_RECORD_KERNEL_CODE, /* a BPF program or a trampoline */
	OP_RECORD_CGROUP,

	/* Announces a domain, our own if it is .local, or adds its cpu_ns and paused_ns to it. */
	OP_RECORD_DOMAIN,
	OP_RECORD_KERNEL_ACCOUNT,
	OP_RECORD_DOMAIN_GONE,	/* that domain will get no more records */
	OP_RECORD_GUEST_KERNEL, /* may come late, and may be replaced */
	OP_RECORD_HYPERVISOR,
};

struct op_record {
	enum op_record_type type;
	uint64_t time_ns;
	union {
		struct op_raw_sample sample;
		struct op_raw_tally tally;
		struct op_note note;
		struct op_raw_map map;
		struct op_raw_task task;
		struct op_raw_kernel_code code;
		struct op_raw_cgroup cgroup;
		const struct op_domain *domain;
		uint32_t gone_domain;
		struct op_raw_account account;
		struct op_raw_kernel kernel;
		struct op_raw_hypervisor hypervisor;
	};
};

struct op_sink {
	/* Fails only for want of memory. */
	struct op_error *(*put)(void *arg, const struct op_record *record);
	void *arg;
};

op_must_check static inline struct op_error *op_sink_put(const struct op_sink *sink,
							 const struct op_record *record)
{
	return sink->put(sink->arg, record);
}

/* Says nothing for a @count of 0. */
op_must_check static inline struct op_error *op_sink_tally(const struct op_sink *sink,
							   enum op_source_kind source,
							   uint32_t domain, enum op_outcome outcome,
							   uint64_t count)
{
	struct op_record record = { .type = OP_RECORD_TALLY,
				    .tally = { source, domain, outcome, count } };

	return count ? op_sink_put(sink, &record) : NULL;
}

op_must_check static inline struct op_error *
op_sink_note(const struct op_sink *sink, enum op_note_kind kind, const char *text, uint64_t amount)
{
	return op_sink_put(sink, &(struct op_record){ .type = OP_RECORD_NOTE,
						      .note = { kind, text, amount } });
}
