// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Frames are written by address, stacks as a walk of their tree, and samples by stack, a column at
 * a time. Neighbours then differ little, which is what makes a slice small.
 */
#include "libop/store/codec.h"

#include "libop/store/sections.h"

struct encoder {
	const struct op_slice *slice;
	struct op_buffer section;
	/* The stored position of each string, symbol, frame and stack. */
	uint32_t *string_rank, *symbol_rank, *frame_rank, *stack_rank;
	uint32_t *frames_in_order;
};

static void put(struct encoder *encoder, uint64_t value)
{
	op_buffer_put_varint(&encoder->section, value);
}

/* OP_NONE wraps to 0. */
static void put_optional(struct encoder *encoder, uint32_t id)
{
	put(encoder, (uint32_t)(id + 1));
}

static void put_text(struct encoder *encoder, const char *text)
{
	op_buffer_put(&encoder->section, text, strlen(text) + 1);
}

static uint32_t *new_table(size_t count)
{
	uint32_t *table = reallocarray(NULL, count + 1, sizeof(*table));

	return table ? memset(table, 0xff, (count + 1) * sizeof(*table)) : NULL;
}

static uint32_t rank_of(const uint32_t *ranks, uint32_t id)
{
	return id == OP_NONE ? OP_NONE : ranks[id];
}

/*
 * Sorts the ids below @count by their @keys, which are below @limit, in linear time. Returns the
 * ids in order, to be freed, or NULL.
 */
static uint32_t *order_by(const uint32_t *keys, size_t count, size_t limit)
{
	op_autofree uint32_t *next = calloc(limit + 1, sizeof(*next));
	uint32_t *order = next ? new_table(count) : NULL;

	if (!order)
		return NULL;
	for (size_t id = 0; id < count; id++)
		next[keys[id] + 1]++;
	for (size_t key = 1; key < limit; key++)
		next[key] += next[key - 1];
	for (size_t id = 0; id < count; id++)
		order[next[keys[id]]++] = id;
	return order;
}

static struct op_error *put_setup(struct encoder *encoder)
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
	return NULL;
}

static struct op_error *put_events(struct encoder *encoder)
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
	return NULL;
}

static void put_tallies(struct encoder *encoder, const struct op_domain *domain)
{
	for (int source = 0; source < OP_NR_SOURCES; source++) {
		for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
			if (!domain->tally[source].of[outcome])
				continue;
			put(encoder, domain->tally[source].of[outcome]);
			put(encoder, source);
			put(encoder, outcome);
		}
	}
	put(encoder, 0);
}

static struct op_error *put_domains(struct encoder *encoder)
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

static struct op_error *put_notes(struct encoder *encoder)
{
	put(encoder, encoder->slice->notes.count);
	op_vec_each(note, &encoder->slice->notes) {
		put(encoder, note->kind);
		put_text(encoder, note->text);
		put(encoder, note->amount);
	}
	return NULL;
}

/* Only those that samples refer to: all others are written where they are used. */
static struct op_error *put_strings(struct encoder *encoder)
{
	const struct op_slice *slice = encoder->slice;
	op_autovec OP_VEC(uint32_t) used = { 0 };

	OP_TRY_ALLOC(encoder->string_rank = new_table(slice->strings.list.count));
	op_vec_each(sample, &slice->samples) {
		const uint32_t ids[] = { sample->key.comm, sample->key.cgroup };

		for (size_t i = 0; i < OP_ARRAY_SIZE(ids); i++) {
			if (ids[i] == OP_NONE || encoder->string_rank[ids[i]] != OP_NONE)
				continue;
			encoder->string_rank[ids[i]] = used.count;
			OP_TRY_ALLOC(op_vec_push(&used, ids[i]));
		}
	}
	put(encoder, used.count);
	op_vec_each(id, &used)
		put_text(encoder, op_slice_text(slice, *id));
	return NULL;
}

static struct op_error *put_images(struct encoder *encoder)
{
	put(encoder, encoder->slice->images.count);
	op_vec_each(image, &encoder->slice->images) {
		const struct op_identity *identity = &image->identity;

		put(encoder, image->kind);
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
	return NULL;
}

struct sorted_frame {
	uint32_t image, id;
	uint64_t offset;
};

static int compare_frames(const void *left, const void *right)
{
	const struct sorted_frame *a = left, *b = right;

	if (a->image != b->image)
		return OP_COMPARE(a->image, b->image);
	return a->offset != b->offset ? OP_COMPARE(a->offset, b->offset) : OP_COMPARE(a->id, b->id);
}

static struct op_error *rank_frames(struct encoder *encoder)
{
	const struct op_frame *frames = encoder->slice->frames.items;
	size_t count = encoder->slice->frames.count;
	op_autofree struct sorted_frame *sorted = calloc(count + 1, sizeof(*sorted));

	encoder->frame_rank = new_table(count);
	encoder->frames_in_order = new_table(count);
	OP_TRY_ALLOC(sorted && encoder->frame_rank && encoder->frames_in_order);
	for (size_t id = 0; id < count; id++)
		sorted[id] = (struct sorted_frame){ frames[id].image, id, frames[id].offset };
	qsort(sorted, count, sizeof(*sorted), compare_frames);
	for (size_t rank = 0; rank < count; rank++) {
		encoder->frames_in_order[rank] = sorted[rank].id;
		encoder->frame_rank[sorted[rank].id] = rank;
	}
	return NULL;
}

/* In the order in which the sorted frames first use them. */
static struct op_error *put_symbols(struct encoder *encoder)
{
	const struct op_slice *slice = encoder->slice;
	op_autovec OP_VEC(const struct op_captured_symbol *) used = { 0 };
	uint64_t start = 0;

