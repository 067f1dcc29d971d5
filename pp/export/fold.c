// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/export/fold.h"

#include <math.h>

/* With all of these reached at once, a page opens within three seconds: see doc/page.md. */
#define MAX_ROWS 150000
#define MAX_FRAMES 4000000 /* on the stacks of all rows together */
#define MAX_CALLS 2000000  /* frames that differ in their function or their callers */
#define MAX_NAME_BYTES 12000000
#define MAX_TICKS 750000

/* What else counts towards the names, by the time that it takes to read. */
#define BYTES_BESIDE_NAME 16
#define FUNCTION_BYTES 16
#define CONTEXT_BYTES 128

#define RARE_FUNCTIONS "[rare functions]"
#define RARE_UNNAMED "[rare unnamed functions]"
#define NEVER_FOLDED (OP_BY(DOMAIN) | OP_BY(MODE))
#define LEAST_EXPONENT (-8) /* of the shares that are tried */
#define ROUNDING 1e-9	    /* adding up must not leave an equal share just below */

/*
 * A row's share is that of its event on its side. Those of all events and sides add up here, so
 * that what matters to any one of them stays, and both sides of a diff are folded alike.
 */
struct folding {
	struct op_digest *digest;
	double *call_shares;	 /* with their callees */
	double *function_shares; /* without */
	double *image_shares;
	double *value_shares[OP_NR_KEYS];
	uint32_t first_rare; /* each image has two functions that stand for its rare ones */
	uint32_t *stumps;    /* by row: its innermost call that has stayed so far, or OP_NONE */

	/* The attempt in hand. */
	struct op_pairs rows;
	uint32_t *row_of; /* by row of the digest */
};

static void free_folding(struct folding *folding)
{
	free(folding->call_shares);
	free(folding->function_shares);
	free(folding->image_shares);
	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		free(folding->value_shares[key]);
	free(folding->stumps);
	op_pairs_free(&folding->rows);
	free(folding->row_of);
}

static size_t cost_of(const char *name)
{
	return strlen(name) + BYTES_BESIDE_NAME;
}

static size_t name_bytes(const struct op_digest *digest, const struct op_digest_numbers *used)
{
	size_t sum = used->nr_functions * FUNCTION_BYTES + used->nr_contexts * CONTEXT_BYTES;

	for (size_t i = 0; i < digest->images.count; i++)
		if (used->images[i])
			sum += cost_of(digest->images.items[i].label.full) +
			       cost_of(digest->images.items[i].label.brief);
	for (size_t i = 0; i < digest->texts.list.count; i++)
		if (used->texts[i])
			sum += cost_of(digest->texts.list.items[i]);
	return sum;
}

static struct op_error *judge(const struct op_digest *digest, const struct op_pairs *rows,
			      bool *ret_fits)
{
	op_cleanup(op_digest_numbers_free) struct op_digest_numbers used = { 0 };
	size_t frames = 0;

	*ret_fits = false;
	if (rows->list.count > MAX_ROWS)
		return NULL;
	op_vec_each(row, &rows->list)
		for (uint32_t at = row->first; at != OP_NONE;
		     at = digest->calls.list.items[at].first)
			if (++frames > MAX_FRAMES)
				return NULL;
	OP_TRY(op_digest_number(digest, rows, &used));
	*ret_fits = used.nr_calls <= MAX_CALLS && name_bytes(digest, &used) <= MAX_NAME_BYTES;
	return NULL;
}

static const struct op_context *context_of(const struct op_digest *digest, uint32_t row)
{
	return &digest->contexts.items[digest->rows.list.items[row].second];
}

static void add_share(struct folding *folding, uint32_t row, double share)
{
	const struct op_digest *digest = folding->digest;
	const uint32_t call = digest->rows.list.items[row].first;
	const uint32_t function = digest->calls.list.items[call].second;
	const uint32_t *values = context_of(digest, row)->values;

	folding->call_shares[call] += share;
	folding->function_shares[function] += share;
	folding->image_shares[digest->functions.items[function].image] += share;
	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		if (values[key] != OP_NONE)
			folding->value_shares[key][values[key]] += share;
}

