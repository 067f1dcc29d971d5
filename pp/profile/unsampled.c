// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/unsampled.h"

#include "libop/store/merge.h"

void op_balances_free(struct op_balances *balances)
{
	op_vec_free(&balances->list);
	op_index_free(&balances->index);
	op_vec_free(&balances->timeline);
}

/* Xen keeps no account of a machine without it, and is not always asked for that of dom0. */
static bool has_xen_account(const struct op_domain *domain)
{
	return !domain->local || domain->cpu_ns;
}

bool op_has_xen_accounts(const struct op_slice *slice)
{
	op_vec_each(domain, &slice->domains)
		if (has_xen_account(domain))
			return true;
	return false;
}

/* Only within one stored slice does an id name one guest: a host that reboots uses it again. */
static uint32_t served_guest(const struct op_slice *slice, const struct op_domain *stub)
{
	for (size_t i = 0; stub->serves && i < slice->domains.count; i++)
		if (slice->domains.items[i].id == stub->serves)
			return i;
	return OP_NONE;
}

static struct op_sample_key unsampled_key(const struct op_slice *slice, uint32_t event,
					  uint32_t domain, uint32_t serves)
{
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	key.domain = domain;
	key.serves = serves;
	key.event = event;
	key.source = slice->domains.items[domain].local ? OP_SOURCE_PERF : OP_SOURCE_XEN_TIMER;
	key.mode = OP_MODE_UNKNOWN;
	return key;
}

static enum op_unsampled_use use_of(struct op_selector *selector, const struct op_slice *slice,
				    struct op_sample_key key)
{
	uint32_t separate = slice->setup.separate, merge = selector->loading->merge;
	const struct op_sample sample = { .key = key };

	if (selector->loading->as_sampled || !op_selector_wants_context(selector, &sample) ||
	    !op_selector_wants_task(selector, &sample))
		return OP_UNSAMPLED_NOT_SELECTED;
	/* It would get a column of its own, and shift those that scripts read. */
	if ((separate & OP_SEPARATE_CPU && !(merge & OP_MERGE_CPU)) ||
	    (separate & OP_SEPARATE_THREAD && !(merge & OP_MERGE_TGID)))
		return OP_UNSAMPLED_NO_COLUMN;
	return OP_UNSAMPLED_AS_ROW;
}

static struct op_error *add_balance(struct op_balances *balances, struct op_balance part)
{
	uint64_t hash = op_hash(part.event, part.domain);

	OP_TRY_ALLOC(op_vec_reserve(&balances->list, balances->list.count + 1) &&
		     balances->list.items);
	op_index_each(id, &balances->index, hash) {
		struct op_balance *sum = &balances->list.items[id];

		if (sum->event != part.event || sum->domain != part.domain || sum->use != part.use)
			continue;
		sum->cpu_ns += part.cpu_ns;
		sum->sampled_ns += part.sampled_ns;
		if (sum->serves == OP_NONE)
			sum->serves = part.serves;
		return NULL;
	}
	OP_TRY_ALLOC(op_index_add(&balances->index, hash, balances->list.count));
	balances->list.items[balances->list.count++] = part;
	return NULL;
}

static uint64_t shortfall_ns(const struct op_balance *balance)
{
	return balance->cpu_ns - OP_MIN(balance->cpu_ns, balance->sampled_ns);
}

/* The position in @into of the domain at @position in @from, which @into has already. */
static uint32_t domain_in(struct op_slice *into, const struct op_slice *from, uint32_t position)
{
	return position == OP_NONE ? OP_NONE
				   : op_slice_domain(into, &from->domains.items[position]);
}

struct op_error *op_balances_add(struct op_balances *balances, struct op_selector *selector,
				 const struct op_slice *slice, uint32_t event,
				 struct op_slice *data)
{
	op_autofree uint64_t *sampled_ns = calloc(slice->domains.count + 1, sizeof(*sampled_ns));

