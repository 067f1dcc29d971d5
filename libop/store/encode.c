// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Frames are written by address, stacks as a walk of their tree, and samples by stack, a column at
 * a time. Neighbours then differ little, which is what makes a slice small.
 */
#include "libop/store/codec.h"

#include "libop/store/chunk.h"
#include "libop/store/encode_samples.h"
#include "libop/store/terms.h"

static void put_text(struct op_encoder *encoder, const char *text)
{
	op_buffer_put(&encoder->section, text, strlen(text) + 1);
}

/* Gives the next rank to each of the @count that is marked with a 0. Returns how many those are. */
static uint32_t rank_marked(uint32_t *ranks, size_t count)
{
	uint32_t next = 0;

	for (size_t i = 0; i < count; i++)
		if (ranks[i] != OP_NONE)
			ranks[i] = next++;
	return next;
}

static void mark_used_terms(struct op_encoder *encoder)
{
	memset(encoder->source_rank, 0xff, sizeof(encoder->source_rank));
	memset(encoder->outcome_rank, 0xff, sizeof(encoder->outcome_rank));
	op_vec_each(sample, &encoder->slice->samples)
		encoder->source_rank[sample->key.source] = 0;
	op_vec_each(domain, &encoder->slice->domains)
		for (int source = 0; source < OP_NR_SOURCES; source++)
			for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++)
				if (domain->tally[source].of[outcome])
					encoder->source_rank[source] =
						encoder->outcome_rank[outcome] = 0;
}

static void put_term(struct op_encoder *encoder, struct op_term term)
{
	put_text(encoder, term.name);
	put(encoder, term.class_id);
}

static struct op_error *put_image_kinds(struct op_encoder *encoder)
{
	const struct op_slice *slice = encoder->slice;
	op_autovec OP_VEC(const struct op_image *) firsts = { 0 }; /* of each kind */

	OP_TRY_ALLOC(encoder->kind_rank = op_new_positions(slice->images.count));
	op_vec_each(image, &slice->images) {
		size_t rank = 0;

		while (rank < firsts.count &&
		       (firsts.items[rank]->kind != image->kind ||
			firsts.items[rank]->unknown_kind != image->unknown_kind))
			rank++;
		if (rank == firsts.count)
			OP_TRY_ALLOC(op_vec_push(&firsts, image));
		encoder->kind_rank[image - slice->images.items] = rank;
	}
	put(encoder, firsts.count);
	op_vec_each(image, &firsts)
		put_term(encoder, op_image_kind_term(*image));
	return NULL;
}

/* Only those that the slice uses. */
static struct op_error *put_terms(struct op_encoder *encoder)
{
	mark_used_terms(encoder);
	put(encoder, OP_FORMAT_VERSION);
	put(encoder, rank_marked(encoder->source_rank, OP_NR_SOURCES));
	for (int source = 0; source < OP_NR_SOURCES; source++)
		if (encoder->source_rank[source] != OP_NONE)
			put_term(encoder, op_slice_source_term(encoder->slice, source));
	put(encoder, rank_marked(encoder->outcome_rank, OP_NR_OUTCOMES));
	for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
		struct op_term term = op_slice_outcome_term(encoder->slice, outcome);

		if (encoder->outcome_rank[outcome] == OP_NONE)
			continue;
		put_term(encoder, term);
		put_text(encoder, term.text);
		put_text(encoder, term.advice ?: "");
	}
	return put_image_kinds(encoder);
}

static struct op_error *put_setup(struct op_encoder *encoder)
{
	const struct op_slice *slice = encoder->slice;

	put(encoder, slice->start_ns);
	put(encoder, slice->end_ns);
	put(encoder, slice->sampled_ns);
	put_text(encoder, slice->setup.host);
	put_text(encoder, slice->setup.kernel_release);
	put_text(encoder, slice->setup.cpu_name);
	put(encoder, slice->setup.cpu_khz);
	put(encoder, slice->setup.separate);
	put(encoder, slice->setup.callgraph);
	put_text(encoder, slice->setup.architecture);
	put(encoder, slice->setup.has_threads);
	put(encoder, slice->setup.follows_frame_pointers);
	put(encoder, slice->setup.stack_size);
	if (slice->setup.merged_s) {
		put(encoder, slice->setup.merged_s);
		put(encoder, slice->setup.thinned);
	}
	return NULL;
}

