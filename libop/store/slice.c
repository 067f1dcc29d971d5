// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/slice.h"

#include <assert.h>
#include <zstd.h>

static_assert(sizeof(struct op_sample_key) == 48, "a key with padding cannot be hashed as bytes");

/* Appends an entry to a table and its index. Yields its position, or OP_NONE. */
#define ADD(table, index, hash, ...)                                                            \
	(op_vec_reserve(table, (table)->count + 1) && op_index_add(index, hash, (table)->count) \
		 ? ((table)->items[(table)->count] = (__VA_ARGS__), (uint32_t)(table)->count++) \
		 : OP_NONE)

struct op_slice *op_slice_new(void)
{
	struct op_slice *slice = calloc(1, sizeof(*slice));

	if (slice)
		slice->setup = (struct op_setup){
			.host = "", .kernel_release = "", .cpu_name = "", .architecture = ""
		};
	return slice;
}

void op_slice_seal(struct op_slice *slice)
{
	op_vec_free(&slice->latest_ticks);
	op_index_free(&slice->frame_index);
	op_index_free(&slice->stack_index);
	op_index_free(&slice->sample_index);
}

void op_slice_free(struct op_slice *slice)
{
	if (!slice)
		return;
	op_slice_seal(slice);
	op_vec_free(&slice->events);
	op_vec_free(&slice->domains);
	op_vec_free(&slice->images);
	op_vec_free(&slice->symbols);
	op_vec_free(&slice->frames);
	op_vec_free(&slice->stacks);
	op_vec_free(&slice->labels);
	op_vec_free(&slice->samples);
	op_vec_free(&slice->ticks);
	op_vec_free(&slice->notes);
	op_strings_free(&slice->strings);
	op_index_free(&slice->domain_index);
	op_index_free(&slice->image_index);
	op_index_free(&slice->symbol_index);
	op_index_free(&slice->label_index);
	op_index_free(&slice->note_index);
	free(slice);
}

static uint32_t add_string(struct op_slice *slice, const char *text)
{
	if (!text)
		text = "";
	return op_strings_add(&slice->strings, text, strnlen(text, OP_MAX_STRING_SIZE));
}

uint32_t op_slice_string(struct op_slice *slice, const char *text)
{
	size_t known = slice->strings.list.count;
	uint32_t id = add_string(slice, text);

	slice->text_size += op_strings_length_from(&slice->strings, known);
	return id;
}

/* The slice's copy of @text, or NULL. */
static const char *find_string(const struct op_slice *slice, const char *text)
{
	if (!text)
		text = "";

	size_t length = strnlen(text, OP_MAX_STRING_SIZE);

	op_index_each(id, &slice->strings.index, op_hash_bytes(0, text, length)) {
		const char *known = slice->strings.list.items[id];

		if (!strncmp(known, text, length) && !known[length])
			return known;
	}
	return NULL;
}

size_t op_slice_packed_size(const char *text, size_t size)
{
	op_autofree void *room = malloc(size + 1);
	size_t packed = room ? ZSTD_compress(room, size, text, size, 1) : size;

	return ZSTD_isError(packed) ? size : packed;
}

/* Replaces *@text by the slice's copy, after which it compares and hashes as a pointer. */
static bool intern(struct op_slice *slice, const char **text)
{
	uint32_t id = add_string(slice, *text);

	*text = op_slice_text(slice, id);
	return id != OP_NONE;
}

bool op_slice_set_setup(struct op_slice *slice, const struct op_setup *setup)
{
	struct op_setup copy = *setup;

	if (!intern(slice, &copy.host) || !intern(slice, &copy.kernel_release) ||
	    !intern(slice, &copy.cpu_name) || !intern(slice, &copy.architecture))
		return false;
	slice->setup = copy;
	return true;
}

uint32_t op_slice_event(struct op_slice *slice, const struct op_event *event)
{
	op_vec_each(known, &slice->events)
		if (op_event_equal(known, event))
			return known - slice->events.items;
	if (slice->events.count > UINT8_MAX || !op_vec_push(&slice->events, *event))
		return OP_NONE;
	return slice->events.count - 1;
}