static void measure_shares(struct folding *folding)
{
	const struct op_digest *digest = folding->digest;
	struct total {
		double count, weight;
	} totals[OP_NR_SIDES][UINT8_MAX + 1] = { 0 };

	op_vec_each(tick, &digest->ticks) {
		const struct op_context *context = context_of(digest, tick->sample);

		totals[context->side][context->event].count += (double)tick->count;
		totals[context->side][context->event].weight += (double)tick->weight;
	}
	op_vec_each(tick, &digest->ticks) {
		const struct op_context *context = context_of(digest, tick->sample);
		const struct total *total = &totals[context->side][context->event];

		/* Some events are ranked by their samples, and some by their time. */
		add_share(folding, tick->sample,
			  fmax((double)tick->count / fmax(total->count, 1),
			       (double)tick->weight / fmax(total->weight, 1)));
	}
	for (size_t call = digest->calls.list.count; call--;)
		if (digest->calls.list.items[call].first != OP_NONE)
			folding->call_shares[digest->calls.list.items[call].first] +=
				folding->call_shares[call];
}

static struct op_error *prepare(struct folding *folding)
{
	const struct op_digest *digest = folding->digest;
	const size_t nr_rows = digest->rows.list.count;

	folding->call_shares = calloc(digest->calls.list.count + 1, sizeof(double));
	folding->function_shares = calloc(digest->functions.count + 1, sizeof(double));
	folding->image_shares = calloc(digest->images.count + 1, sizeof(double));
	folding->stumps = calloc(nr_rows + 1, sizeof(uint32_t));
	folding->row_of = calloc(nr_rows + 1, sizeof(uint32_t));
	OP_TRY_ALLOC(folding->call_shares && folding->function_shares && folding->image_shares &&
		     folding->stumps && folding->row_of);
	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		OP_TRY_ALLOC(folding->value_shares[key] =
				     calloc(digest->texts.list.count + 1, sizeof(double)));
	for (size_t row = 0; row < nr_rows; row++)
		folding->stumps[row] = digest->rows.list.items[row].first;
	measure_shares(folding);
	return NULL;
}

static struct op_error *add_rare_functions(struct folding *folding)
{
	struct op_digest *digest = folding->digest;
	struct op_digest_function rare = {
		.name = op_strings_add(&digest->texts, RARE_FUNCTIONS, strlen(RARE_FUNCTIONS)),
		.file = OP_NONE,
	};
	const uint32_t unnamed_text =
		op_strings_add(&digest->texts, RARE_UNNAMED, strlen(RARE_UNNAMED));

	OP_TRY_ALLOC(rare.name != OP_NONE && unnamed_text != OP_NONE);
	folding->first_rare = digest->functions.count;
	for (; rare.image < digest->images.count; rare.image++) {
		/* Folding must not make unnamed samples count as named. */
		struct op_digest_function unnamed = {
			.name = unnamed_text, .file = OP_NONE, .image = rare.image, .unnamed = true
		};

		OP_TRY_ALLOC(op_vec_push(&digest->functions, rare) &&
			     op_vec_push(&digest->functions, unnamed));
	}
	return NULL;
}

/* What stands for the sampled @function: itself, the rare ones of its image, or OP_FOLDED. */
static uint32_t stand_in(const struct folding *folding, uint32_t function, double least)
{
	const struct op_digest_function *sampled = &folding->digest->functions.items[function];

	if (folding->function_shares[function] >= least)
		return function;
	if (folding->image_shares[sampled->image] < least)
		return OP_FOLDED;
	return folding->first_rare + 2 * sampled->image + sampled->unnamed;
}