static struct op_error *put_events(struct op_encoder *encoder)
{
	put(encoder, encoder->slice->events.count);
	op_vec_each(event, &encoder->slice->events) {
		put_text(encoder, event->name);
		put_text(encoder, event->description);
		put_text(encoder, event->mask_description);
		put(encoder, event->count);
		put(encoder, event->mask);
		put(encoder, event->unit);
		put(encoder, (event->kernel ? OP_EVENT_KERNEL : 0) |
				     (event->user ? OP_EVENT_USER : 0) |
				     (event->guide ? OP_EVENT_GUIDE : 0));
	}
	op_vec_each(event, &encoder->slice->events)
		put(encoder, event->measure);
	return NULL;
}

static void put_tallies(struct op_encoder *encoder, const struct op_domain *domain)
{
	for (int source = 0; source < OP_NR_SOURCES; source++) {
		for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
			if (!domain->tally[source].of[outcome])
				continue;
			put(encoder, domain->tally[source].of[outcome]);
			put(encoder, encoder->source_rank[source]);
			put(encoder, encoder->outcome_rank[outcome]);
		}
	}
	put(encoder, 0);
}

static struct op_error *put_domains(struct op_encoder *encoder)
{
	put(encoder, encoder->slice->domains.count);
	op_vec_each(domain, &encoder->slice->domains) {
		put(encoder, domain->id);
		put_text(encoder, domain->name);
		op_buffer_put(&encoder->section, domain->uuid, sizeof(domain->uuid));
		put(encoder, domain->boot);
		put(encoder, domain->local);
		put(encoder, domain->type);
		put(encoder, domain->vcpus);
		put(encoder, domain->cpu_ns);
		put(encoder, domain->paused_ns);
		put_tallies(encoder, domain);
	}
	return NULL;
}

static struct op_error *put_notes(struct op_encoder *encoder)
{
	put(encoder, encoder->slice->notes.count);
	op_vec_each(note, &encoder->slice->notes) {
		put(encoder, note->kind);
		put_text(encoder, note->text);
		put(encoder, note->amount);
	}
	return NULL;
}

/* Only those that samples and labels refer to: all others are written where they are used. */
static struct op_error *put_strings(struct op_encoder *encoder)
{
	const struct op_slice *slice = encoder->slice;

	OP_TRY_ALLOC(encoder->string_rank = op_new_positions(slice->strings.list.count));
	op_vec_each(sample, &slice->samples) {
		const uint32_t ids[] = { sample->key.comm, sample->key.thread, sample->key.cgroup };

		for (size_t i = 0; i < OP_ARRAY_SIZE(ids); i++)
			if (ids[i] != OP_NONE)
				encoder->string_rank[ids[i]] = 0;
	}
	op_vec_each(set, &slice->labels)
		encoder->string_rank[set->key] = encoder->string_rank[set->value] = 0;
	put(encoder, rank_marked(encoder->string_rank, slice->strings.list.count));
	for (size_t id = 0; id < slice->strings.list.count; id++)
		if (encoder->string_rank[id] != OP_NONE)
			put_text(encoder, op_slice_text(slice, id));
	return NULL;
}

static void put_fingerprint(struct op_encoder *encoder, const struct op_fingerprint *fingerprint)
{
	uint64_t present = 0;

	for (unsigned i = 0; i < OP_NR_PARTS; i++)
		present |= (uint64_t)(fingerprint->parts[i] != 0) << i;
	put(encoder, present);
	for (unsigned i = 0; i < OP_NR_PARTS; i++)
		if (fingerprint->parts[i])
			put(encoder, fingerprint->parts[i]);
}

static struct op_error *put_images(struct op_encoder *encoder)
{
	put(encoder, encoder->slice->images.count);
	op_vec_each(image, &encoder->slice->images) {
		const struct op_identity *identity = &image->identity;

		put(encoder, encoder->kind_rank[image - encoder->slice->images.items]);
		put(encoder, image->flags);
		put_optional(encoder, image->domain);
		put_text(encoder, image->path);
		put(encoder, identity->build_id.size);
		op_buffer_put(&encoder->section, identity->build_id.bytes, identity->build_id.size);
		put(encoder, identity->device);
		put(encoder, identity->inode);
		put(encoder, identity->size);
		put(encoder, identity->mtime_ns);
		put(encoder, image->tgid);
		put(encoder, image->start);
		put(encoder, image->end);
		put_text(encoder, image->why_unnamed);
	}
	op_vec_each(image, &encoder->slice->images)
		put_fingerprint(encoder, &image->identity.fingerprint);
	return NULL;
}

#define DIGIT_BITS 11 /* of an offset, by which frames are ordered at once */