uint32_t op_slice_domain(struct op_slice *slice, const struct op_domain *domain)
{
	const char *name = domain->name;
	uint64_t hash = op_hash(domain->id, domain->boot);

	if (!intern(slice, &name))
		return OP_NONE;
	op_index_each(id, &slice->domain_index, hash) {
		const struct op_domain *known = &slice->domains.items[id];

		if (known->id == domain->id && known->name == name && known->boot == domain->boot &&
		    known->local == domain->local &&
		    !memcmp(known->uuid, domain->uuid, sizeof(known->uuid)))
			return id;
	}

	struct op_domain fresh = {
		.id = domain->id,
		.name = name,
		.boot = domain->boot,
		.local = domain->local,
		.type = domain->type,
		.vcpus = domain->vcpus,
		.serves = domain->serves,
	};

	memcpy(fresh.uuid, domain->uuid, sizeof(fresh.uuid));
	return ADD(&slice->domains, &slice->domain_index, hash, fresh);
}

static bool same_image(const struct op_image *a, const struct op_image *b)
{
	const struct op_identity *x = &a->identity, *y = &b->identity;

	return a->kind == b->kind && a->flags == b->flags && a->domain == b->domain &&
	       a->path == b->path && a->tgid == b->tgid && a->start == b->start &&
	       a->end == b->end && op_build_id_equal(&x->build_id, &y->build_id) &&
	       x->device == y->device && x->inode == y->inode && x->size == y->size &&
	       x->mtime_ns == y->mtime_ns &&
	       op_fingerprint_equal(&x->fingerprint, &y->fingerprint) &&
	       a->unknown_kind == b->unknown_kind;
}

/* For these two, the texts of @image are the slice's own. */
static uint64_t hash_image(const struct op_image *image)
{
	const uint64_t key[] = {
		(uintptr_t)image->path, image->domain,	       image->tgid,
		image->start,		image->identity.inode, image->identity.mtime_ns
	};

	return op_hash_bytes(image->kind, key, sizeof(key));
}

static uint32_t find_image(const struct op_slice *slice, const struct op_image *image,
			   uint64_t hash)
{
	op_index_each(id, &slice->image_index, hash)
		if (same_image(&slice->images.items[id], image))
			return id;
	return OP_NONE;
}

uint32_t op_slice_find_image(const struct op_slice *slice, const struct op_image *image)
{
	struct op_image copy = *image;

	if (!(copy.path = find_string(slice, copy.path)) ||
	    (copy.unknown_kind && !(copy.unknown_kind = find_string(slice, copy.unknown_kind))))
		return OP_NONE;
	return find_image(slice, &copy, hash_image(&copy));
}

/* @why_unnamed is the slice's own. The size never falls, so that it stays an upper bound. */
static void set_reason(struct op_slice *slice, struct op_image *image, const char *why_unnamed)
{
	if (image->why_unnamed == why_unnamed)
		return;

	size_t before = strlen(image->why_unnamed), now = strlen(why_unnamed);

	slice->text_size += now - OP_MIN(before, now);
	image->why_unnamed = why_unnamed;
}

bool op_slice_explain(struct op_slice *slice, uint32_t id, const char *why_unnamed)
{
	if (!intern(slice, &why_unnamed))
		return false;
	set_reason(slice, &slice->images.items[id], why_unnamed);
	return true;
}

uint32_t op_slice_image(struct op_slice *slice, const struct op_image *image)
{
	struct op_image copy = *image;

	if (!intern(slice, &copy.path) || !intern(slice, &copy.why_unnamed) ||
	    (copy.unknown_kind && !intern(slice, &copy.unknown_kind)))
		return OP_NONE;

	uint64_t hash = hash_image(&copy);
	uint32_t id = find_image(slice, &copy, hash);

	if (id == OP_NONE) {
		slice->text_size += strlen(copy.path) + strlen(copy.why_unnamed);
		return ADD(&slice->images, &slice->image_index, hash, copy);
	}
	if (*copy.why_unnamed)
		set_reason(slice, &slice->images.items[id], copy.why_unnamed);
	return id;
}

static uint64_t hash_symbol(uint64_t start, const char *name)
{
	return op_hash(start, (uintptr_t)name);
}

