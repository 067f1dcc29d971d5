// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/push/parts.h"

#include <ctype.h>

#include "libutil/clock.h"
#include "libutil/escape.h"
#include "pp/export/gzip.h"
#include "pp/export/pprof_fields.h"
#include "pp/export/protobuf.h"
#include "pp/export/walk.h"

/*
 * Pyroscope refuses more than 16,000 samples, and cuts the inner end off a stack of over 1,000
 * frames. It allows 4 MiB, but its rate limit never lets more than 2 MiB through. A part ends once
 * it has FULL_SIZE, and the deepest stack of the longest names adds less than 1 MiB to that.
 */
#define MAX_SAMPLES 16000
#define MAX_DEPTH 1000
#define MAX_NAME_SIZE 900
#define FULL_SIZE (768 << 10)

#define OTHER "[other]"

/* A run of numbers, and the weight of the samples that have it. */
struct sum {
	uint32_t first, count;
	uint64_t weight;
};

struct sums {
	OP_VEC(struct sum) list;
	OP_VEC(uint32_t) numbers;
	struct op_index index;
};

/* A row is these, and then the names of its stack from the inside out. */
enum {
	ROW_EVENT,
	ROW_SERIES,
	ROW_STACK
};

struct encoder {
	const struct op_profile *profile;
	const struct op_push_settings *settings;
	struct op_time_range minute;
	struct op_strings names;
	uint32_t *titles;   /* by function: its name, or 0 until it is needed */
	struct sums series; /* a name for each label of the settings */
	struct sums rows;
	struct op_buffer word, escaped;
	bool failed;

	/* The part that is being filled. */
	struct op_strings strings;
	struct op_buffer out, message, inner;
	struct op_buffer has_location; /* a byte for each string */
	size_t nr_samples, strings_size;
	unsigned number;
};

static void free_sums(struct sums *sums)
{
	op_vec_free(&sums->list);
	op_vec_free(&sums->numbers);
	op_index_free(&sums->index);
}

static void free_encoder(struct encoder *enc)
{
	op_strings_free(&enc->names);
	free(enc->titles);
	free_sums(&enc->series);
	free_sums(&enc->rows);
	op_buffer_free(&enc->word);
	op_buffer_free(&enc->escaped);
	op_strings_free(&enc->strings);
	op_buffer_free(&enc->out);
	op_buffer_free(&enc->message);
	op_buffer_free(&enc->inner);
	op_buffer_free(&enc->has_location);
}

/* Adds @weight to the sum of @numbers, and returns its position. OP_NONE when out of memory. */
static uint32_t add_to(struct sums *sums, const uint32_t *numbers, uint32_t count, uint64_t weight)
{
	const struct sum fresh = { sums->numbers.count, count, weight };
	uint64_t hash = 0;

	for (uint32_t i = 0; i < count; i++)
		hash = op_hash(hash, numbers[i]);
	op_index_each(id, &sums->index, hash) {
		struct sum *sum = &sums->list.items[id];

		if (sum->count == count &&
		    !memcmp(sums->numbers.items + sum->first, numbers, count * sizeof(*numbers))) {
			sum->weight += weight;
			return id;
		}
	}
	for (uint32_t i = 0; i < count; i++)
		if (!op_vec_push(&sums->numbers, numbers[i]))
			return OP_NONE;
	if (!op_vec_push(&sums->list, fresh) ||
	    !op_index_add(&sums->index, hash, sums->list.count - 1))
		return OP_NONE;
	return sums->list.count - 1;
}

/* The number of @text, as UTF-8 of a size that fits a label too. The empty name is 0. */
static uint32_t name(struct encoder *enc, const char *text)
{
	op_buffer_resize(&enc->escaped, 0);
	op_escape(&enc->escaped, text ?: "");

	const char *escaped = op_buffer_text(&enc->escaped);
	size_t size = OP_MIN(enc->escaped.size, (size_t)MAX_NAME_SIZE);

	while (size && (escaped[size] & 0xc0) == 0x80)
		size--;

	uint32_t id = op_strings_add(&enc->names, escaped, size);

	enc->failed |= id == OP_NONE || enc->escaped.failed || enc->word.failed;
	return id == OP_NONE ? 0 : id;
}

/* The same for the text in @enc->word, which it empties. */
static uint32_t word(struct encoder *enc)
{
	uint32_t id = name(enc, op_buffer_text(&enc->word));

	op_buffer_resize(&enc->word, 0);
	return id;
}

static uint32_t label_of(struct encoder *enc, const struct op_sample *sample, enum op_by key)
{
	if (key == OP_BY_PROCESS)
		return name(enc, op_profile_application(enc->profile, sample).brief);
	if (key != OP_BY_DOMAIN)
		return name(enc, op_key_text(enc->profile->data, &sample->key, key));
	op_put_domain_title(&enc->word, enc->profile->data, sample->key.domain);
	return word(enc);
}

