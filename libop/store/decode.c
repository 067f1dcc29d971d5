// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/codec.h"

#include "libop/store/chunk.h"
#include "libop/store/decode_samples.h"
#include "libop/store/terms.h"

#define MAX_DOMAINS 32768
#define MAX_TERMS 256 /* in each table of them */

static uint32_t get_u32(struct op_decoder *decoder)
{
	return get_below(decoder, UINT64_C(1) << 32);
}

static uint32_t added(struct op_decoder *decoder, uint32_t id)
{
	if (id == OP_NONE)
		op_decoder_fail(decoder, op_error_no_memory());
	return id;
}

static uint32_t get_string(struct op_decoder *decoder)
{
	const char *text = op_cursor_string(&decoder->in);

	if (strlen(text) > OP_MAX_STRING_SIZE)
		op_decoder_fail(decoder, op_error_new(OP_ERR_LIMIT,
						      "a name is longer than the limit of %d bytes",
						      OP_MAX_STRING_SIZE));
	return added(decoder, op_slice_string(decoder->slice, text));
}

static const char *get_text(struct op_decoder *decoder)
{
	return op_slice_text(decoder->slice, get_string(decoder));
}

static struct op_term get_term(struct op_decoder *decoder, uint32_t nr_classes)
{
	struct op_term term = { .name = get_text(decoder) };

	term.class_id = get_below(decoder, nr_classes);
	if (!op_term_name_is_valid(term.name))
		op_cursor_fail(&decoder->in);
	return term;
}

static void get_terms(struct op_decoder *decoder)
{
	uint64_t version = get(decoder);

	if (version != OP_FORMAT_VERSION)
		op_decoder_fail(decoder, op_format_unsupported(version));
	GET_TABLE(decoder, &decoder->sources, 3, MAX_TERMS);
	op_vec_each(source, &decoder->sources) {
		struct op_term term = get_term(decoder, OP_NR_SOURCE_CLASSES);

		*source = added(decoder, op_slice_source(decoder->slice, &term));
	}
	GET_TABLE(decoder, &decoder->outcomes, 5, MAX_TERMS);
	op_vec_each(outcome, &decoder->outcomes) {
		struct op_term term = get_term(decoder, OP_NR_OUTCOME_CLASSES);

		term.text = get_text(decoder);
		term.advice = get_text(decoder);
		*outcome = added(decoder, op_slice_outcome(decoder->slice, &term));
	}
	GET_TABLE(decoder, &decoder->kinds, 3, MAX_TERMS);
	op_vec_each(kind, &decoder->kinds)
		*kind = get_term(decoder, OP_NR_IMAGE_CLASSES);
}

/* Format 1 stores the numbers of the enums, as far as they went then. */
static struct op_error *assume_old_terms(struct op_decoder *decoder)
{
	for (uint32_t source = 0; source <= OP_SOURCE_OPROFILE; source++)
		OP_TRY_ALLOC(op_vec_push(&decoder->sources, source));
	for (uint32_t outcome = 0; outcome <= OP_MISSED_RECORDS; outcome++)
		OP_TRY_ALLOC(op_vec_push(&decoder->outcomes, outcome));
	for (uint32_t kind = 0; kind < OP_NR_IMAGE_CLASSES; kind++)
		OP_TRY_ALLOC(op_vec_push(&decoder->kinds,
					 op_image_kind_term(&(struct op_image){ .kind = kind })));
	return NULL;
}

static void get_setup(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;

	slice->start_ns = get(decoder);
	slice->end_ns = get(decoder);
	slice->sampled_ns = get(decoder);
	slice->setup.host = get_text(decoder);
	slice->setup.kernel_release = get_text(decoder);
	slice->setup.cpu_name = get_text(decoder);
	slice->setup.cpu_khz = get(decoder);
	slice->setup.separate = get_u32(decoder);
	slice->setup.callgraph = get_u32(decoder);
	if (decoder->version > 1) {
		slice->setup.architecture = get_text(decoder);
		slice->setup.has_threads = get_below(decoder, 2);
	}
	if (decoder->version > 1 && decoder->in.left) {
		slice->setup.follows_frame_pointers = get_below(decoder, 2);
		slice->setup.stack_size = get_u32(decoder);
	}
	if (decoder->version > 1 && decoder->in.left) {
		slice->setup.merged_s = get_u32(decoder);
		slice->setup.thinned = get_u32(decoder);
	}
	if (slice->end_ns < slice->start_ns)
		op_cursor_fail(&decoder->in);
}

static void get_events(struct op_decoder *decoder)
{
	GET_TABLE(decoder, &decoder->slice->events, 7, UINT8_MAX + 1);
	op_vec_each(event, &decoder->slice->events) {
		snprintf(event->name, sizeof(event->name), "%s", get_text(decoder));
		snprintf(event->description, sizeof(event->description), "%s", get_text(decoder));
		snprintf(event->mask_description, sizeof(event->mask_description), "%s",
			 get_text(decoder));
		event->count = get(decoder);
		event->mask = get(decoder);
		event->unit = get_below(decoder, OP_UNIT_NANOSECONDS + 1);

		uint64_t flags = get(decoder);

		event->kernel = flags & OP_EVENT_KERNEL;
		event->user = flags & OP_EVENT_USER;
		event->guide = flags & OP_EVENT_GUIDE;
	}
	op_vec_each(event, &decoder->slice->events)
		event->measure = decoder->version > 1
					 ? get_below(decoder, OP_MEASURE_OCCURRENCES + 1)
					 : op_counter_measure(event);
}