/* @name is the slice's own. */
static uint32_t find_symbol(const struct op_slice *slice, uint64_t start, uint64_t size,
			    const char *name)
{
	op_index_each(id, &slice->symbol_index, hash_symbol(start, name)) {
		const struct op_captured_symbol *known = &slice->symbols.items[id];

		if (known->start == start && known->size == size && known->name == name)
			return id;
	}
	return OP_NONE;
}

uint32_t op_slice_find_symbol(const struct op_slice *slice, uint64_t start, uint64_t size,
			      const char *name)
{
	name = find_string(slice, name);
	return name ? find_symbol(slice, start, size, name) : OP_NONE;
}

uint32_t op_slice_symbol(struct op_slice *slice, uint64_t start, uint64_t size, const char *name)
{
	if (!intern(slice, &name))
		return OP_NONE;

	uint32_t id = find_symbol(slice, start, size, name);

	if (id != OP_NONE)
		return id;
	slice->text_size += strlen(name);
	return ADD(&slice->symbols, &slice->symbol_index, hash_symbol(start, name),
		   (struct op_captured_symbol){ start, size, name });
}

static uint64_t hash_frame(const struct op_frame *frame)
{
	return op_hash(frame->image, frame->offset);
}

void op_slice_prefetch_frames(const struct op_slice *slice, enum op_search_step step,
			      const struct op_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (step == OP_STEP_INDEX)
			op_index_prefetch(&slice->frame_index, hash_frame(&frames[i]));
		else
			op_index_prefetch_item(&slice->frame_index, hash_frame(&frames[i]),
					       slice->frames.items, sizeof(*frames));
}

static uint32_t find_or_add_frame(struct op_slice *slice, struct op_frame frame, bool any_symbol)
{
	uint64_t hash = hash_frame(&frame);

	op_index_each(id, &slice->frame_index, hash) {
		const struct op_frame *known = &slice->frames.items[id];

		if (known->image == frame.image && known->offset == frame.offset &&
		    (any_symbol || known->symbol == frame.symbol))
			return id;
	}
	return ADD(&slice->frames, &slice->frame_index, hash, frame);
}

uint32_t op_slice_frame(struct op_slice *slice, uint32_t image, uint64_t offset)
{
	return find_or_add_frame(slice, (struct op_frame){ image, OP_NONE, offset }, true);
}

uint32_t op_slice_named_frame(struct op_slice *slice, const struct op_frame *frame)
{
	return find_or_add_frame(slice, *frame, false);
}

void op_slice_prefetch_stack(const struct op_slice *slice, enum op_search_step step,
			     struct op_stack stack)
{
	const uint64_t hash = op_hash(stack.caller, stack.frame);
	const uint32_t next = stack.caller + 1;

	if (step == OP_STEP_ENTRY) {
		op_index_prefetch_item(&slice->stack_index, hash, slice->stacks.items,
				       sizeof(stack));
	} else if (next < slice->stacks.count) {
		op_index_prefetch(&slice->stack_index, hash);
		op_prefetch(&slice->stacks.items[next]);
	}
}

static bool is_stack(const struct op_slice *slice, uint32_t id, struct op_stack stack)
{
	return slice->stacks.items[id].caller == stack.caller &&
	       slice->stacks.items[id].frame == stack.frame;
}

/* Many stacks come right after their caller. They are found there, and are not indexed. */
uint32_t op_slice_stack(struct op_slice *slice, uint32_t caller, uint32_t frame)
{
	const struct op_stack stack = { caller, frame };
	const uint32_t next = caller + 1;
	const uint64_t hash = op_hash(caller, frame);

	if (next == slice->stacks.count)
		return next != OP_NONE && op_vec_push(&slice->stacks, stack) ? next : OP_NONE;
	if (next < slice->stacks.count && is_stack(slice, next, stack))
		return next;
	op_index_each(id, &slice->stack_index, hash)
		if (is_stack(slice, id, stack))
			return id;
	return ADD(&slice->stacks, &slice->stack_index, hash, stack);
}

static uint32_t find_or_add_label(struct op_slice *slice, struct op_label_set label)
{
	uint64_t hash = op_hash_bytes(0, &label, sizeof(label));

	op_index_each(id, &slice->label_index, hash)
		if (!memcmp(&slice->labels.items[id], &label, sizeof(label)))
			return id;
	return ADD(&slice->labels, &slice->label_index, hash, label);
}