static uint32_t title_of(struct encoder *enc, uint32_t function)
{
	if (!enc->titles[function]) {
		op_put_function_title(&enc->word, enc->profile, function);
		enc->titles[function] = word(enc);
	}
	return enc->titles[function];
}

/* The process is the outermost frame, so that it shows without a series of its own. */
static struct op_error *add_row(void *arg, const struct op_trace *trace)
{
	struct encoder *enc = arg;
	const struct op_keys *keys = &enc->settings->labels;
	const struct op_sample *sample = trace->sample;
	const size_t depth = OP_MIN(trace->steps.count, (size_t)MAX_DEPTH - 3);
	uint32_t labels[OP_NR_KEYS], row[ROW_STACK + MAX_DEPTH], count = ROW_STACK;

	for (size_t i = 0; i < keys->count; i++)
		labels[i] = label_of(enc, sample, keys->list[i]);
	row[ROW_EVENT] = sample->key.event;
	row[ROW_SERIES] = add_to(&enc->series, labels, keys->count, sample->count);
	for (size_t i = 0; i < depth; i++)
		row[count++] = title_of(enc, trace->steps.items[i].function);
	if (sample->key.flags & OP_SAMPLE_TRUNCATED || depth < trace->steps.count)
		row[count++] = name(enc, OP_MARK_TRUNCATED);
	if (sample->key.flags & OP_SAMPLE_ESTIMATED)
		row[count++] = name(enc, OP_MARK_ESTIMATED);
	row[count++] = label_of(enc, sample, OP_BY_PROCESS);
	OP_TRY_ALLOC(row[ROW_SERIES] != OP_NONE &&
		     add_to(&enc->rows, row, count, sample->weight) != OP_NONE);
	return NULL;
}

static int compare_busiest_first(const void *a, const void *b)
{
	const struct sum *x = a, *y = b;

	return OP_COMPARE(y->weight, x->weight) ?: OP_COMPARE(x->first, y->first);
}

/* All but the busiest series get the same labels, and so become one. */
static struct op_error *bound_series(struct encoder *enc)
{
	const size_t count = enc->series.list.count;
	const uint32_t other = name(enc, OTHER);

	if (count <= enc->settings->max_series)
		return NULL;

	op_autofree struct sum *ranked = calloc(count, sizeof(*ranked));

	OP_TRY_ALLOC(ranked);
	memcpy(ranked, enc->series.list.items, count * sizeof(*ranked));
	qsort(ranked, count, sizeof(*ranked), compare_busiest_first);
	for (size_t i = enc->settings->max_series - 1; i < count; i++)
		for (uint32_t label = 0; label < ranked[i].count; label++)
			enc->series.numbers.items[ranked[i].first + label] = other;
	return NULL;
}

/* The number of @text in the part's string table. */
static uint32_t string(struct encoder *enc, const char *text)
{
	const size_t known = enc->strings.list.count, size = strlen(text);
	uint32_t id = op_strings_add(&enc->strings, text, size);

	if (id == known) {
		enc->strings_size += size + 3;
		op_buffer_put(&enc->has_location, "", 1);
	}
	enc->failed |= id == OP_NONE || enc->has_location.failed;
	return enc->failed ? 0 : id;
}

/* A function and its one location have the number of their name, plus one, as their id. */
static uint32_t location(struct encoder *enc, const char *text)
{
	const uint32_t id = string(enc, text);

	if (enc->failed || enc->has_location.data[id])
		return id + 1;
	enc->has_location.data[id] = true;
	op_proto_number(&enc->message, FUNCTION_ID, id + 1);
	op_proto_number(&enc->message, FUNCTION_NAME, id);
	op_proto_move(&enc->out, PROFILE_FUNCTION, &enc->message);
	op_proto_number(&enc->message, LOCATION_ID, id + 1);
	op_proto_number(&enc->message, LOCATION_MAPPING, 1);
	op_proto_number(&enc->inner, LINE_FUNCTION, id + 1);
	op_proto_move(&enc->message, LOCATION_LINE, &enc->inner);
	op_proto_move(&enc->out, PROFILE_LOCATION, &enc->message);
	return id + 1;
}

