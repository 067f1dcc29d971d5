// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/looks.h"

#include <inttypes.h>
#include <math.h>

#include "libop/store/terms.h"
#include "pp/profile/percent.h"
#include "pp/profile/unsampled.h"

#define TOP_ROWS 5
#define MOST_DOMAINS_LISTED 8
#define DEVIATIONS_FOR_95_PERCENT 1.96

/* Nothing is known of how the samples of an old OProfile tree were taken. */
static uint64_t samples_of_class(const struct op_domain *domain, enum op_source_class class_id)
{
	uint64_t count = 0;

	for (int source = 0; source < OP_NR_SOURCES; source++)
		if (domain->tally[source].of[OP_STORED] && op_source_class(source) == class_id &&
		    source != OP_SOURCE_OPROFILE)
			count += domain->tally[source].of[OP_STORED];
	return count;
}

static uint64_t timer_samples(const struct op_domain *domain)
{
	return samples_of_class(domain, OP_CLASS_LOOKS);
}

/* Not if some of its samples are of a release that did not count them. */
static bool has_counted_looks(const struct op_domain *domain)
{
	return timer_samples(domain) && domain->looks.samples >= timer_samples(domain);
}

bool op_domain_lacks_looks(const struct op_domain *domain)
{
	return timer_samples(domain) && !op_domain_looks(domain);
}

uint64_t op_domain_looks(const struct op_domain *domain)
{
	/* The other sources take each sample on its own. */
	if (timer_samples(domain))
		return has_counted_looks(domain) ? domain->looks.count : 0;
	return samples_of_class(domain, OP_CLASS_SINGLE_SAMPLES);
}

/* Whether the place of @sample comes from looks that were counted. */
static bool stands_on_looks(const struct op_slice *data, const struct op_sample *sample)
{
	const struct op_sample_key *key = &sample->key;
	const struct op_domain *domain = &data->domains.items[key->domain];

	return key->mode != OP_MODE_UNKNOWN &&
	       (op_source_class(key->source) == OP_CLASS_LOOKS ||
		key->flags & OP_SAMPLE_ESTIMATED) &&
	       !(key->flags & OP_SAMPLE_TRUE_FRAME) && has_counted_looks(domain);
}

/* The selected samples of one domain that stand on looks. */
struct share {
	const struct op_domain *domain;
	uint64_t count;
};

static int largest_share_first(const void *a, const void *b)
{
	const struct share *x = a, *y = b;

	return OP_COMPARE(y->count, x->count) ?: OP_COMPARE(x->domain, y->domain);
}

struct op_error *op_looks_say(const struct op_profile *profile, const struct op_notifier *notifier)
{
	const struct op_slice *data = profile->data;
	op_autofree struct share *shares = calloc(data->domains.count + 1, sizeof(*shares));
	op_autobuffer struct op_buffer text = { 0 };

	OP_TRY_ALLOC(shares);
	for (size_t i = 0; i < data->domains.count; i++)
		shares[i].domain = &data->domains.items[i];
	op_vec_each(sample, &data->samples)
		if (stands_on_looks(data, sample))
			shares[sample->key.domain].count += sample->count;
	qsort(shares, data->domains.count, sizeof(*shares), largest_share_first);
	for (size_t i = 0; shares[i].count && i < MOST_DOMAINS_LISTED; i++) {
		op_buffer_puts(&text, i ? ", " : "");
		op_domain_word(&text, shares[i].domain);
		op_buffer_printf(&text, " %" PRIu64 " samples from %" PRIu64 " look%s",
				 timer_samples(shares[i].domain), shares[i].domain->looks.count,
				 shares[i].domain->looks.count == 1 ? "" : "s");
	}
	if (data->domains.count > MOST_DOMAINS_LISTED && shares[MOST_DOMAINS_LISTED].count)
		op_buffer_puts(&text, "; opreport --domains has the others");
	if (text.size)
		op_notify(notifier, OP_NOTICE, "timer: %s", op_buffer_text(&text));
	return op_buffer_check(&text);
}

struct row {
	const char *image, *function; /* the function is NULL in a report by image */
	uint64_t count;
	double variance;
	double largest_look; /* that it may hold, in samples; 0 if it stands on no looks */
};

struct ranking {
	const struct op_profile *profile;
	bool by_own_labels;
	OP_VEC(struct row) rows;
	struct op_index index;
	uint64_t total;
};

static void ranking_free(struct ranking *ranking)
{
	op_vec_free(&ranking->rows);
	op_index_free(&ranking->index);
}

/* What one sample of the timer counts for. Estimates are the guide's, scaled to xenoprof's total.
 */
static double scale_of(const struct op_domain *domain, const struct op_sample *sample)
{
	if (!(sample->key.flags & OP_SAMPLE_ESTIMATED))
		return 1;
	return (double)domain->tally[OP_SOURCE_XENOPROF].of[OP_STORED] / timer_samples(domain);
}

