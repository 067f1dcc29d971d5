// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Looks at domains from dom0. It hides Xen's control interface, which changes between releases.
 * Nothing here outlasts its call: Xen itself resumes a vCPU before it returns the registers, so no
 * death of ours can leave a guest paused. One thread for each handle.
 */
#pragma once

#include "daemon/inspect/linux_guest/kernel.h"
#include "libop/store/slice.h"

struct op_domain_state {
	uint32_t id;
	uint8_t uuid[16];
	enum op_domain_type type;
	uint32_t vcpus;
	uint64_t cpu_ns;
	bool ended; /* shut down, crashed, suspended or being destroyed */
};

typedef OP_VEC(struct op_domain_state) op_domain_states;

struct op_vcpu_state {
	uint64_t cpu_ns;
	bool running, blocked; /* neither: it waits for a physical CPU */
};

/*
 * Xen's account of CPU time can step back by milliseconds: for a running vCPU it adds the time so
 * far, and may then settle on less. Raises *@highest_ns to @cpu_ns, and returns by how much.
 */
static inline uint64_t op_cpu_time_gain(uint64_t *highest_ns, uint64_t cpu_ns)
{
	uint64_t gain_ns = cpu_ns > *highest_ns ? cpu_ns - *highest_ns : 0;

	*highest_ns += gain_ns;
	return gain_ns;
}

struct op_vcpu_registers {
	enum op_mode mode; /* Xen's stands for the PV shim */
	uint64_t ip, sp, bp;
	uint64_t cr3;
	bool five_levels;
	bool yielded; /* a PV kernel, in the hypercall with which it goes idle */
};

/* What must be known of a domain to read it. */
struct op_guest_ref {
	struct op_hypervisor *hypervisor;
	uint32_t id;
	enum op_domain_type type;
	bool is_32_bit_pv;
};

op_must_check struct op_error *op_hypervisor_open(struct op_hypervisor **ret);
void op_hypervisor_close(struct op_hypervisor *hypervisor);
OP_DEFINE_CLEANUP(struct op_hypervisor, op_hypervisor_close)

/* Replaces the contents of @states with all domains, by id. */
op_must_check struct op_error *op_hypervisor_domains(struct op_hypervisor *hypervisor,
						     op_domain_states *states);
/* NULL if @id is not among them. */
const struct op_domain_state *op_domain_states_find(const op_domain_states *states, uint32_t id);

struct op_guest_ref op_hypervisor_guest(struct op_hypervisor *hypervisor,
					const struct op_domain_state *state);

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

/* Each answers all @count in few hypercalls. Reading pauses one vCPU at a time. */
void op_vcpus_query(struct op_hypervisor *hypervisor, struct op_vcpu_query *queries, size_t count);
void op_vcpus_read(const struct op_guest_ref *guest, struct op_vcpu_reading *readings,
		   size_t count);

/* Its address is 0 until a 64-bit kernel has set it. */
struct op_guest_entry op_guest_entry(const struct op_guest_ref *guest);

/* The memory that a vCPU with @registers sees. Borrows @guest. */
struct op_guest_space op_guest_space(const struct op_guest_ref *guest,
				     const struct op_vcpu_registers *registers);
