// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * pprof's profile.proto. Images become mappings, frames locations and functions functions, each
 * with its position plus one as its id, but the program changes places with the first image. The
 * two marks take the ids after those.
 */
#include <inttypes.h>

#include "libop/store/tally.h"
#include "libutil/escape.h"
#include "libutil/intern.h"
#include "pp/export/export.h"
#include "pp/export/gzip.h"
#include "pp/export/pprof_fields.h"
#include "pp/export/protobuf.h"
#include "pp/export/walk.h"

static const struct {
	enum op_sample_flag flag;
	const char *name;
} marks[] = {
	{ OP_SAMPLE_TRUNCATED, OP_MARK_TRUNCATED },
	{ OP_SAMPLE_ESTIMATED, OP_MARK_ESTIMATED },
};

struct encoder {
	const struct op_profile *profile;
	const struct op_slice *slice;
	struct op_walked_events events;
	uint32_t program; /* the image that pprof is to head its reports with */
	struct op_strings strings;
	/* The profile, a message in it, a message in that, and a string before and after escaping.
	 */
	struct op_buffer out, message, inner, word, escaped;
};

static void encoder_free(struct encoder *enc)
{
	op_strings_free(&enc->strings);
	op_buffer_free(&enc->out);
	op_buffer_free(&enc->message);
	op_buffer_free(&enc->inner);
	op_buffer_free(&enc->word);
	op_buffer_free(&enc->escaped);
}

/* The number of @text in the string table, which must be UTF-8 and ends up on terminals. */
static uint32_t string(struct encoder *enc, const char *text)
{
	op_buffer_resize(&enc->escaped, 0);
	op_escape(&enc->escaped, text ? text : "");

	uint32_t id =
		op_strings_add(&enc->strings, op_buffer_text(&enc->escaped), enc->escaped.size);

	enc->out.failed |= id == OP_NONE || enc->escaped.failed || enc->word.failed;
	return id;
}

/* The same for the text in @enc->word, which it empties. */
static uint32_t word(struct encoder *enc)
{
	uint32_t id = string(enc, op_buffer_text(&enc->word));

	op_buffer_resize(&enc->word, 0);
	return id;
}

static void put_type(struct encoder *enc, unsigned field, uint32_t name, const char *unit)
{
	op_proto_number(&enc->message, TYPE_NAME, name);
	op_proto_number(&enc->message, TYPE_UNIT, string(enc, unit));
	op_proto_move(&enc->out, field, &enc->message);
}

/* Two values for each event. Servers know a CPU profile by the names "samples" and "cpu". */
static void put_types(struct encoder *enc, unsigned column)
{
	const struct op_event *event = &enc->slice->events.items[enc->events.event[column]];
	bool alone = enc->events.count == 1, is_time = event->unit == OP_UNIT_NANOSECONDS;
	const char *unit = is_time ? "nanoseconds" : "count";

	op_put_event_title(&enc->word, enc->slice, &enc->events, column);

	bool is_cpu = alone && is_time && event->measure == OP_MEASURE_CPU_TIME;
	uint32_t weight = string(enc, is_cpu ? "cpu" : op_buffer_text(&enc->word));

	if (alone)
		op_buffer_resize(&enc->word, 0);
	op_buffer_puts(&enc->word, alone ? "samples" : "_samples");

	uint32_t samples = word(enc);

	put_type(enc, PROFILE_SAMPLE_TYPE, samples, "count");
	put_type(enc, PROFILE_SAMPLE_TYPE, weight, unit);
	if (column == 0) {
		op_proto_number(&enc->out, PROFILE_DEFAULT_SAMPLE_TYPE,
				event->measure == OP_MEASURE_WAITING_TIME ? weight : samples);
		put_type(enc, PROFILE_PERIOD_TYPE, weight, unit);
		op_proto_number(&enc->out, PROFILE_PERIOD, event->count);
	}
}

static void put_label(struct encoder *enc, const char *key, uint32_t text)
{
	if (!text)
		return;
	op_proto_number(&enc->inner, LABEL_KEY, string(enc, key));
	op_proto_number(&enc->inner, LABEL_TEXT, text);
	op_proto_move(&enc->message, SAMPLE_LABEL, &enc->inner);
}

static void put_domain_label(struct encoder *enc, const char *key, uint32_t domain)
{
	if (domain != OP_NONE)
		op_put_domain_title(&enc->word, enc->slice, domain);
	put_label(enc, key, word(enc));
}

/* As text, since pprof drops a numeric label of 0. */
static void put_id_label(struct encoder *enc, const char *key, uint32_t id)
{
	if (id != OP_NONE)
		op_buffer_printf(&enc->word, "%" PRIu32, id);
	put_label(enc, key, word(enc));
}

