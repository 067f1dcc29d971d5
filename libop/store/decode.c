// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/codec.h"

#include "libop/store/sections.h"
#include "libutil/cursor.h"

#define MAX_DOMAINS 32768
#define MAX_IMAGES (1 << 19)
#define MAX_ROWS (1 << 22) /* of any other table */

struct decoder {
	struct op_slice *slice;
	struct op_cursor in; /* the current section */
	OP_VEC(uint32_t) strings;
	struct op_error *error; /* a better reason than "malformed" for the cursor's failure */
};

static void fail(struct decoder *decoder, struct op_error *err)
{
	if (decoder->in.failed)
		op_error_free(err);
	else
		decoder->error = err;
	op_cursor_fail(&decoder->in);
}

static uint64_t get(struct decoder *decoder)
{
	return op_cursor_varint(&decoder->in);
}

static uint64_t below(struct decoder *decoder, uint64_t value, uint64_t limit)
{
	if (value < limit)
		return value;
	op_cursor_fail(&decoder->in);
	return 0;
}

static uint64_t get_below(struct decoder *decoder, uint64_t limit)
{
	return below(decoder, get(decoder), limit);
}

static uint32_t get_u32(struct decoder *decoder)
{
	return get_below(decoder, UINT64_C(1) << 32);
}

/* Below @limit, or OP_NONE. */
static uint32_t get_optional(struct decoder *decoder, uint64_t limit)
{
	return get_below(decoder, limit + 1) - 1;
}

static uint32_t get_string(struct decoder *decoder)
{
	const char *text = op_cursor_string(&decoder->in);

	if (strlen(text) > OP_MAX_STRING_SIZE)
		fail(decoder,
		     op_error_new(OP_ERR_LIMIT, "a name is longer than the limit of %d bytes",
				  OP_MAX_STRING_SIZE));

	uint32_t id = op_slice_string(decoder->slice, text);

	if (id == OP_NONE)
		fail(decoder, op_error_no_memory());
	return id;
}

static const char *get_text(struct decoder *decoder)
{
	return op_slice_text(decoder->slice, get_string(decoder));
}

/*
 * Reads a table's length and allocates it. Every field takes at least a byte, so a length that the
 * section cannot hold is refused before any memory is spent on it.
 */
static void *get_table(struct decoder *decoder, size_t row_size, size_t nr_fields, size_t limit,
		       size_t *ret_count)
{
	uint64_t count = get(decoder);

	if (count > limit)
		fail(decoder, op_error_new(OP_ERR_LIMIT,
					   "a table has more than the limit of %zu rows", limit));
	count = below(decoder, count, decoder->in.left / nr_fields + 1);

	void *rows = calloc(count + 1, row_size);

	if (!rows)
		fail(decoder, op_error_no_memory());
	*ret_count = rows ? count : 0;
	return rows;
}

#define GET_TABLE(decoder, vec, nr_fields, limit)                                            \
	((vec)->items =                                                                      \
		 get_table(decoder, sizeof(*(vec)->items), nr_fields, limit, &(vec)->count), \
	 (vec)->capacity = (vec)->count)

static void get_setup(struct decoder *decoder)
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
	if (slice->end_ns < slice->start_ns)
		op_cursor_fail(&decoder->in);
}

static void get_events(struct decoder *decoder)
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
		event->measure = op_counter_measure(event);
	}
}

static void get_domains(struct decoder *decoder)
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
			struct op_tally *tally = &domain->tally[get_below(decoder, OP_NR_SOURCES)];

			tally->of[get_below(decoder, OP_NR_OUTCOMES)] = count;
		}
	}
}

static void get_notes(struct decoder *decoder)
{
	GET_TABLE(decoder, &decoder->slice->notes, 3, MAX_IMAGES);
	op_vec_each(note, &decoder->slice->notes) {
		note->kind = get_below(decoder, OP_NOTE_GAP + 1);
		note->text = get_text(decoder);
		note->amount = get(decoder);
	}
}

static void get_strings(struct decoder *decoder)
{
	GET_TABLE(decoder, &decoder->strings, 1, MAX_ROWS);
	op_vec_each(id, &decoder->strings)
		*id = get_string(decoder);
}