static void put_type(struct encoder *enc, unsigned field, const struct op_event *event)
{
	const bool is_time = event->unit == OP_UNIT_NANOSECONDS;
	char type[sizeof(event->name)];

	/* The server refuses a hyphen here, and parts the names of its types with colons. */
	snprintf(type, sizeof(type), "%s",
		 is_time && event->measure == OP_MEASURE_CPU_TIME ? "cpu" : event->name);
	for (char *at = type; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	op_proto_number(&enc->message, TYPE_NAME, string(enc, type));
	op_proto_number(&enc->message, TYPE_UNIT, string(enc, is_time ? "nanoseconds" : "count"));
	op_proto_move(&enc->out, field, &enc->message);
}

static void begin_part(struct encoder *enc, const struct op_event *event)
{
	string(enc, "");
	put_type(enc, PROFILE_SAMPLE_TYPE, event);
	put_type(enc, PROFILE_PERIOD_TYPE, event);
	op_proto_number(&enc->out, PROFILE_PERIOD, event->count);
	/* Of the profiles with one series and one time, the server keeps only one. */
	op_proto_number(&enc->out, PROFILE_TIME, enc->minute.from_ns + enc->number * OP_NS_PER_MS);
	op_proto_number(&enc->out, PROFILE_DURATION, enc->minute.to_ns - enc->minute.from_ns);
	op_proto_number(&enc->message, MAPPING_ID, 1);
	op_proto_number(&enc->message, MAPPING_HAS_FUNCTIONS, true);
	op_proto_move(&enc->out, PROFILE_MAPPING, &enc->message);
}

static void put_label(struct encoder *enc, const char *key, uint32_t value)
{
	if (!value)
		return;
	op_proto_number(&enc->inner, LABEL_KEY, string(enc, key));
	op_proto_number(&enc->inner, LABEL_TEXT, string(enc, enc->names.list.items[value]));
	op_proto_move(&enc->message, SAMPLE_LABEL, &enc->inner);
}

static void put_row(struct encoder *enc, const struct sum *sum, uint32_t host)
{
	const uint32_t *row = enc->rows.numbers.items + sum->first;
	const struct sum *series = &enc->series.list.items[row[ROW_SERIES]];
	uint32_t locations[MAX_DEPTH];

	for (uint32_t i = ROW_STACK; i < sum->count; i++)
		locations[i - ROW_STACK] = location(enc, enc->names.list.items[row[i]]);
	for (uint32_t i = ROW_STACK; i < sum->count; i++)
		op_buffer_put_varint(&enc->inner, locations[i - ROW_STACK]);
	op_proto_move(&enc->message, SAMPLE_LOCATIONS, &enc->inner);
	op_buffer_put_varint(&enc->inner, sum->weight);
	op_proto_move(&enc->message, SAMPLE_VALUES, &enc->inner);
	put_label(enc, "host", host);
	for (uint32_t i = 0; i < series->count; i++)
		put_label(enc, op_key_word(enc->settings->labels.list[i]),
			  enc->series.numbers.items[series->first + i]);
	op_proto_move(&enc->out, PROFILE_SAMPLE, &enc->message);
	enc->nr_samples++;
}

static struct op_error *end_part(struct encoder *enc, op_part_visitor *visit, void *arg)
{
	op_autobuffer struct op_buffer packed = { 0 };

	op_vec_each(text, &enc->strings.list) {
		op_buffer_puts(&enc->message, *text);
		op_proto_move(&enc->out, PROFILE_STRING, &enc->message);
	}
	OP_TRY_ALLOC(!enc->failed && !enc->out.failed);
	OP_TRY(op_gzip(&enc->out, &packed));
	op_strings_free(&enc->strings);
	op_buffer_resize(&enc->out, 0);
	op_buffer_resize(&enc->has_location, 0);
	enc->nr_samples = enc->strings_size = 0;
	return visit(arg, enc->number++, &packed);
}

struct op_error *op_parts_encode(const struct op_profile *profile, struct op_time_range minute,
				 const struct op_push_settings *settings, op_part_visitor *visit,
				 void *arg)
{
	op_cleanup(free_encoder) struct encoder enc = { profile, settings, .minute = minute };

	enc.titles = calloc(profile->names->functions.count + 1, sizeof(*enc.titles));
	OP_TRY_ALLOC(enc.titles);
	name(&enc, "");

	const uint32_t host = name(&enc, settings->host ?: profile->data->setup.host);

	OP_TRY(op_walk(profile, add_row, &enc));
	OP_TRY(bound_series(&enc));
	OP_TRY_ALLOC(!enc.failed);
	for (uint32_t event = 0; event < profile->data->events.count; event++) {
		op_vec_each(row, &enc.rows.list) {
			if (!row->weight || enc.rows.numbers.items[row->first + ROW_EVENT] != event)
				continue;
			if (!enc.nr_samples)
				begin_part(&enc, &profile->data->events.items[event]);
			put_row(&enc, row, host);
			if (enc.nr_samples == MAX_SAMPLES ||
			    enc.out.size + enc.strings_size >= FULL_SIZE)
				OP_TRY(end_part(&enc, visit, arg));
		}
		if (enc.nr_samples)
			OP_TRY(end_part(&enc, visit, arg));
	}
	return NULL;
}
