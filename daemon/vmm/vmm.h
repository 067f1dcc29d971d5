// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What the daemon asks of a virtual machine monitor (VMM), such as Xen, from its host. Only two
 * things last beyond a call: a mapping, which goes with our process, and a hold, which a watchdog
 * ends if we die or stall. A connection serves one thread.
 */
#pragma once

#include "daemon/x86/paging.h"
#include "daemon/x86/registers.h"
#include "libop/store/slice.h"
#include "libutil/clock.h"

/* The id under which a VMM lists the domain that we run in. */
#define OP_HOST_DOMAIN 0

/* A hold that lasts this long is broken, and its guest runs again. */
#define OP_MAX_HOLD_NS (100 * OP_NS_PER_MS)

struct op_domain_state {
	uint32_t id;
	uint8_t uuid[16];
	enum op_domain_type type;
	uint32_t vcpus;
	uint64_t cpu_ns;
	bool ended;	/* shut down, crashed, suspended or being destroyed */
	uint64_t pages; /* of memory that it owns now */
};

typedef OP_VEC(struct op_domain_state) op_domain_states;

/* What the tool stack, which creates and names domains, knows of one. */
struct op_domain_facts {
	/* Asked. */
	uint32_t id;
	uint64_t serial; /* for the asker */

	/* Answered. */
	char *name;	  /* NULL if there was no connection, or no memory */
	char *start_time; /* NULL if the tool stack keeps none */
	uint32_t serves;  /* for a domain that runs a guest's device model, that guest; else 0 */
	char *served_name;
};

typedef OP_VEC(struct op_domain_facts) op_facts_list;

/* What must be known of a domain to read it, through any connection. */
struct op_guest_ref {
	struct op_vmm *vmm;
	uint32_t id;
	enum op_domain_type type;
	bool is_32_bit_only;
};

struct op_vcpu_state {
	uint64_t cpu_ns;
	bool running, blocked; /* neither: it waits for a physical CPU */
};

/* A shim is a part of the VMM that runs inside a domain, beneath the guest's kernel. */
struct op_vcpu_registers {
	enum op_mode mode; /* user or kernel */
	uint64_t ip, sp, bp;
	/* As DWARF numbers them for x86-64, whatever code runs; the three above too. */
	uint64_t general[OP_X86_NR_REGISTERS];
	uint64_t fs_base; /* which tells the threads of a program apart */
	bool is_64_bit;	  /* the code at @ip is */
	struct op_page_root page_root;
	bool yielded;	      /* it stands in the call to the VMM with which it goes idle */
	bool at_shim_address; /* @ip is the shim's code, if the domain has a shim */
};

/* In these, @found is false if the domain or vCPU is gone, or was never started. */
struct op_vcpu_query {
	uint32_t domain, vcpu;
	bool found;
	struct op_vcpu_state state;
};

struct op_vcpu_reading {
	uint32_t vcpu;
	bool found;
	struct op_vcpu_registers registers;
};

/* Where a guest's 64-bit system calls arrive. */
struct op_guest_entry {
	uint64_t address; /* 0 until a 64-bit kernel has set it */
	/* If Linux has a special entry for this kind of domain: its possible names, then NULL. */
	const char *const *names;
	/* If the entry is a shim's, which hides the kernel: what to tell the user. Else NULL. */
	const char *shim_advice;
};

struct op_vmm_ops {
	/* Makes another connection, for another thread. */
	struct op_error *(*connect)(struct op_vmm **ret);
	void (*close)(struct op_vmm *vmm);

	/* Replaces the contents of @states with all domains, by id. */
	struct op_error *(*list_domains)(struct op_vmm *vmm, op_domain_states *states);
	/* Whether the domain was made so that it can never run 64-bit code. */
	bool (*is_32_bit_only)(struct op_vmm *vmm, const struct op_domain_state *state);

	/* Each answers all @count in few calls to the VMM. Reading pauses one vCPU at a time. */
	void (*query_vcpus)(struct op_vmm *vmm, struct op_vcpu_query *queries, size_t count);
	void (*read_vcpus)(const struct op_guest_ref *guest, struct op_vcpu_reading *readings,
			   size_t count);
	struct op_guest_entry (*read_entry)(const struct op_guest_ref *guest);
	/* As the read() of struct op_guest_frames. */
	size_t (*read_pages)(const struct op_guest_ref *guest, const uint64_t *frames, size_t count,
			     void *pages);
	/*
	 * Maps @count frames side by side, to be read, or gives NULL. Only those for which it sets
	 * @ret_readable may be touched. A mapping keeps the page from being freed, and its domain
	 * from vanishing, so do not keep one for long.
	 */
	const void *(*map_pages)(const struct op_guest_ref *guest, const uint64_t *frames,
				 size_t count, bool *ret_readable);
	void (*unmap_pages)(const struct op_guest_ref *guest, const void *pages, size_t count);
	/* The number by which the guest's own kernel knows a @frame of its page tables. */
	bool (*physical_frame)(const struct op_guest_ref *guest, uint64_t frame, uint64_t *ret);

	/* Lets this connection hold guests, and starts the watchdog, a child process. */
	struct op_error *(*prepare_holds)(struct op_vmm *vmm);
	/*
	 * As read_vcpus(), but the whole guest stays paused until release(). Hold one guest at a
	 * time. False, with nothing read and nothing to release, if it cannot or the watchdog is
	 * gone.
	 */
	bool (*hold)(const struct op_guest_ref *guest, struct op_vcpu_reading *readings,
		     size_t count);
	/* False if the hold was broken, so that what was read meanwhile may not fit the registers.
	 */
	bool (*release)(const struct op_guest_ref *guest);

	/*
	 * Answers each of @list; a domain without a name gets one from its id. It waits for the
	 * tool stack, which may never answer, so it uses no connection and suits any thread.
	 */
	struct op_error *(*read_facts)(op_facts_list *list);
	/* The warning for a read_facts() that takes too long, with the remedy. */
	const char *slow_facts_warning;
};

/* A connection: the first member of each VMM's own state. */
struct op_vmm {
	const struct op_vmm_ops *ops;
};

static inline void op_vmm_close(struct op_vmm *vmm)
{
	if (vmm)
		vmm->ops->close(vmm);
}
OP_DEFINE_CLEANUP(struct op_vmm, op_vmm_close)

/* NULL if @id is not among them. */
const struct op_domain_state *op_domain_states_find(const op_domain_states *states, uint32_t id);

/* Leaves @list empty. */
void op_facts_list_free(op_facts_list *list);

struct op_guest_ref op_guest_ref_of(struct op_vmm *vmm, const struct op_domain_state *state);

/* The memory that a vCPU with @registers sees. Borrows @guest. */
struct op_guest_space op_guest_space(const struct op_guest_ref *guest,
				     const struct op_vcpu_registers *registers);

/*
 * A VMM's account of CPU time can step back by milliseconds: for a running vCPU Xen adds the time
 * so far, and may then settle on less. Raises *@highest_ns to @cpu_ns, and returns by how much.
 */
static inline uint64_t op_cpu_time_gain(uint64_t *highest_ns, uint64_t cpu_ns)
{
	uint64_t gain_ns = cpu_ns > *highest_ns ? cpu_ns - *highest_ns : 0;

	*highest_ns += gain_ns;
	return gain_ns;
}

/* "PV", "PVH", "HVM". */
const char *op_domain_type_name(enum op_domain_type type);
