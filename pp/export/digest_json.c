// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/export/digest_json.h"

#include "pp/export/json_summary.h"
#include "pp/export/json_text.h"
#include "pp/profile/short_stacks.h"

struct writer {
	struct op_buffer *out;
	const struct op_digest *digest;
	struct op_digest_numbers numbers;
	uint32_t start; /* the second at which step 1 begins */
};

static void free_writer(struct writer *writer)
{
	op_digest_numbers_free(&writer->numbers);
}

static void put_advice(void *out, enum op_level level, const char *message)
{
	(void)level;
	op_json_string(out, NULL, message);
}

static uint32_t step_of(const struct writer *writer, uint32_t second)
{
	return second ? 1 + (second - writer->start) / writer->digest->step : 0;
}

static void put_runs(const struct writer *writer, const struct op_profile *profile)
{
	op_vec_each(run, &profile->recorded) {
		op_json_number(writer->out, NULL, step_of(writer, op_second_of(run->from_ns)));
		op_json_number(writer->out, NULL,
			       step_of(writer, op_last_second(run->from_ns, run->to_ns)) + 1);
	}
}

static struct op_error *put_side(const struct writer *writer, enum op_side side)
{
	const struct op_profile *profile = writer->digest->sides[side];
	struct op_buffer *out = writer->out;

	op_json_open_row(out);
	OP_TRY(op_json_put_summary(out, profile->data, &writer->digest->events[side]));
	op_json_open(out, "short_stacks", "[");
	OP_TRY(op_notices_short_stacks(profile, true, &(struct op_notifier){ put_advice, out }));
	op_buffer_puts(out, "]");
	op_json_open(out, "runs", "[");
	put_runs(writer, profile);
	op_buffer_puts(out, "]}");
	return NULL;
}

static void put_keys(const struct writer *writer)
{
	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		op_json_string(writer->out, NULL, op_key_word(key));
}

static void put_texts(const struct writer *writer)
{
	op_json_string(writer->out, NULL, NULL);
	for (size_t i = 0; i < writer->digest->texts.list.count; i++)
		if (writer->numbers.texts[i])
			op_json_string(writer->out, NULL, writer->digest->texts.list.items[i]);
}

static void put_image(const struct writer *writer, const struct op_digest_image *image)
{
	struct op_buffer *out = writer->out;

	op_json_open_row(out);
	op_json_string(out, "name", image->label.brief);
	op_json_string(out, "path", image->label.full);
	if (image->domain != OP_NONE)
		op_json_string(out, "domain", writer->digest->texts.list.items[image->domain]);
	if (image->mode != OP_MODE_UNKNOWN)
		op_json_string(out, "mode", op_mode_word(image->mode));
	op_json_open(out, "unnamed", "[");
	for (enum op_side side = 0; side < OP_NR_SIDES; side++) {
		op_json_open(out, NULL, "{");
		if (image->origins[side]) {
			op_json_text_if_any(out, "cause", image->origins[side]->cause);
			op_json_text_if_any(out, "remedy", image->origins[side]->remedy);
		}
		op_buffer_puts(out, "}");
	}
	op_buffer_puts(out, "]}");
}

static void put_images(const struct writer *writer)
{
	for (size_t i = 0; i < writer->digest->images.count; i++)
		if (writer->numbers.images[i])
			put_image(writer, &writer->digest->images.items[i]);
}

static void put_text(const struct writer *writer, uint32_t text)
{
	op_json_number(writer->out, NULL, text == OP_NONE ? 0 : writer->numbers.texts[text]);
}

static void put_functions(const struct writer *writer)
{
	struct op_buffer *out = writer->out;

	for (size_t i = OP_FOLDED + 1; i < writer->digest->functions.count; i++) {
		const struct op_digest_function *function = &writer->digest->functions.items[i];

		if (!writer->numbers.functions[i])
			continue;
		put_text(writer, function->name);
		op_json_number(out, NULL, writer->numbers.images[function->image] - 1);
		op_json_number(out, NULL, function->inlined | function->unnamed << 1);
		put_text(writer, function->file);
		op_json_number(out, NULL, function->line);
	}
}

static void put_callers(const struct writer *writer)
{
	const uint32_t *numbers = writer->numbers.calls;

	for (size_t i = 0; i < writer->digest->calls.list.count; i++) {
		uint32_t caller = writer->digest->calls.list.items[i].first;

		if (numbers[i])
			op_json_number(writer->out, NULL,
				       caller == OP_NONE ? 0 : numbers[i] - numbers[caller]);
	}
}