	OP_TRY_ALLOC(sampled_ns);
	op_vec_each(sample, &slice->samples)
		if (sample->key.event == event)
			sampled_ns[sample->key.domain] += sample->weight;
	for (size_t i = 0; i < slice->domains.count; i++) {
		const struct op_domain *domain = &slice->domains.items[i];

		if (!has_xen_account(domain))
			continue;

		uint32_t serves = served_guest(slice, domain);
		struct op_balance part = {
			.event = op_slice_event(data, &slice->events.items[event]),
			.domain = domain_in(data, slice, i),
			.serves = domain_in(data, slice, serves),
			.use = use_of(selector, slice, unsampled_key(slice, event, i, serves)),
			.cpu_ns = domain->cpu_ns,
			.sampled_ns = sampled_ns[i],
		};
		struct op_moment moment = { slice->start_ns, slice->end_ns, part.event, part.domain,
					    shortfall_ns(&part) };

		OP_TRY_ALLOC(part.event != OP_NONE && part.domain != OP_NONE);
		OP_TRY(add_balance(balances, part));
		if (part.use == OP_UNSAMPLED_AS_ROW && moment.count)
			OP_TRY_ALLOC(op_vec_push(&balances->timeline, moment));
	}
	return NULL;
}

/* Xen's accounts are kept by the slice, so what a slice lacks is spread evenly over it. */
static struct op_error *add_ticks(struct op_slice *into, uint32_t sample,
				  const struct op_moment *moment, uint32_t step)
{
	const uint64_t step_ns = step * OP_NS_PER_S, length = moment->end_ns - moment->start_ns;

	/* It begins and ends within a step, which gets only its part. */
	for (uint64_t at = moment->start_ns, part; at < moment->end_ns; at += part) {
		part = OP_MIN(step_ns - at % step_ns, moment->end_ns - at);

		const uint64_t claim = (unsigned __int128)moment->count * part / length;

		OP_TRY_ALLOC(op_vec_push(&into->ticks,
					 (struct op_tick){ sample, op_second_of(at), claim, 0 }));
	}
	return NULL;
}

static struct op_error *add_row(struct op_slice *into, const struct op_profile *profile,
				const struct op_balances *balances,
				const struct op_balance *balance)
{
	const struct op_slice *data = profile->data;
	const struct op_event *event = &data->events.items[balance->event];
	uint64_t count = shortfall_ns(balance) / event->count;

	if (!count)
		return NULL;

	uint32_t domain = domain_in(into, data, balance->domain);
	uint32_t event_id = op_slice_event(into, event);

	OP_TRY_ALLOC(domain != OP_NONE && event_id != OP_NONE);

	struct op_sample_key key =
		unsampled_key(into, event_id, domain, domain_in(into, data, balance->serves));
	const struct op_image image = { OP_IMAGE_UNPLACED, .domain = domain, .path = OP_UNSAMPLED };
	struct op_frame frame = { op_slice_image(into, &image),
				  op_slice_symbol(into, 0, 1, OP_UNSAMPLED), 0 };

	OP_TRY_ALLOC(frame.image != OP_NONE && frame.symbol != OP_NONE);

	uint32_t frame_id = op_slice_named_frame(into, &frame);

	key.stack = frame_id == OP_NONE ? OP_NONE : op_slice_stack(into, OP_NONE, frame_id);
	OP_TRY_ALLOC(key.stack != OP_NONE &&
		     op_slice_count(into, &key, count, count * event->count));
	op_vec_each(moment, &balances->timeline)
		if (profile->step && moment->event == balance->event &&
		    moment->domain == balance->domain)
			OP_TRY(add_ticks(into, op_slice_sample(into, &key), moment, profile->step));
	return NULL;
}

struct op_error *op_balances_settle(const struct op_balances *balances, struct op_profile *profile,
				    struct op_slice *into)
{
	if (!balances->list.count)
		return NULL;
	profile->coverage = calloc(profile->data->domains.count, sizeof(*profile->coverage));
	OP_TRY_ALLOC(profile->coverage);
	OP_TRY(op_slice_merge_sums(into, profile->data));
	op_vec_each(balance, &balances->list) {
		struct op_coverage *coverage = &profile->coverage[balance->domain];

		coverage->cpu_ns += balance->cpu_ns;
		coverage->unsampled_ns += shortfall_ns(balance);
		if (balance->use == OP_UNSAMPLED_NO_COLUMN)
			coverage->unshown_ns += shortfall_ns(balance);
		else if (balance->use == OP_UNSAMPLED_AS_ROW)
			OP_TRY(add_row(into, profile, balances, balance));
	}
	return NULL;
}