	OP_TRY(rank_frames(encoder));
	OP_TRY_ALLOC(encoder->symbol_rank = new_table(slice->symbols.count));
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

static struct op_error *put_frames(struct encoder *encoder)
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
static struct op_error *link_stacks(const struct encoder *encoder, uint32_t *first_child,
				    uint32_t *sibling)
{
	const struct op_stack *stacks = encoder->slice->stacks.items;
	size_t count = encoder->slice->stacks.count;

	for (size_t id = 0; id < count; id++)
		sibling[id] = encoder->frame_rank[stacks[id].frame];

	op_autofree uint32_t *order = order_by(sibling, count, encoder->slice->frames.count);

	OP_TRY_ALLOC(order);
	for (size_t i = count; i-- > 0;) {
		uint32_t id = order[i],
			 parent = stacks[id].caller == OP_NONE ? count : stacks[id].caller;

		sibling[id] = first_child[parent];
		first_child[parent] = id;
	}
	return NULL;
}

static struct op_error *put_stacks(struct encoder *encoder)
{
	const struct op_stack *stacks = encoder->slice->stacks.items;
	size_t count = encoder->slice->stacks.count;
	op_autofree uint32_t *first_child = new_table(count);
	op_autofree uint32_t *sibling = new_table(count);
	op_autobuffer struct op_buffer frames = { 0 };
	uint32_t climbed = 0, depth = 1, elder_frame = 0;

	encoder->stack_rank = new_table(count);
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

/* Writes @value for each `sample`, in order. */
#define PUT_COLUMN(writer, value)                                                 \
	for (size_t i = 0; i < count; i++) {                                      \
		const struct op_sample *sample = &slice->samples.items[order[i]]; \
		writer(encoder, value);                                           \
	}

static struct op_error *put_samples(struct encoder *encoder)
{
	const struct op_slice *slice = encoder->slice;
	size_t count = slice->samples.count;
	op_autofree uint32_t *stack = new_table(count);

	OP_TRY_ALLOC(stack);
	for (size_t id = 0; id < count; id++)
		stack[id] = encoder->stack_rank[slice->samples.items[id].key.stack];

	op_autofree uint32_t *order = order_by(stack, count, slice->stacks.count);

	OP_TRY_ALLOC(order);
	put(encoder, count);
	for (size_t i = 0; i < count; i++)
		put(encoder, stack[order[i]] - (i ? stack[order[i - 1]] : 0));
	PUT_COLUMN(put, sample->key.domain)
	PUT_COLUMN(put_optional, sample->key.application)
	PUT_COLUMN(put_optional, rank_of(encoder->string_rank, sample->key.comm))
	PUT_COLUMN(put_optional, rank_of(encoder->string_rank, sample->key.cgroup))
	PUT_COLUMN(put_optional, sample->key.serves)
	PUT_COLUMN(put_optional, sample->key.tgid)
	PUT_COLUMN(put_optional, sample->key.tid)
	PUT_COLUMN(put_optional, sample->key.cpu)
	PUT_COLUMN(put, sample->key.event)
	PUT_COLUMN(put, sample->key.source)
	PUT_COLUMN(put, sample->key.mode == OP_MODE_UNKNOWN ? 0 : sample->key.mode)
	PUT_COLUMN(put, sample->key.flags |
				(sample->key.mode == OP_MODE_UNKNOWN ? OP_STORED_MODE_UNKNOWN : 0))
	PUT_COLUMN(put, sample->count)
	PUT_COLUMN(put, op_fold_sign(sample->weight -
				     sample->count * slice->events.items[sample->key.event].count))
	return NULL;
}

static struct op_error *put_coverage(struct encoder *encoder)
{
	put(encoder, encoder->slice->setup.unfiltered);
	op_vec_each(domain, &encoder->slice->domains) {
		put(encoder, domain->serves);
		put(encoder, domain->looks.count);
		put(encoder, domain->looks.samples);
		put(encoder, domain->looks.squares);
		put(encoder, domain->looks.largest);
	}
	return NULL;
}

static void encoder_free(struct encoder *encoder)
{
	op_buffer_free(&encoder->section);
	free(encoder->string_rank);
	free(encoder->symbol_rank);
	free(encoder->frame_rank);
	free(encoder->stack_rank);
	free(encoder->frames_in_order);
}

struct op_error *op_slice_encode(const struct op_slice *slice, struct op_buffer *out)
{
	static struct op_error *(*const writers[])(struct encoder *) = {
		[OP_SECTION_SETUP] = put_setup,	      [OP_SECTION_EVENTS] = put_events,
		[OP_SECTION_DOMAINS] = put_domains,   [OP_SECTION_NOTES] = put_notes,
		[OP_SECTION_STRINGS] = put_strings,   [OP_SECTION_IMAGES] = put_images,
		[OP_SECTION_SYMBOLS] = put_symbols,   [OP_SECTION_FRAMES] = put_frames,
		[OP_SECTION_STACKS] = put_stacks,     [OP_SECTION_SAMPLES] = put_samples,
		[OP_SECTION_COVERAGE] = put_coverage,
	};
	op_cleanup(encoder_free) struct encoder encoder = { .slice = slice };

	for (int section = OP_SECTION_SETUP; section <= OP_SECTION_LAST; section++) {
		op_buffer_resize(&encoder.section, 0);
		OP_TRY(writers[section](&encoder));
		OP_TRY(op_buffer_check(&encoder.section));
		op_buffer_put_varint(out, section);
		op_buffer_put_varint(out, encoder.section.size);
		op_buffer_put(out, encoder.section.data, encoder.section.size);
	}
	return op_buffer_check(out);
}