/* The innermost call of @row when what is below @least is folded. OP_NONE when out of memory. */
static uint32_t fold_stack(struct folding *folding, uint32_t row, double least)
{
	struct op_pairs *calls = &folding->digest->calls;
	const uint32_t whole = folding->digest->rows.list.items[row].first;
	const struct op_pair sampled = calls->list.items[whole];
	const uint32_t function = stand_in(folding, sampled.second, least);
	uint32_t *stump = &folding->stumps[row];

	while (*stump != OP_NONE && folding->call_shares[*stump] < least)
		*stump = calls->list.items[*stump].first;
	if (*stump == whole)
		return whole;
	if (*stump == sampled.first || function == OP_FOLDED)
		return op_pairs_add(calls, *stump, function);

	const uint32_t folded = op_pairs_add(calls, *stump, OP_FOLDED);

	return folded == OP_NONE ? OP_NONE : op_pairs_add(calls, folded, function);
}

static struct op_error *fold_row(struct folding *folding, uint32_t row, double least)
{
	struct op_digest *digest = folding->digest;
	struct op_context context = *context_of(digest, row);
	const uint32_t call = fold_stack(folding, row, least);

	if (call != digest->rows.list.items[row].first)
		context.marks |= OP_CONTEXT_FOLDED;
	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		if (!(op_key_bit(key) & NEVER_FOLDED) && context.values[key] != OP_NONE &&
		    folding->value_shares[key][context.values[key]] < least)
			context.values[key] = OP_FOLDED;

	const uint32_t id = op_digest_context(digest, &context);

	OP_TRY_ALLOC(call != OP_NONE && id != OP_NONE);
	folding->row_of[row] = op_pairs_add(&folding->rows, call, id);
	OP_TRY_ALLOC(folding->row_of[row] != OP_NONE);
	return NULL;
}

/* Each attempt must have a greater @share than the one before. The last is taken as it is. */
static struct op_error *attempt(struct folding *folding, double share, bool is_last, bool *ret_fits)
{
	op_pairs_free(&folding->rows);
	for (size_t row = 0; row < folding->digest->rows.list.count; row++) {
		if (!is_last && folding->rows.list.count > MAX_ROWS)
			break;
		OP_TRY(fold_row(folding, row, share * (1 - ROUNDING)));
	}
	*ret_fits = is_last;
	return is_last ? NULL : judge(folding->digest, &folding->rows, ret_fits);
}

static struct op_error *fold_rows(struct folding *folding, double *ret_share)
{
	static const double digits[] = { 1, 2, 5 };
	struct op_digest *digest = folding->digest;
	bool fits = false;

	OP_TRY(add_rare_functions(folding));
	OP_TRY(prepare(folding));
	for (size_t i = 0; !fits; i++) {
		int exponent = LEAST_EXPONENT + (int)(i / OP_ARRAY_SIZE(digits));

		*ret_share = digits[i % OP_ARRAY_SIZE(digits)] * pow(10, exponent);
		OP_TRY(attempt(folding, *ret_share, !exponent, &fits));
	}
	op_vec_each(tick, &digest->ticks)
		tick->sample = folding->row_of[tick->sample];
	digest->ticks.count =
		op_ticks_round(digest->ticks.items, digest->ticks.count, digest->step);
	op_pairs_free(&digest->rows);
	digest->rows = folding->rows;
	folding->rows = (struct op_pairs){ 0 };
	return NULL;
}

struct op_error *op_fold(struct op_digest *digest, double *ret_share)
{
	op_cleanup(free_folding) struct folding folding = { .digest = digest };
	op_ticks *ticks = &digest->ticks;
	bool fits;

	*ret_share = 0;
	OP_TRY(judge(digest, &digest->rows, &fits));
	if (!fits)
		OP_TRY(fold_rows(&folding, ret_share));
	/* However long the step is, a row may have a tick on each side of one's beginning. */
	while (ticks->count > OP_MAX((size_t)MAX_TICKS, 2 * digest->rows.list.count)) {
		digest->step = op_longer_step(digest->step);
		ticks->count = op_ticks_round(ticks->items, ticks->count, digest->step);
	}
	return NULL;
}