/* Orders the frames by @keys, and those with equal keys as they were. */
static bool reorder_frames(struct op_encoder *encoder, const uint32_t *keys, size_t limit)
{
	op_autofree uint32_t *before = encoder->frames_in_order;

	encoder->frames_in_order = op_order_by(before, encoder->slice->frames.count, keys, limit);
	return encoder->frames_in_order;
}

/* By image, then offset, then position. */
static struct op_error *rank_frames(struct op_encoder *encoder)
{
	const struct op_frame *frames = encoder->slice->frames.items;
	const size_t count = encoder->slice->frames.count;
	uint32_t *keys = encoder->frame_rank = op_new_positions(count);
	uint64_t bits = 0;

	OP_TRY_ALLOC(keys);
	for (size_t id = 0; id < count; id++)
		bits |= frames[id].offset;
	for (unsigned shift = 0; shift < 64 && bits >> shift; shift += DIGIT_BITS) {
		for (size_t id = 0; id < count; id++)
			keys[id] = (frames[id].offset >> shift) % (1 << DIGIT_BITS);
		OP_TRY_ALLOC(reorder_frames(encoder, keys, 1 << DIGIT_BITS));
	}
	for (size_t id = 0; id < count; id++)
		keys[id] = frames[id].image;
	OP_TRY_ALLOC(reorder_frames(encoder, keys, encoder->slice->images.count));
	for (size_t rank = 0; rank < count; rank++)
		encoder->frame_rank[encoder->frames_in_order[rank]] = rank;
	return NULL;
}

/* In the order in which the sorted frames first use them. */
static struct op_error *put_symbols(struct op_encoder *encoder)
{
	const struct op_slice *slice = encoder->slice;
	op_autovec OP_VEC(const struct op_captured_symbol *) used = { 0 };
	uint64_t start = 0;

	OP_TRY(rank_frames(encoder));
	OP_TRY_ALLOC(encoder->symbol_rank = op_new_positions(slice->symbols.count));
	for (size_t rank = 0; rank < slice->frames.count; rank++) {
		uint32_t id = slice->frames.items[encoder->frames_in_order[rank]].symbol;

		if (id == OP_NONE || encoder->symbol_rank[id] != OP_NONE)
			continue;
		encoder->symbol_rank[id] = used.count;
		OP_TRY_ALLOC(op_vec_push(&used, &slice->symbols.items[id]));
	}
	put(encoder, used.count);
	op_vec_each(symbol, &used) {
		put(encoder, op_fold_sign((*symbol)->start - start));
		put(encoder, (*symbol)->size);
		start = (*symbol)->start;
	}
	op_vec_each(symbol, &used)
		put_text(encoder, (*symbol)->name);
	return NULL;
}

static struct op_error *put_frames(struct op_encoder *encoder)
{
	const struct op_frame *frames = encoder->slice->frames.items;
	const uint32_t *order = encoder->frames_in_order;
	size_t count = encoder->slice->frames.count;
	uint32_t image = 0, symbol = 0;

	put(encoder, count);
	for (size_t i = 0; i < count; i++) {
		put(encoder, frames[order[i]].image - image);
		image = frames[order[i]].image;
	}
	for (size_t i = 0; i < count; i++) {
		bool continues = i && frames[order[i - 1]].image == frames[order[i]].image;

		put(encoder,
		    frames[order[i]].offset - (continues ? frames[order[i - 1]].offset : 0));
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t next = rank_of(encoder->symbol_rank, frames[order[i]].symbol) + 1;

		put(encoder, op_fold_sign((uint64_t)next - symbol));
		symbol = next;
	}
	return NULL;
}

/* Links the stacks into a tree whose siblings are in frame order. The root is number @count. */
static struct op_error *link_stacks(const struct op_encoder *encoder, uint32_t *first_child,
				    uint32_t *sibling)
{
	const struct op_stack *stacks = encoder->slice->stacks.items;
	size_t count = encoder->slice->stacks.count;

	for (size_t id = 0; id < count; id++)
		sibling[id] = encoder->frame_rank[stacks[id].frame];

	op_autofree uint32_t *order =
		op_order_by(NULL, count, sibling, encoder->slice->frames.count);

	OP_TRY_ALLOC(order);
	for (size_t i = count; i-- > 0;) {
		uint32_t id = order[i],
			 parent = stacks[id].caller == OP_NONE ? count : stacks[id].caller;

		sibling[id] = first_child[parent];
		first_child[parent] = id;
	}
	return NULL;
}

