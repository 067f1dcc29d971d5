// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/vcpu_timer/reader.h"

#include "libutil/clock.h"

bool op_vcpu_reader_is_due(const struct op_vcpu_reader *reader, const struct op_guest *guest,
			   uint64_t now_ns)
{
	const struct op_guest_inspector *inspector =
		op_linux_guest_inspector(reader->linux_guests, guest);

	return !inspector || op_guest_inspector_is_due(inspector, now_ns);
}

struct op_error *op_vcpu_reader_read(struct op_vcpu_reader *reader, const struct op_guest *guest)
{
	struct op_guest_inspector *inspector =
		op_linux_guest_inspector(reader->linux_guests, guest);
	const struct op_vmm_ops *vmm = guest->ref.vmm->ops;
	struct op_vcpu_reading *readings = reader->readings.items;
	size_t count = reader->readings.count;

	reader->start_cpu_ns = inspector ? op_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
	OP_TRY_ALLOC(!inspector || op_guest_inspector_prepare(inspector, readings, count));

	uint64_t before_ns = op_clock_ns(CLOCK_MONOTONIC);
	bool is_held = inspector && reader->detail == OP_DETAIL_STACKS &&
		       vmm->hold(&guest->ref, readings, count);
	bool has_memory = !is_held || op_guest_inspector_copy_stacks(inspector, readings, count);

	reader->has_stacks = is_held && vmm->release(&guest->ref);
	if (!is_held)
		vmm->read_vcpus(&guest->ref, readings, count);

	uint64_t paused_ns = op_clock_ns(CLOCK_MONOTONIC) - before_ns;

	if (is_held) {
		reader->holds++;
		reader->held_ns += paused_ns;
		reader->longest_hold_ns = OP_MAX(reader->longest_hold_ns, paused_ns);
	}
	OP_TRY_ALLOC(has_memory);
	reader->paused_ns = paused_ns;
	return NULL;
}

bool op_vcpu_reader_is_idle(const struct op_vcpu_reader *reader, const struct op_guest *guest,
			    const struct op_vcpu_registers *registers)
{
	return registers->yielded ||
	       (registers->mode == OP_MODE_KERNEL &&
		op_linux_guest_is_idle(reader->linux_guests, guest, registers->ip));
}

/* @chain is the first of @sample, and has room for the deepest stack. */
static void add_callers(const struct op_vcpu_reader *reader, const struct op_guest *guest,
			const struct op_vcpu_reading *reading, uint64_t *chain,
			struct op_raw_sample *sample)
{
	struct op_guest_inspector *inspector =
		op_linux_guest_inspector(reader->linux_guests, guest);
	/* Where programs are known, a lone frame in one would pass for a whole stack. */
	bool truncated = inspector;

	if (reader->has_stacks) {
		op_guest_inspector_unwind(inspector, reading, reader->max_callers, sample);
		return;
	}
	if (reading->registers.mode == OP_MODE_KERNEL)
		sample->chains[0].depth =
			op_linux_guest_add_callers(reader->linux_guests, guest, &reading->registers,
						   reader->max_callers, chain, &truncated);
	if (truncated)
		sample->flags |= OP_SAMPLE_TRUNCATED;
}

struct op_error *op_vcpu_reader_put(const struct op_vcpu_reader *reader,
				    const struct op_guest *guest,
				    const struct op_vcpu_reading *reading, uint32_t count,
				    uint64_t time_ns, const struct op_sink *sink)
{
	const struct op_vcpu_registers *registers = &reading->registers;
	bool in_shim = registers->at_shim_address &&
		       op_linux_guest_traits(reader->linux_guests, guest).under_shim;
	uint64_t chain[OP_MAX_STACK_DEPTH];
	struct op_record record = {
		.type = OP_RECORD_SAMPLE,
		.time_ns = time_ns,
		.sample = {
			.source = OP_SOURCE_XEN_TIMER,
			.event = reader->event,
			.domain = guest->domain.id,
			.cpu = reading->vcpu,
			.pid = OP_NONE,
			.tid = OP_NONE,
			.count = count,
			.weight = count * reader->event->count,
			.flags = in_shim ? OP_SAMPLE_SHIM : 0,
			.chains = { { registers->mode, 1, chain } },
			.nr_chains = 1,
			.registers = registers,
		},
	};

	chain[0] = registers->ip;
	if (reader->detail != OP_DETAIL_KERNEL)
		record.sample.address_space =
			op_linux_guest_address_space(reader->linux_guests, guest, registers);
	if (reader->max_callers && !in_shim)
		add_callers(reader, guest, reading, chain, &record.sample);
	return op_sink_put(sink, &record);
}

uint64_t op_vcpu_reader_finish(const struct op_vcpu_reader *reader, const struct op_guest *guest)
{
	struct op_guest_inspector *inspector =
		op_linux_guest_inspector(reader->linux_guests, guest);

	if (!inspector)
		return 0;

	uint64_t spent_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - reader->start_cpu_ns;

	spent_ns -= OP_MIN(spent_ns, reader->paused_ns);
	op_guest_inspector_charge(inspector, spent_ns, op_clock_ns(CLOCK_MONOTONIC));
	return spent_ns;
}
