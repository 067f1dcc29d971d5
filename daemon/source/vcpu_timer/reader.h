// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads the vCPUs of one guest, in as much detail as was asked for, and makes samples of that. */
#pragma once

#include "daemon/inspect/linux_guest/guests.h"

struct op_vcpu_reader {
	struct op_linux_guests *linux_guests; /* borrowed */
	const struct op_event *event;
	enum op_guest_detail detail;
	size_t max_callers;

	/* Of the latest read. */
	OP_VEC(struct op_vcpu_reading) readings;
	bool has_stacks;
	uint64_t paused_ns; /* bounds the time for which they were paused */
	uint64_t
		start_cpu_ns; /* of our thread: time for which another had our CPU is not charged */

	/* How often a whole guest was held for its stacks, and for how long. */
	uint64_t holds, held_ns, longest_hold_ns;
};

/* False while a guest that has been costly to read must wait. */
bool op_vcpu_reader_is_due(const struct op_vcpu_reader *reader, const struct op_guest *guest,
			   uint64_t now_ns);

/* Fills in reader->readings, whose vCPUs the caller has chosen. */
op_must_check struct op_error *op_vcpu_reader_read(struct op_vcpu_reader *reader,
						   const struct op_guest *guest);

/* A vCPU that was woken but has not run again still stands where it went to sleep. */
bool op_vcpu_reader_is_idle(const struct op_vcpu_reader *reader, const struct op_guest *guest,
			    const struct op_vcpu_registers *registers);

/* Gives @sink @count samples at one of the latest readings. Do so at once: the guest runs on. */
op_must_check struct op_error *op_vcpu_reader_put(const struct op_vcpu_reader *reader,
						  const struct op_guest *guest,
						  const struct op_vcpu_reading *reading,
						  uint32_t count, uint64_t time_ns,
						  const struct op_sink *sink);

/* After the last of those. Returns the time spent that @guest itself pays for, by waiting. */
uint64_t op_vcpu_reader_finish(const struct op_vcpu_reader *reader, const struct op_guest *guest);
