// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xentrace/samples.h"

#include <inttypes.h>

#include "daemon/vmm/xen/shim.h"
#include "daemon/x86/saved_registers.h"

#define BEHIND_CAP "(cap)"
#define BEHIND_NOBODY "(idle)"

struct batch {
	const struct op_trace_sampler *sampler;
	const struct op_sink *sink;
	uint64_t tsc_khz, since_ns, now_ns;
};

static int compare_domains(const void *a, const void *b)
{
	const struct op_traced_domain *x = a, *y = b;

	return OP_COMPARE(x->id, y->id);
}

bool op_trace_sampler_update(struct op_trace_sampler *sampler, struct op_xen_trace *trace)
{
	sampler->domains.count = 0;
	if (!op_vec_push(&sampler->domains, (struct op_traced_domain){ .id = OP_HOST_DOMAIN }))
		return false;
	op_vec_each(guest, &sampler->tracker->guests) {
		const struct op_traced_domain domain = {
			.id = (*guest)->domain.id,
			.is_under_shim =
				op_linux_guest_traits(sampler->linux_guests, *guest).under_shim,
		};

		if (!(*guest)->ended && !op_vec_push(&sampler->domains, domain))
			return false;
	}
	op_vec_each(domain, &sampler->domains)
		domain->is_capped_by_pausing =
			sampler->waits && op_xen_trace_caps_by_pausing(trace, domain->id);
	op_vec_sort(&sampler->domains, compare_domains);
	sampler->generation = sampler->tracker->generation;
	return true;
}

struct op_traced_domain *op_trace_sampler_find(const struct op_trace_sampler *sampler, uint32_t id)
{
	const struct op_traced_domain wanted = { .id = id };

	return bsearch(&wanted, sampler->domains.items, sampler->domains.count, sizeof(wanted),
		       compare_domains);
}

/* A weight of 0 says that no time was measured, so one that was is at least 1. */
static uint64_t nanoseconds(const struct batch *batch, uint64_t cycles)
{
	return cycles ? OP_MAX((uint64_t)((unsigned __int128)cycles * 1000000 / batch->tsc_khz), 1)
		      : 0;
}

/* It has no address yet, and no labels. */
static struct op_record record_of(const struct batch *batch, const struct op_event *event,
				  const struct op_trace_sum *sum)
{
	return (struct op_record){
		.type = OP_RECORD_SAMPLE,
		.time_ns = batch->now_ns,
		.sample = {
			.source = OP_SOURCE_XENTRACE,
			.event = event,
			.domain = OP_VCPU_DOMAIN(sum->key.vcpu),
			.cpu = OP_VCPU_NUMBER(sum->key.vcpu),
			.pid = OP_NONE,
			.tid = OP_NONE,
			.since_ns = batch->since_ns,
			.count = sum->count,
			.weight = nanoseconds(batch, sum->cycles),
			.chains = { { OP_MODE_UNKNOWN, 1, &sum->key.address } },
			.nr_chains = 1,
			.lacks_address = !sum->key.address,
		},
	};
}

static struct op_error *put_exit(const struct batch *batch, const struct op_traced_domain *domain,
				 const struct op_trace_sum *sum)
{
	const struct op_reason_text reason = op_reason_text(sum->key.cause);
	const struct op_raw_label label = { OP_LABEL_REASON, reason.words };
	const uint64_t address = sum->key.address;
	struct op_record record = record_of(batch, batch->sampler->exits, sum);
	struct op_raw_sample *sample = &record.sample;

	if (address)
		sample->chains[0].mode =
			op_x86_is_kernel_address(address) ? OP_MODE_KERNEL : OP_MODE_USER;
	if (domain->is_under_shim && op_is_shim_address(address))
		sample->flags = OP_SAMPLE_SHIM;
	sample->opcode = op_reason_opcode(sum->key.cause);
	sample->labels = &label;
	sample->nr_labels = 1;
	return op_sink_put(batch->sink, &record);
}

/* NULL if it is not known. @room is for a domain whose name is not. */
static const char *name_behind(const struct batch *batch, const struct op_traced_domain *domain,
			       uint16_t behind, char room[static 16])
{
	if (behind == OP_BEHIND_UNKNOWN)
		return NULL;
	if (behind == OP_BEHIND_PARKING || behind == OP_BEHIND_PAUSE)
		return BEHIND_CAP;
	/* credit2 holds the other vCPUs of a parked one back too, but leaves them runnable. */
	if (behind == OP_IDLE_DOMAIN)
		return domain->parked_ns == batch->now_ns ? BEHIND_CAP : BEHIND_NOBODY;
	snprintf(room, 16, "domain%" PRIu16, behind);
	return op_guest_tracker_name(batch->sampler->tracker, behind) ?: room;
}

static struct op_error *put_wait(const struct batch *batch, const struct op_traced_domain *domain,
				 const struct op_trace_sum *sum)
{
	char room[16], cpu[8];
	const char *behind = name_behind(batch, domain, sum->key.cause, room);
	struct op_record record = record_of(batch, batch->sampler->waits, sum);
	struct op_raw_label labels[2];

	snprintf(cpu, sizeof(cpu), "%" PRIu16, sum->key.cpu);
	record.sample.labels = labels;
	if (behind)
		labels[record.sample.nr_labels++] =
			(struct op_raw_label){ OP_LABEL_BEHIND, behind };
	if (sum->key.cpu != OP_UNKNOWN_CPU)
		labels[record.sample.nr_labels++] = (struct op_raw_label){ OP_LABEL_PCPU, cpu };
	return op_sink_put(batch->sink, &record);
}

struct op_error *op_trace_sampler_put(struct op_trace_sampler *sampler,
				      const struct op_follower *follower, uint64_t since_ns,
				      uint64_t now_ns, const struct op_sink *sink)
{
	const struct batch batch = { sampler, sink, follower->tsc_khz, since_ns, now_ns };
	uint64_t foreign = follower->nr_unidentified;

	op_vec_each(sum, &follower->waits.list) {
		struct op_traced_domain *domain =
			op_trace_sampler_find(sampler, OP_VCPU_DOMAIN(sum->key.vcpu));

		if (domain && sum->key.cause == OP_BEHIND_PARKING)
			domain->parked_ns = now_ns;
	}
	op_vec_each(sum, &follower->exits.list) {
		const struct op_traced_domain *domain =
			op_trace_sampler_find(sampler, OP_VCPU_DOMAIN(sum->key.vcpu));

		if (domain && sampler->exits)
			OP_TRY(put_exit(&batch, domain, sum));
		else
			foreign += sum->count;
	}
	op_vec_each(sum, &follower->waits.list) {
		const struct op_traced_domain *domain =
			op_trace_sampler_find(sampler, OP_VCPU_DOMAIN(sum->key.vcpu));

		/* A pause that no cap explains is no wait. */
		if (sum->key.cause == OP_BEHIND_PAUSE && (!domain || !domain->is_capped_by_pausing))
			continue;
		if (domain)
			OP_TRY(put_wait(&batch, domain, sum));
		else
			foreign += sum->count;
	}
	return op_sink_tally(sink, OP_SOURCE_XENTRACE, OP_LOCAL_DOMAIN, OP_DISCARDED_FOREIGN,
			     foreign);
}