static void put_callees(const struct writer *writer)
{
	const struct op_pair *calls = writer->digest->calls.list.items;

	for (size_t i = 0; i < writer->digest->calls.list.count; i++)
		if (writer->numbers.calls[i])
			op_json_number(writer->out, NULL,
				       writer->numbers.functions[calls[i].second] - 1);
}

static void put_contexts(const struct writer *writer)
{
	struct op_buffer *out = writer->out;

	for (size_t i = 0; i < writer->digest->contexts.count; i++) {
		const struct op_context *context = &writer->digest->contexts.items[i];

		if (!writer->numbers.contexts[i])
			continue;
		op_json_open_row(out);
		op_json_number(out, "side", context->side);
		op_json_number(out, "event", context->event);
		op_json_number(out, "marks", context->marks);
		op_json_open(out, "values", "[");
		for (enum op_by key = 0; key < OP_NR_KEYS; key++)
			put_text(writer, context->values[key]);
		op_buffer_puts(out, "]}");
	}
}

static void put_row_calls(const struct writer *writer)
{
	op_vec_each(row, &writer->digest->rows.list)
		op_json_number(writer->out, NULL, writer->numbers.calls[row->first] - 1);
}

static void put_row_contexts(const struct writer *writer)
{
	op_vec_each(row, &writer->digest->rows.list)
		op_json_number(writer->out, NULL, writer->numbers.contexts[row->second] - 1);
}

static void put_row_ticks(const struct writer *writer)
{
	const op_ticks *ticks = &writer->digest->ticks;

	for (size_t row = 0, end = 0; row < writer->digest->rows.list.count; row++) {
		size_t first = end;

		while (end < ticks->count && ticks->items[end].sample == row)
			end++;
		op_json_number(writer->out, NULL, end - first);
	}
}

static void put_tick_steps(const struct writer *writer)
{
	op_vec_each(tick, &writer->digest->ticks)
		op_json_number(writer->out, NULL, step_of(writer, tick->second));
}

static void put_tick_counts(const struct writer *writer)
{
	op_vec_each(tick, &writer->digest->ticks)
		op_json_number(writer->out, NULL, tick->count);
}

static void put_tick_weights(const struct writer *writer)
{
	op_vec_each(tick, &writer->digest->ticks)
		op_json_number(writer->out, NULL, tick->weight);
}

/* The beginning of the earliest step that has a slice or a tick; 0 if nothing is dated. */
static uint32_t first_second(const struct op_digest *digest)
{
	uint32_t first = UINT32_MAX;

	for (enum op_side side = 0; side < OP_NR_SIDES && digest->sides[side]; side++)
		op_vec_each(run, &digest->sides[side]->recorded)
			first = OP_MIN(first, op_second_of(run->from_ns));
	op_vec_each(tick, &digest->ticks)
		if (tick->second)
			first = OP_MIN(first, tick->second);
	return first == UINT32_MAX ? 0 : first - first % digest->step;
}

struct op_error *op_digest_put_json(struct op_buffer *out, const struct op_digest *digest)
{
	/* Long tables go column by column, since like numbers compress best together. */
	static const struct {
		const char *key;
		void (*put)(const struct writer *writer);
	} arrays[] = {
		{ "keys", put_keys },
		{ "texts", put_texts },
		{ "images", put_images },
		{ "functions", put_functions },
		{ "contexts", put_contexts },
		{ "callers", put_callers },
		{ "callees", put_callees },
		{ "row_calls", put_row_calls },
		{ "row_contexts", put_row_contexts },
		{ "row_ticks", put_row_ticks },
		{ "tick_steps", put_tick_steps },
		{ "tick_counts", put_tick_counts },
		{ "tick_weights", put_tick_weights },
	};
	op_cleanup(free_writer) struct writer writer = { out, digest,
							 .start = first_second(digest) };

	OP_TRY(op_digest_number(digest, &digest->rows, &writer.numbers));
	op_json_number(out, "start_s", writer.start);
	op_json_number(out, "step_s", digest->step);
	op_json_bool(out, "parts_guests", digest->parts_guests);
	op_json_open(out, "sides", "[");
	for (enum op_side side = 0; side < OP_NR_SIDES && digest->sides[side]; side++)
		OP_TRY(put_side(&writer, side));
	op_buffer_puts(out, "]");
	for (size_t i = 0; i < OP_ARRAY_SIZE(arrays); i++) {
		op_buffer_puts(out, ",\n");
		op_json_open(out, arrays[i].key, "[");
		arrays[i].put(&writer);
		op_buffer_puts(out, "]");
	}
	return NULL;
}
