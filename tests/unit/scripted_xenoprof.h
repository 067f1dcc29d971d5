// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Takes the place of the xenoprof hypercall, of the lock and marks in /run, and of xenstore. It
 * refuses what Xen refuses, and fails the test on a call that could harm a real host.
 */
#pragma once

#include "tests/unit/scripted_vmm.h"

enum counters_state {
	COUNTERS_FREE,
	COUNTERS_OWNED,
	COUNTERS_RESERVED,
	COUNTERS_READY,
	COUNTERS_RUNNING,
};

#define RING_ENTRIES 60

struct scripted_ring {
	uint32_t head, tail, capacity, vcpu;
	uint64_t logged[3], lost;
	struct {
		uint64_t address;
		uint8_t mode, counter;
	} entries[RING_ENTRIES];
};

struct xenoprof_domain {
	struct scripted_ring ring;
	bool passive, active;
	bool has_own_rings; /* it took them with get_buffer */
	bool only_pretends; /* its recorder answers dom0's requests without meeting them */
};

struct xenstore_key {
	uint32_t domain;
	char key[40], value[96];
};

struct scripted_xenoprof {
	const char *cpu_type; /* NULL for a Xen without xenoprof */
	bool locked_by_another;
	bool is_in_guest;    /* where init only asks, and needs no lock */
	unsigned fail_at;    /* this call, counted from 1, is refused */
	unsigned kill_after; /* after this call, nothing that the recorder does has an effect */

	enum counters_state counters;
	struct xenoprof_domain domains[MAX_DOMAINS];
	bool dom0_joined, backtrace;
	unsigned mappings;
	int lock; /* the other end of the lock's descriptor, or -1 */
	bool counters_marked, invitations_marked;
	struct xenstore_key keys[16];

	unsigned nr_calls;
	struct op_buffer calls; /* each followed by a space */
};

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
extern struct scripted_xenoprof xenoprof;

/* As script_begin() and script_end(), with a free xenoprof on an AMD CPU. */
int xenoprof_begin(void **state);
int xenoprof_end(void **state);
#define xenoprof_test(function) \
	cmocka_unit_test_setup_teardown(function, xenoprof_begin, xenoprof_end)

void log_sample(uint32_t domain, enum op_mode mode, uint64_t address);

/* The counters are free, no domain is listed, and no rings, mappings or marks are left. */
void assert_xen_is_as_it_was(void);