static void get_images(struct decoder *decoder)
{
	GET_TABLE(decoder, &decoder->slice->images, 13, MAX_IMAGES);
	op_vec_each(image, &decoder->slice->images) {
		struct op_identity *identity = &image->identity;

		image->kind = get_below(decoder, OP_IMAGE_UNPLACED + 1);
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
}

static void get_symbols(struct decoder *decoder)
{
	uint64_t start = 0;

	GET_TABLE(decoder, &decoder->slice->symbols, 3, MAX_ROWS);
	op_vec_each(symbol, &decoder->slice->symbols) {
		symbol->start = start += op_unfold_sign(get(decoder));
		symbol->size = get(decoder);
	}
	op_vec_each(symbol, &decoder->slice->symbols)
		symbol->name = get_text(decoder);
}

static void get_frames(struct decoder *decoder)
{
	struct op_slice *slice = decoder->slice;
	uint64_t image = 0, symbol = 0;

	GET_TABLE(decoder, &slice->frames, 3, MAX_ROWS);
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

static void get_stacks(struct decoder *decoder)
{
	struct op_slice *slice = decoder->slice;
	uint32_t path[OP_MAX_STACK_DEPTH] = { 0 }, depth = 0;

	GET_TABLE(decoder, &slice->stacks, 2, MAX_ROWS);
	/* Until the second column is read, a stack's frame holds its elder sibling. */
	op_vec_each(stack, &slice->stacks) {
		uint32_t climbed = get_below(decoder, depth + 1);

		depth -= climbed;
		if (depth == OP_MAX_STACK_DEPTH) {
			fail(decoder, op_error_new(OP_ERR_LIMIT,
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

static uint32_t get_string_reference(struct decoder *decoder)
{
	uint32_t rank = get_optional(decoder, decoder->strings.count);

	return rank == OP_NONE ? OP_NONE : decoder->strings.items[rank];
}

#define GET_COLUMN(field, value)             \
	op_vec_each(sample, &slice->samples) \
	sample->field = (value)

static void get_samples(struct decoder *decoder)
{
	struct op_slice *slice = decoder->slice;
	uint64_t stack = 0;

	GET_TABLE(decoder, &slice->samples, 15, MAX_ROWS);
	GET_COLUMN(key.stack, stack = below(decoder, stack + get(decoder), slice->stacks.count));
	GET_COLUMN(key.domain, get_below(decoder, slice->domains.count));
	GET_COLUMN(key.application, get_optional(decoder, slice->images.count));
	GET_COLUMN(key.comm, get_string_reference(decoder));
	GET_COLUMN(key.thread, OP_NONE);
	GET_COLUMN(key.labels, OP_NONE);
	GET_COLUMN(key.cgroup, get_string_reference(decoder));
	GET_COLUMN(key.serves, get_optional(decoder, slice->domains.count));
	GET_COLUMN(key.tgid, get_optional(decoder, OP_NONE));
	GET_COLUMN(key.tid, get_optional(decoder, OP_NONE));
	GET_COLUMN(key.cpu, get_optional(decoder, OP_NONE));
	GET_COLUMN(key.event, get_below(decoder, slice->events.count));
	GET_COLUMN(key.source, get_below(decoder, OP_NR_SOURCES));
	GET_COLUMN(key.mode, get_below(decoder, OP_MODE_UNKNOWN));
	GET_COLUMN(key.flags, get_below(decoder, UINT8_MAX + 1));
	op_vec_each(sample, &slice->samples) {
		if (sample->key.flags & OP_STORED_MODE_UNKNOWN)
			sample->key.mode = OP_MODE_UNKNOWN;
		sample->key.flags &= ~OP_STORED_MODE_UNKNOWN;
	}
	GET_COLUMN(count, get(decoder));
	if (!decoder->in.failed)
		GET_COLUMN(weight,
			   op_unfold_sign(get(decoder)) +
				   sample->count * slice->events.items[sample->key.event].count);
}

static void get_coverage(struct decoder *decoder)
{
	decoder->slice->setup.unfiltered = get_below(decoder, 2);
	op_vec_each(domain, &decoder->slice->domains) {
		domain->serves = get_u32(decoder);
		domain->looks.count = get(decoder);
		domain->looks.samples = get(decoder);
		domain->looks.squares = get(decoder);
		domain->looks.largest = get(decoder);
	}
}

static void decoder_free(struct decoder *decoder)
{
	op_slice_free(decoder->slice);
	op_vec_free(&decoder->strings);
	op_error_free(decoder->error);
}

struct op_error *op_slice_decode(const void *bytes, size_t size, struct op_slice **ret)
{
	static void (*const readers[])(struct decoder *) = {
		[OP_SECTION_SETUP] = get_setup,	      [OP_SECTION_EVENTS] = get_events,
		[OP_SECTION_DOMAINS] = get_domains,   [OP_SECTION_NOTES] = get_notes,
		[OP_SECTION_STRINGS] = get_strings,   [OP_SECTION_IMAGES] = get_images,
		[OP_SECTION_SYMBOLS] = get_symbols,   [OP_SECTION_FRAMES] = get_frames,
		[OP_SECTION_STACKS] = get_stacks,     [OP_SECTION_SAMPLES] = get_samples,
		[OP_SECTION_COVERAGE] = get_coverage,
	};
	op_cleanup(decoder_free) struct decoder decoder = { .slice = op_slice_new() };
	struct op_cursor in = op_cursor_of(bytes, size);

	OP_TRY_ALLOC(decoder.slice);
	/* What follows the last section that we know was added by a later release. */
	for (unsigned section = OP_SECTION_SETUP; section <= OP_SECTION_LAST; section++) {
		if (section == OP_SECTION_COVERAGE && !in.left)
			break;
		if (op_cursor_varint(&in) != section)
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