static void get_domains(struct op_decoder *decoder)
{
	GET_TABLE(decoder, &decoder->slice->domains, 25, MAX_DOMAINS);
	op_vec_each(domain, &decoder->slice->domains) {
		domain->id = get_u32(decoder);
		domain->name = get_text(decoder);
		op_cursor_copy(&decoder->in, domain->uuid, sizeof(domain->uuid));
		domain->boot = get(decoder);
		domain->local = get_below(decoder, 2);
		domain->type = get_below(decoder, OP_DOMAIN_HVM + 1);
		domain->vcpus = get_u32(decoder);
		domain->cpu_ns = get(decoder);
		domain->paused_ns = get(decoder);
		for (uint64_t count; (count = get(decoder));) {
			struct op_tally *tally =
				&domain->tally[GET_ITEM(decoder, &decoder->sources)];

			tally->of[GET_ITEM(decoder, &decoder->outcomes)] += count;
		}
	}
}

static void get_notes(struct op_decoder *decoder)
{
	GET_TABLE(decoder, &decoder->slice->notes, 3, OP_MAX_WIDE_ROWS);
	op_vec_each(note, &decoder->slice->notes) {
		note->kind = get_below(decoder, OP_NOTE_APPORTIONED + 1);
		note->text = get_text(decoder);
		note->amount = get(decoder);
	}
}

static void get_strings(struct op_decoder *decoder)
{
	GET_TABLE(decoder, &decoder->strings, 1, OP_MAX_ROWS);
	op_vec_each(id, &decoder->strings)
		*id = get_string(decoder);
}

/* The parts of later releases are passed over. */
static void get_fingerprint(struct op_decoder *decoder, struct op_fingerprint *fingerprint)
{
	uint64_t present = get(decoder);

	for (unsigned i = 0; present; i++, present >>= 1) {
		uint32_t part = present & 1 ? get_u32(decoder) : 0;

		if (i < OP_NR_PARTS)
			fingerprint->parts[i] = part;
	}
}

static void get_images(struct op_decoder *decoder)
{
	GET_TABLE(decoder, &decoder->slice->images, 13, OP_MAX_WIDE_ROWS);
	op_vec_each(image, &decoder->slice->images) {
		struct op_identity *identity = &image->identity;
		const struct op_term *kind = &GET_ITEM(decoder, &decoder->kinds);

		if (decoder->in.failed)
			return;
		op_image_set_kind(image, kind);
		image->flags = get_u32(decoder);
		image->domain = get_optional(decoder, decoder->slice->domains.count);
		image->path = get_text(decoder);
		identity->build_id.size = get_below(decoder, OP_BUILD_ID_MAX + 1);
		op_cursor_copy(&decoder->in, identity->build_id.bytes, identity->build_id.size);
		identity->device = get(decoder);
		identity->inode = get(decoder);
		identity->size = get(decoder);
		identity->mtime_ns = get(decoder);
		image->tgid = get_u32(decoder);
		image->start = get(decoder);
		image->end = get(decoder);
		image->why_unnamed = get_text(decoder);
	}
	if (decoder->version > 1 && decoder->in.left)
		op_vec_each(image, &decoder->slice->images)
			get_fingerprint(decoder, &image->identity.fingerprint);
}

static void get_symbols(struct op_decoder *decoder)
{
	uint64_t start = 0;

	GET_TABLE(decoder, &decoder->slice->symbols, 3, OP_MAX_ROWS);
	op_vec_each(symbol, &decoder->slice->symbols) {
		symbol->start = start += op_unfold_sign(get(decoder));
		symbol->size = get(decoder);
	}
	op_vec_each(symbol, &decoder->slice->symbols)
		symbol->name = get_text(decoder);
}

static void get_frames(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;
	uint64_t image = 0, symbol = 0;

	GET_TABLE(decoder, &slice->frames, 3, OP_MAX_ROWS);
	op_vec_each(frame, &slice->frames)
		frame->image = image = below(decoder, image + get(decoder), slice->images.count);
	op_vec_each(frame, &slice->frames) {
		bool continues = frame > slice->frames.items && frame[-1].image == frame->image;

		frame->offset = get(decoder) + (continues ? frame[-1].offset : 0);
	}
	op_vec_each(frame, &slice->frames) {
		symbol = below(decoder, symbol + op_unfold_sign(get(decoder)),
			       slice->symbols.count + 1);
		frame->symbol = symbol - 1;
	}
}