static void put_labels(struct encoder *enc, const struct op_sample *sample)
{
	const struct op_sample_key *key = &sample->key;

	put_label(enc, "host", string(enc, enc->slice->setup.host));
	put_domain_label(enc, "domain", key->domain);
	put_label(enc, "mode", string(enc, op_mode_word(key->mode)));
	put_label(enc, "application",
		  string(enc, op_profile_application(enc->profile, sample).brief));
	put_label(enc, "cgroup", string(enc, op_slice_text(enc->slice, key->cgroup)));
	put_domain_label(enc, "serves", key->serves);
	put_id_label(enc, "tgid", key->tgid);
	put_id_label(enc, "tid", key->tid);
	put_id_label(enc, "cpu", key->cpu);
	for (uint32_t rest = key->labels == OP_NONE ? 0 : OP_BY_LABELS; rest; rest &= rest - 1)
		put_label(enc, op_key_word(op_first_key(rest)),
			  string(enc, op_key_text(enc->slice, key, op_first_key(rest))));
}

static struct op_error *put_sample(void *arg, const struct op_trace *trace)
{
	struct encoder *enc = arg;
	const struct op_sample *sample = trace->sample;

	op_vec_each(step, &trace->steps)
		if (step->is_outermost)
			op_buffer_put_varint(&enc->inner, step->frame + 1);
	for (size_t i = 0; i < OP_ARRAY_SIZE(marks); i++)
		if (sample->key.flags & marks[i].flag)
			op_buffer_put_varint(&enc->inner, enc->slice->frames.count + 1 + i);
	op_proto_move(&enc->message, SAMPLE_LOCATIONS, &enc->inner);

	for (unsigned column = 0; column < enc->events.count; column++) {
		bool own = enc->events.event[column] == sample->key.event;

		op_buffer_put_varint(&enc->inner, own ? sample->count : 0);
		op_buffer_put_varint(&enc->inner, own ? sample->weight : 0);
	}
	op_proto_move(&enc->message, SAMPLE_VALUES, &enc->inner);
	put_labels(enc, sample);
	op_proto_move(&enc->out, PROFILE_SAMPLE, &enc->message);
	return op_buffer_check(&enc->out);
}

/* The program that has most of the first event, or where none is known, the image that has. */
static struct op_error *find_program(struct encoder *enc)
{
	const struct op_slice *slice = enc->slice;
	op_autofree struct share {
		uint64_t as_program, as_image;
	} *shares = calloc(slice->images.count + 1, sizeof(*shares));

	OP_TRY_ALLOC(shares);
	op_vec_each(sample, &slice->samples) {
		const struct op_sample_key *key = &sample->key;
		bool is_wait = slice->events.items[key->event].measure == OP_MEASURE_WAITING_TIME;
		uint64_t amount = is_wait ? sample->weight : sample->count;

		if (!op_sample_is_counted(sample) || key->event != enc->events.event[0])
			continue;
		shares[slice->frames.items[op_sample_frame(slice, sample)].image].as_image +=
			amount;
		if (key->application != OP_NONE &&
		    slice->images.items[key->application].kind == OP_IMAGE_FILE)
			shares[key->application].as_program += amount;
	}
	for (uint32_t i = 1; i < slice->images.count; i++) {
		const struct share *best = &shares[enc->program];

		if (shares[i].as_program != best->as_program
			    ? shares[i].as_program > best->as_program
			    : shares[i].as_image > best->as_image)
			enc->program = i;
	}
	return NULL;
}

/* pprof takes the first mapping for the program. Turns an image into a mapping, and back. */
static size_t with_program_first(const struct encoder *enc, size_t position)
{
	if (position == enc->program)
		return 0;
	return position ? position : enc->program;
}

/* A mapping of the whole address space tells pprof that addresses are those of the file. */
static void put_mapping(struct encoder *enc, size_t position)
{
	const size_t image = with_program_first(enc, position);
	const struct op_build_id *build_id = &enc->slice->images.items[image].identity.build_id;

	op_proto_number(&enc->message, MAPPING_ID, position + 1);
	op_proto_number(&enc->message, MAPPING_LIMIT, UINT64_MAX);
	op_proto_number(&enc->message, MAPPING_FILE,
			string(enc, enc->profile->labels[image].own.full));
	op_proto_number(&enc->message, MAPPING_BUILD_ID,
			string(enc, op_build_id_text(build_id).hex));
	op_proto_number(&enc->message, MAPPING_HAS_FUNCTIONS, true);
	op_proto_move(&enc->out, PROFILE_MAPPING, &enc->message);
}

static void put_line(struct encoder *enc, size_t function, uint32_t line)
{
	op_proto_number(&enc->inner, LINE_FUNCTION, function + 1);
	op_proto_number(&enc->inner, LINE_NUMBER, line);
	op_proto_move(&enc->message, LOCATION_LINE, &enc->inner);
}