static struct op_error *put_stacks(struct op_encoder *encoder)
{
	const struct op_stack *stacks = encoder->slice->stacks.items;
	size_t count = encoder->slice->stacks.count;
	op_autofree uint32_t *first_child = op_new_positions(count);
	op_autofree uint32_t *sibling = op_new_positions(count);
	op_autobuffer struct op_buffer frames = { 0 };
	uint32_t climbed = 0, depth = 1, elder_frame = 0;

	encoder->stack_rank = op_new_positions(count);
	OP_TRY_ALLOC(first_child && sibling && encoder->stack_rank);
	OP_TRY(link_stacks(encoder, first_child, sibling));

	put(encoder, count);
	for (uint32_t id = first_child[count], rank = 0; id != OP_NONE; rank++) {
		if (depth > OP_MAX_STACK_DEPTH)
			return op_error_new(OP_ERR_LIMIT,
					    "a stack is deeper than the limit of %d frames",
					    OP_MAX_STACK_DEPTH);
		encoder->stack_rank[id] = rank;
		put(encoder, climbed);
		op_buffer_put_varint(&frames, encoder->frame_rank[stacks[id].frame] - elder_frame);

		climbed = elder_frame = 0;
		if (first_child[id] != OP_NONE) {
			id = first_child[id];
			depth++;
			continue;
		}
		for (climbed = 1; sibling[id] == OP_NONE && stacks[id].caller != OP_NONE; climbed++)
			id = stacks[id].caller;
		depth -= climbed - 1;
		elder_frame = encoder->frame_rank[stacks[id].frame];
		id = sibling[id];
	}
	op_buffer_put(&encoder->section, frames.data, frames.size);
	return op_buffer_check(&frames);
}

static struct op_error *put_coverage(struct op_encoder *encoder)
{
	put(encoder, encoder->slice->setup.unfiltered);
	op_vec_each(domain, &encoder->slice->domains) {
		put(encoder, domain->serves);
		put(encoder, domain->looks.count);
		put(encoder, domain->looks.samples);
		put(encoder, domain->looks.squares);
		put(encoder, domain->looks.largest);
	}
	op_vec_each(domain, &encoder->slice->domains)
		put(encoder, domain->kernel_cpu_ns);
	for (int part = 0; part < OP_NR_ACCOUNT_PARTS; part++)
		op_vec_each(domain, &encoder->slice->domains)
			put(encoder, domain->account[part]);
	return NULL;
}

static struct op_error *put_labels(struct op_encoder *encoder)
{
	put(encoder, encoder->slice->labels.count);
	op_vec_each(set, &encoder->slice->labels) {
		put_optional(encoder, set->others);
		put(encoder, encoder->string_rank[set->key]);
		put(encoder, encoder->string_rank[set->value]);
	}
	return NULL;
}

static void encoder_free(struct op_encoder *encoder)
{
	op_buffer_free(&encoder->section);
	free(encoder->kind_rank);
	free(encoder->string_rank);
	free(encoder->symbol_rank);
	free(encoder->frame_rank);
	free(encoder->stack_rank);
	free(encoder->frames_in_order);
}

struct op_error *op_slice_encode(const struct op_slice *slice, struct op_buffer *out)
{
	static struct op_error *(*const writers[])(struct op_encoder *) = {
		[OP_SECTION_TERMS] = put_terms,	      [OP_SECTION_SETUP] = put_setup,
		[OP_SECTION_EVENTS] = put_events,     [OP_SECTION_DOMAINS] = put_domains,
		[OP_SECTION_NOTES] = put_notes,	      [OP_SECTION_STRINGS] = put_strings,
		[OP_SECTION_IMAGES] = put_images,     [OP_SECTION_SYMBOLS] = put_symbols,
		[OP_SECTION_FRAMES] = put_frames,     [OP_SECTION_STACKS] = put_stacks,
		[OP_SECTION_COVERAGE] = put_coverage, [OP_SECTION_LABELS] = put_labels,
	};
	op_cleanup(encoder_free) struct op_encoder encoder = { .slice = slice, .out = out };

	for (size_t section = 0; section < OP_ARRAY_SIZE(writers); section++) {
		if (!writers[section])
			continue;
		OP_TRY(writers[section](&encoder));
		OP_TRY(op_encoder_end_section(&encoder, section));
	}
	return op_encode_samples(&encoder);
}

struct op_chunk op_slice_about(const struct op_slice *slice)
{
	struct op_chunk about = { .type = slice->setup.merged_s ? OP_CHUNK_MERGED : OP_CHUNK_SLICE,
				  .start_ns = slice->start_ns,
				  .end_ns = slice->end_ns };

	op_vec_each(sample, &slice->samples)
		about.samples += sample->count;
	return about;
}