static void get_stacks(struct op_decoder *decoder)
{
	struct op_slice *slice = decoder->slice;
	uint32_t path[OP_MAX_STACK_DEPTH] = { 0 }, depth = 0;

	GET_TABLE(decoder, &slice->stacks, 2, OP_MAX_ROWS);
	/* Until the second column is read, a stack's frame holds its elder sibling. */
	op_vec_each(stack, &slice->stacks) {
		uint32_t climbed = get_below(decoder, depth + 1);

		depth -= climbed;
		if (depth == OP_MAX_STACK_DEPTH) {
			op_decoder_fail(
				decoder,
				op_error_new(OP_ERR_LIMIT,
					     "a stack is deeper than the limit of %d frames",
					     OP_MAX_STACK_DEPTH));
			return;
		}
		stack->caller = depth ? path[depth - 1] : OP_NONE;
		stack->frame = climbed ? path[depth] : OP_NONE;
		path[depth++] = stack - slice->stacks.items;
	}
	op_vec_each(stack, &slice->stacks) {
		uint32_t elder_frame =
			stack->frame == OP_NONE ? 0 : slice->stacks.items[stack->frame].frame;

		stack->frame = below(decoder, elder_frame + get(decoder), slice->frames.count);
	}
}

static void get_coverage(struct op_decoder *decoder)
{
	decoder->slice->setup.unfiltered = get_below(decoder, 2);
	op_vec_each(domain, &decoder->slice->domains) {
		domain->serves = get_u32(decoder);
		domain->looks.count = get(decoder);
		domain->looks.samples = get(decoder);
		domain->looks.squares = get(decoder);
		domain->looks.largest = get(decoder);
	}
	if (decoder->version == 1)
		return;
	op_vec_each(domain, &decoder->slice->domains)
		domain->kernel_cpu_ns = get(decoder);
	for (int part = 0; part < OP_NR_ACCOUNT_PARTS && decoder->in.left; part++)
		op_vec_each(domain, &decoder->slice->domains)
			domain->account[part] = get(decoder);
}

/* Whether to read as far as @section. Sections after the last that we know are passed over. */
static bool is_wanted(const struct op_decoder *decoder, enum op_section section,
		      enum op_slice_detail detail, const struct op_cursor *rest)
{
	if (decoder->version == 1)
		return section < OP_SECTION_COVERAGE ||
		       (section == OP_SECTION_COVERAGE && rest->left);
	if (section == OP_SECTION_THREADS)
		return detail >= OP_DETAIL_THREADS ||
		       decoder->slice->setup.separate & OP_SEPARATE_THREAD;
	return section < OP_SECTION_THREADS ||
	       (section == OP_SECTION_SECONDS && detail == OP_DETAIL_SECONDS);
}

struct op_error *op_slice_decode(const void *bytes, size_t size, enum op_slice_detail detail,
				 struct op_slice **ret)
{
	static void (*const readers[OP_SECTION_LAST + 1])(struct op_decoder *) = {
		[OP_SECTION_TERMS] = get_terms,
		[OP_SECTION_SETUP] = get_setup,
		[OP_SECTION_EVENTS] = get_events,
		[OP_SECTION_DOMAINS] = get_domains,
		[OP_SECTION_NOTES] = get_notes,
		[OP_SECTION_STRINGS] = get_strings,
		[OP_SECTION_IMAGES] = get_images,
		[OP_SECTION_SYMBOLS] = get_symbols,
		[OP_SECTION_FRAMES] = get_frames,
		[OP_SECTION_STACKS] = get_stacks,
		[OP_SECTION_OLD_SAMPLES] = op_decode_old_samples,
		[OP_SECTION_COVERAGE] = get_coverage,
		[OP_SECTION_LABELS] = op_decode_labels,
		[OP_SECTION_PROGRAMS] = op_decode_programs,
		[OP_SECTION_CIRCUMSTANCES] = op_decode_circumstances,
		[OP_SECTION_TOTALS] = op_decode_totals,
		[OP_SECTION_THREADS] = op_decode_threads,
		[OP_SECTION_SECONDS] = op_decode_seconds,
	};
	op_cleanup(op_decoder_free) struct op_decoder decoder = { .slice = op_slice_new() };
	struct op_cursor in = op_cursor_of(bytes, size), start = in;
	bool is_old = op_cursor_varint(&start) != OP_SECTION_TERMS;

	OP_TRY_ALLOC(decoder.slice);
	decoder.version = is_old ? 1 : OP_FORMAT_VERSION;
	if (is_old)
		OP_TRY(assume_old_terms(&decoder));
	for (unsigned section = 0; is_wanted(&decoder, section, detail, &in); section++) {
		if (section == (is_old ? OP_SECTION_TERMS : OP_SECTION_OLD_SAMPLES))
			continue;
		if (op_cursor_varint(&in) != section || in.failed)
			return op_error_new(OP_ERR_CORRUPT, "section %u is missing", section);
		decoder.in = op_cursor_take(&in, op_cursor_varint(&in));
		readers[section](&decoder);
		if (decoder.error)
			return op_steal(decoder.error);
		if (decoder.in.failed)
			return op_error_new(OP_ERR_CORRUPT, "section %u is malformed", section);
	}
	*ret = op_steal(decoder.slice);
	return NULL;
}
