// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A VMM whose domains are what the test says, with a clock that moves only when the test moves it.
 * It takes the place of op_xen_connect(), so a test that links it needs none of Xen's libraries.
 */
#pragma once

#include "tests/unit/unit.h"

#include <pthread.h>

#include "daemon/inspect/linux_guest/guests.h"
#include "libutil/clock.h"
#include "tests/unit/fake_kernel.h"

#define MAX_DOMAINS 32
#define MAX_VCPUS 20
#define READ_NS 10000 /* how long a call to read vCPUs takes */
#define SLOW_FACTS "the scripted tool stack is slow"
/* The one page of stack. In the kernel's code, every second byte ends an indirect call. */
#define GUEST_STACK UINT64_C(0xffffc90000000000)

struct scripted_vcpu {
	struct op_vcpu_state state;
	struct op_vcpu_registers registers;
	bool unreadable;
};

struct scripted_domain {
	bool exists;
	struct op_domain_state state;
	const char *name, *start_time;
	uint32_t serves;
	struct op_guest_entry entry;
	uint64_t kernel_base; /* of the fake kernel in its memory, or 0 */
	struct op_buffer rodata;
	uint64_t stack[OP_GUEST_PAGE_SIZE / 8];
	/*
	 * If set, it takes the place of the fake kernel and the stack, and each vCPU has the CR3
	 * that the test gave it. A mapping is a copy: it shows later changes only once it is made
	 * anew.
	 */
	struct op_guest_frames memory;
	uint64_t first_frame; /* the frame that its own kernel knows as 0 */
	struct scripted_vcpu vcpus[MAX_VCPUS];
};

/* What the sink has heard of one domain. It fails the test on a record of an unknown domain. */
struct heard_domain {
	bool known;
	unsigned times_gone, nr_kernels;
	struct op_domain latest; /* with no name */
	const struct op_kernel *kernel;
	uint64_t cpu_ns, paused_ns;
	uint64_t samples, outcomes[OP_NR_OUTCOMES];
	/* Of the last sample. */
	uint64_t chain[8];
	uint32_t depth, vcpu;
	uint8_t flags;
};

struct script {
	struct scripted_domain domains[MAX_DOMAINS]; /* by id */
	bool vmm_is_down, tool_stack_is_down;
	/* While the test holds one, the tool stack or the symbol worker waits. */
	pthread_mutex_t facts_gate, worker_gate;
	_Atomic uint64_t now_ns;
	_Atomic unsigned connections, lookups;
	/* The calls to map pages, and the pages mapped now. None may be left at the end. */
	_Atomic size_t maps, mapped_pages;
	/* The calls that the test's own thread has made, and the vCPUs that they concerned. */
	unsigned lists, queries, vcpus_queried, reads, vcpus_read, holds;
	bool holds_are_prepared, refuses_holds, breaks_holds;
	const struct scripted_domain *held; /* none may be at the end */

	struct heard_domain heard[MAX_DOMAINS];
	bool heard_of_hypervisor;
	struct op_buffer notes, notices;
	struct op_sink sink;
	struct op_notifier notifier;

	struct op_settings settings;
	struct op_guest_tracker *tracker;
	struct op_linux_guests *linux_guests;
};

extern struct script script; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/* cmocka's set-up and tear-down. At first there is only the host. */
int script_begin(void **state);
int script_end(void **state);
#define scripted_test(function) cmocka_unit_test_setup_teardown(function, script_begin, script_end)

/* A new domain that has run for a millisecond, and has no kernel yet. */
struct scripted_domain *create_domain(uint32_t id, const char *name, enum op_domain_type type,
				      uint32_t vcpus);
void boot_linux(struct scripted_domain *domain, uint64_t base);
/* Gives a vCPU so much CPU time, and leaves it running at @ip. The clock stays. */
void run_vcpu(struct scripted_domain *domain, uint32_t vcpu, uint64_t ns, enum op_mode mode,
	      uint64_t ip);

void set_option(const char *name, const char *value);
/* Opens the tracker and the Linux guests for --passive-domains=@passive. */
op_must_check struct op_error *open_describers(const char *passive);
/* These treat the two as the pipeline does, and end with an update. */
void start_describers(void);
void stop_describers(void);
void update_describers(void);

/* For what another thread brings about. */
#define update_until(condition)      \
	while (!(condition)) {       \
		sched_yield();       \
		update_describers(); \
	}
