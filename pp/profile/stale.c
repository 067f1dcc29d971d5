// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/stale.h"

struct samples {
	struct op_sample *items;
	size_t count, capacity;
};

/* One guide sample's part of a stale count. */
struct part {
	const struct op_sample *guide;
	uint64_t count, remainder;
};

static int compare_context(const struct op_sample_key *a, const struct op_sample_key *b)
{
	return a->domain != b->domain ? OP_COMPARE(a->domain, b->domain)
				      : OP_COMPARE(a->mode, b->mode);
}

/* Samples that differ in no more than their bucket are shared out as one. */
static int compare_pool(const struct op_sample_key *a, const struct op_sample_key *b)
{
	int order = compare_context(a, b);

	if (!order)
		order = OP_COMPARE(a->event, b->event);
	return order ? order : OP_COMPARE(a->cpu, b->cpu);
}

static int compare_samples(const void *a, const void *b)
{
	const struct op_sample *x = a, *y = b;
	int order = compare_pool(&x->key, &y->key);

	return order ? order : OP_COMPARE(x->key.stack, y->key.stack);
}

static int compare_remainders(const void *a, const void *b)
{
	const struct part *x = a, *y = b;

	return x->remainder != y->remainder ? OP_COMPARE(y->remainder, x->remainder)
					    : OP_COMPARE(x->guide, y->guide);
}

/* Hamilton's method: everyone's quota rounded down, and what is left to the largest remainders. */
static void apportion(struct part *parts, size_t nr_parts, uint64_t count)
{
	unsigned __int128 total = 0;
	uint64_t left = count;

	for (size_t i = 0; i < nr_parts; i++)
		total += parts[i].guide->count;
	for (size_t i = 0; i < nr_parts; i++) {
		unsigned __int128 quota = (unsigned __int128)count * parts[i].guide->count;

		parts[i].count = quota / total;
		parts[i].remainder = quota % total;
		left -= parts[i].count;
	}
	qsort(parts, nr_parts, sizeof(*parts), compare_remainders);
	for (size_t i = 0; i < OP_MIN(left, nr_parts); i++)
		parts[i].count++;
}

static struct op_error *share(struct op_sample pool, struct samples guides, struct samples *out)
{
	op_autofree struct part *parts = calloc(guides.count, sizeof(*parts));

	OP_TRY_ALLOC(parts);
	for (size_t i = 0; i < guides.count; i++)
		parts[i].guide = &guides.items[i];
	apportion(parts, guides.count, pool.count);

	for (size_t i = 0; i < guides.count; i++) {
		struct op_sample estimate = { pool.key, parts[i].count, 0 };

		if (!estimate.count)
			continue;
		estimate.key.stack = parts[i].guide->key.stack;
		estimate.key.flags =
			OP_SAMPLE_ESTIMATED | (parts[i].guide->key.flags & OP_SAMPLE_TRUNCATED);
		/* Taken from what is left, so that the weights keep their total too. */
		estimate.weight = (unsigned __int128)pool.weight * estimate.count / pool.count;
		pool.weight -= estimate.weight;
		pool.count -= estimate.count;
		OP_TRY_ALLOC(op_vec_push(out, estimate));
	}
	return NULL;
}

/* The run of the sorted @guides that has the domain and mode of @key, from position *@at on. */
static struct samples guides_of(const struct samples *guides, size_t *at,
				const struct op_sample_key *key)
{
	size_t count = 0;

	while (*at < guides->count && compare_context(&guides->items[*at].key, key) < 0)
		++*at;
	while (*at + count < guides->count &&
	       !compare_context(&guides->items[*at + count].key, key))
		count++;
	return (struct samples){ count ? &guides->items[*at] : NULL, count, 0 };
}

static struct op_error *share_all(const struct samples *stale, const struct samples *guides,
				  struct samples *out)
{
	size_t next_guide = 0;

	for (size_t i = 0; i < stale->count;) {
		struct op_sample pool = stale->items[i++];
		struct samples own = guides_of(guides, &next_guide, &pool.key);

		if (!own.count) {
			OP_TRY_ALLOC(op_vec_push(out, pool));
			continue;
		}
		for (; i < stale->count && !compare_pool(&stale->items[i].key, &pool.key); i++) {
			pool.count += stale->items[i].count;
			pool.weight += stale->items[i].weight;
		}
		OP_TRY(share(pool, own, out));
	}
	return NULL;
}

struct op_error *op_stale_share(struct op_slice *slice)
{
	op_autovec struct samples stale = { 0 }, guides = { 0 }, out = { 0 };

	op_vec_each(sample, &slice->samples) {
		const struct op_event *event = &slice->events.items[sample->key.event];
		struct samples *to = &out;

		if (event->guide)
			to = &guides;
		else if (sample->key.flags & OP_SAMPLE_STALE && event->unit == OP_UNIT_CYCLES)
			to = &stale;
		if (sample->count)
			OP_TRY_ALLOC(op_vec_push(to, *sample));
	}
	op_vec_sort(&stale, compare_samples);
	op_vec_sort(&guides, compare_samples);
	OP_TRY(share_all(&stale, &guides, &out));

	free(slice->samples.items);
	slice->samples.items = op_steal(out.items);
	slice->samples.count = out.count;
	slice->samples.capacity = out.capacity;
	op_index_free(&slice->sample_index);
	return NULL;
}