uint32_t op_slice_label(struct op_slice *slice, uint32_t others, const char *key, const char *value)
{
	struct op_label_set added = { OP_NONE, op_slice_string(slice, key),
				      op_slice_string(slice, value) };
	struct op_label_set sorted[OP_MAX_LABELS + 1]; /* the last key first */
	size_t count = 0, at = 0;
	uint32_t set = OP_NONE;

	if (added.key == OP_NONE || added.value == OP_NONE)
		return OP_NONE;
	for (; others != OP_NONE; others = slice->labels.items[others].others) {
		const struct op_label_set *label = &slice->labels.items[others];
		int order =
			strcmp(op_slice_text(slice, label->key), op_slice_text(slice, added.key));

		if (order)
			sorted[count++] = *label;
		at += order > 0;
	}
	if (count == OP_MAX_LABELS)
		return OP_NONE;
	memmove(sorted + at + 1, sorted + at, (count - at) * sizeof(*sorted));
	sorted[at] = added;
	for (size_t i = count + 1; i--;) {
		set = find_or_add_label(
			slice, (struct op_label_set){ set, sorted[i].key, sorted[i].value });
		if (set == OP_NONE)
			break;
	}
	return set;
}

const char *op_slice_label_value(const struct op_slice *slice, uint32_t labels, const char *key)
{
	for (; labels != OP_NONE; labels = slice->labels.items[labels].others)
		if (!strcmp(op_slice_text(slice, slice->labels.items[labels].key), key))
			return op_slice_text(slice, slice->labels.items[labels].value);
	return NULL;
}

static uint64_t hash_key(const struct op_sample_key *key)
{
	return op_hash_bytes(0, key, sizeof(*key));
}

static uint32_t find_or_add_sample(struct op_slice *slice, const struct op_sample_key *key,
				   uint32_t hash)
{
	op_index_each(id, &slice->sample_index, hash)
		if (!memcmp(&slice->samples.items[id].key, key, sizeof(*key)))
			return id;
	return ADD(&slice->samples, &slice->sample_index, hash, (struct op_sample){ .key = *key });
}

uint32_t op_slice_sample(struct op_slice *slice, const struct op_sample_key *key)
{
	return find_or_add_sample(slice, key, hash_key(key));
}

static void prefetch_sample(const struct op_slice *slice, uint32_t hash)
{
	const uint32_t id = op_index_prefetch_item(&slice->sample_index, hash, slice->samples.items,
						   sizeof(struct op_sample));

	if (id == OP_NONE)
		return;
	/* It may lie in two lines of the cache. */
	op_prefetch(&slice->samples.items[id].weight);
	if (id < slice->latest_ticks.count)
		op_prefetch(&slice->latest_ticks.items[id]);
}

bool op_slice_samples(struct op_slice *slice, const struct op_sample_key *keys, size_t count,
		      uint32_t *ret)
{
	uint32_t *hashes = ret;

	for (size_t i = 0; i < count; i++)
		hashes[i] = hash_key(&keys[i]);
	for (size_t i = 0; i < count; i++)
		op_index_prefetch(&slice->sample_index, hashes[i]);
	for (size_t i = 0; i < count; i++)
		prefetch_sample(slice, hashes[i]);
	for (size_t i = 0; i < count; i++)
		if ((ret[i] = find_or_add_sample(slice, &keys[i], hashes[i])) == OP_NONE)
			return false;
	return true;
}

bool op_slice_count(struct op_slice *slice, const struct op_sample_key *key, uint64_t count,
		    uint64_t weight)
{
	return op_slice_count_at(slice, op_slice_sample(slice, key), count, weight);
}

bool op_slice_note(struct op_slice *slice, enum op_note_kind kind, const char *text,
		   uint64_t amount)
{
	if (!intern(slice, &text))
		return false;

	uint64_t hash = op_hash(kind, (uintptr_t)text);

	op_index_each(id, &slice->note_index, hash) {
		struct op_note *known = &slice->notes.items[id];

		if (known->kind == kind && known->text == text) {
			known->amount += amount;
			return true;
		}
	}
	slice->text_size += strlen(text);
	return ADD(&slice->notes, &slice->note_index, hash,
		   (struct op_note){ kind, text, amount }) != OP_NONE;
}