/* The variance of a count is the sum of the squared sizes of the groups that it came in. */
static void add_variance(struct row *row, const struct op_domain *domain,
			 const struct op_sample *sample)
{
	double scale = scale_of(domain, sample);
	double typical_look = scale * domain->looks.squares / domain->looks.samples;

	row->variance += sample->count * typical_look;
	/* An estimate has the chance of xenoprof's own count too. */
	if (sample->key.flags & OP_SAMPLE_ESTIMATED)
		row->variance += sample->count;
	row->largest_look = OP_MAX(row->largest_look, scale * domain->looks.largest);
}

/* Which row the largest look fell in is not stored, and any one may be little else. */
static double variance_of(const struct row *row)
{
	double look = OP_MIN(row->largest_look, (double)row->count);

	return OP_MAX(row->variance, look * look);
}

static struct row *row_of(struct ranking *ranking, const struct op_sample *sample)
{
	const struct op_profile *profile = ranking->profile;
	const struct op_names *names = profile->names;
	const struct op_image_labels *labels =
		&profile->labels[op_sample_image(profile->data, sample)];
	struct row row = { .image = labels->row.brief };

	if (ranking->by_own_labels && labels->own.full != labels->row.full)
		row.image = labels->own.full;
	if (names) {
		uint32_t id = names->places.items[op_sample_frame(profile->data, sample)].function;

		row.function = op_function_label(&names->functions.items[id]);
	}

	uint64_t hash = op_hash_string((uintptr_t)row.image, row.function ?: "");

	if (!op_vec_reserve(&ranking->rows, ranking->rows.count + 1) || !ranking->rows.items)
		return NULL;
	op_index_each(id, &ranking->index, hash) {
		struct row *known = &ranking->rows.items[id];

		if (known->image == row.image && (!names || !strcmp(known->function, row.function)))
			return known;
	}
	if (!op_vec_push(&ranking->rows, row) ||
	    !op_index_add(&ranking->index, hash, ranking->rows.count - 1))
		return NULL;
	return &ranking->rows.items[ranking->rows.count - 1];
}

static struct op_error *count_sample(struct ranking *ranking, const struct op_sample *sample)
{
	const struct op_slice *data = ranking->profile->data;
	struct row *row = row_of(ranking, sample);

	OP_TRY_ALLOC(row);
	ranking->total += sample->count;
	row->count += sample->count;
	if (stands_on_looks(data, sample))
		add_variance(row, &data->domains.items[sample->key.domain], sample);
	else if (!op_sample_is_unsampled(data, sample))
		row->variance += sample->count;
	return NULL;
}

static int largest_row_first(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	return OP_COMPARE(y->count, x->count)
		       ?: strcmp(x->image, y->image)
		       ?: strcmp(x->function ?: "", y->function ?: "");
}

static void put_row(struct op_buffer *out, const struct row *row, uint64_t total)
{
	op_buffer_printf(out, "%s%s%s (%.1f %%)", row->image, row->function ? " " : "",
			 row->function ?: "", op_share(row->count, total));
}

/* Of the highest pair of neighbours that lie closer together than the margin of their difference.
 */
static void put_warning(struct op_buffer *out, const struct ranking *ranking)
{
	for (size_t i = 1; i < OP_MIN(ranking->rows.count, TOP_ROWS); i++) {
		const struct row *upper = &ranking->rows.items[i - 1], *lower = upper + 1;
		double margin =
			DEVIATIONS_FOR_95_PERCENT * sqrt(variance_of(upper) + variance_of(lower));

		if (!(upper->largest_look || lower->largest_look) ||
		    upper->count - lower->count >= margin)
			continue;
		op_buffer_puts(out, "the order of ");
		put_row(out, upper, ranking->total);
		op_buffer_puts(out, " and ");
		put_row(out, lower, ranking->total);
		op_buffer_printf(
			out,
			" may be chance: the margin of their difference is %.1f points, at "
			"95 %% confidence; record for longer to narrow it",
			100 * margin / ranking->total);
		return;
	}
}

struct op_error *op_looks_warn_of_order(struct op_profile *profile, bool by_own_labels,
					const struct op_notifier *notifier)
{
	op_cleanup(ranking_free) struct ranking ranking = { .profile = profile,
							    .by_own_labels = by_own_labels };
	op_autobuffer struct op_buffer warning = { 0 };
	struct op_slice *data = profile->data;
	bool on_looks = false;

	/* Rows are in the order of the first event. */
	op_vec_each(sample, &data->samples)
		on_looks |= !sample->key.event && stands_on_looks(data, sample);
	if (!on_looks)
		return NULL;
	op_vec_each(sample, &data->samples)
		if (!sample->key.event)
			OP_TRY(count_sample(&ranking, sample));
	op_vec_sort(&ranking.rows, largest_row_first);
	put_warning(&warning, &ranking);
	if (!warning.size)
		return op_buffer_check(&warning);
	op_notify(notifier, OP_WARNING, "%s", op_buffer_text(&warning));
	OP_TRY_ALLOC(op_slice_note(data, OP_NOTE_WARNING, op_buffer_text(&warning), 0));
	return op_buffer_check(&warning);
}