static void put_location(struct encoder *enc, size_t frame)
{
	const struct op_place *places = enc->profile->names->places.items;

	op_proto_number(&enc->message, LOCATION_ID, frame + 1);
	op_proto_number(&enc->message, LOCATION_MAPPING,
			with_program_first(enc, enc->slice->frames.items[frame].image) + 1);
	op_proto_number(&enc->message, LOCATION_ADDRESS, places[frame].address);
	for (uint32_t at = frame; at != OP_NONE; at = places[at].outer)
		put_line(enc, enc->profile->representative[places[at].function], places[at].line);
	op_proto_move(&enc->out, PROFILE_LOCATION, &enc->message);
}

static void put_function(struct encoder *enc, size_t id)
{
	const struct op_function *function = &enc->profile->names->functions.items[id];

	op_put_function_title(&enc->word, enc->profile, id);
	op_proto_number(&enc->message, FUNCTION_ID, id + 1);
	op_proto_number(&enc->message, FUNCTION_NAME, word(enc));
	/* If the two are equal, pprof strips whatever looks like C++ brackets from the name. */
	if (function->raw_name && strcmp(function->raw_name, function->name) != 0)
		op_proto_number(&enc->message, FUNCTION_SYSTEM_NAME,
				string(enc, function->raw_name));
	op_proto_number(&enc->message, FUNCTION_FILE, string(enc, function->file));
	op_proto_number(&enc->message, FUNCTION_START_LINE, function->line);
	op_proto_move(&enc->out, PROFILE_FUNCTION, &enc->message);
}

static void put_mark(struct encoder *enc, size_t mark)
{
	size_t function = enc->profile->names->functions.count + mark;

	op_proto_number(&enc->message, FUNCTION_ID, function + 1);
	op_proto_number(&enc->message, FUNCTION_NAME, string(enc, marks[mark].name));
	op_proto_move(&enc->out, PROFILE_FUNCTION, &enc->message);

	op_proto_number(&enc->message, LOCATION_ID, enc->slice->frames.count + 1 + mark);
	put_line(enc, function, 0);
	op_proto_move(&enc->out, PROFILE_LOCATION, &enc->message);
}

static void put_code(struct encoder *enc)
{
	for (size_t i = 0; i < enc->slice->images.count; i++)
		put_mapping(enc, i);
	for (size_t i = 0; i < enc->slice->frames.count; i++)
		put_location(enc, i);
	for (size_t i = 0; i < enc->profile->names->functions.count; i++)
		if (enc->profile->representative[i] == i)
			put_function(enc, i);
	for (size_t i = 0; i < OP_ARRAY_SIZE(marks); i++)
		put_mark(enc, i);
}

static void put_comments(struct encoder *enc)
{
	struct op_tally tally = op_slice_tally(enc->slice);

	op_buffer_printf(&enc->word,
			 "samples: %" PRIu64 " taken, %" PRIu64 " stored, %" PRIu64
			 " lost, %" PRIu64 " discarded",
			 tally.of[OP_TAKEN], tally.of[OP_STORED], op_tally_lost(&tally),
			 op_tally_discarded(&tally));
	op_proto_number(&enc->out, PROFILE_COMMENT, word(enc));
	op_vec_each(note, &enc->slice->notes)
		op_proto_number(&enc->out, PROFILE_COMMENT, string(enc, note->text));
}

struct op_error *op_export_pprof(const struct op_export *export, FILE *out)
{
	if (export->baseline)
		return op_error_new(OP_ERR_USAGE, "a pprof file holds one profile, not a diff; "
						  "export each side, and use pprof -diff_base");

	op_cleanup(encoder_free) struct encoder enc = {
		.profile = export->profile,
		.slice = export->profile->data,
		.events = op_walk_events(export->profile),
	};

	OP_TRY(find_program(&enc));
	string(&enc, ""); /* the table must begin with it */
	for (unsigned column = 0; column < enc.events.count; column++)
		put_types(&enc, column);
	OP_TRY(op_walk(enc.profile, put_sample, &enc));
	put_code(&enc);
	put_comments(&enc);
	op_proto_number(&enc.out, PROFILE_TIME, enc.slice->start_ns);
	op_proto_number(&enc.out, PROFILE_DURATION, enc.slice->end_ns - enc.slice->start_ns);
	op_vec_each(text, &enc.strings.list) {
		op_buffer_puts(&enc.message, *text);
		op_proto_move(&enc.out, PROFILE_STRING, &enc.message);
	}
	OP_TRY(op_buffer_check(&enc.out));

	op_autobuffer struct op_buffer packed = { 0 };

	OP_TRY(op_gzip(&enc.out, &packed));
	fwrite(packed.data, 1, packed.size, out);
	return NULL;
}
