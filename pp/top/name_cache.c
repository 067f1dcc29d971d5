// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/top/name_cache.h"

#include "pp/symbols/demangle.h"
#include "pp/symbols/guest.h"

/* In refreshes: the longest wait before a file is read again, and how long an idle one is kept. */
#define LONGEST_WAIT 16
#define LONGEST_IDLE 300

/* Offsets, as in frames. A range with no name is one address. */
struct range {
	uint64_t start, end;
	const char *name;
};

struct known_image {
	OP_VEC(struct range) ranges; /* by start */
	struct op_strings names;
	uint64_t last_seen, next_reading, wait; /* in rounds */
	OP_VEC(uint64_t) wanted;		/* this round's offsets that have no name */
	bool has_news;				/* one of them was never looked up */
};

static void known_image_free(struct known_image *known)
{
	op_vec_free(&known->ranges);
	op_vec_free(&known->wanted);
	op_strings_free(&known->names);
	free(known);
}

/* What decides the names at an image's offsets. Positions in tables change with each slice. */
static uint64_t key_of(const struct op_slice *slice, const struct op_image *image)
{
	const struct op_identity *id = &image->identity;
	const uint64_t numbers[] = { image->kind,  image->flags,
				     image->start, id->device,
				     id->inode,	   id->size,
				     id->mtime_ns, op_fingerprint_digest(&id->fingerprint) };
	uint64_t key = op_hash_bytes(0, numbers, sizeof(numbers));

	/* A guest may claim any identity, so it shares names with no other machine. */
	if (op_is_guest(slice, image->domain)) {
		const struct op_domain *guest = &slice->domains.items[image->domain];

		key = op_hash(op_hash(key, guest->id), guest->boot);
	}
	return op_hash_string(op_hash_bytes(key, id->build_id.bytes, id->build_id.size),
			      image->path);
}

/* NULL when out of memory. */
static struct known_image *recall(struct op_name_cache *cache, uint64_t key)
{
	struct known_image *known = op_map_get(&cache->images, key);

	if (!known) {
		known = calloc(1, sizeof(*known));
		if (!known || !op_map_put(&cache->images, key, known)) {
			free(known);
			return NULL;
		}
	}
	known->last_seen = cache->round;
	return known;
}

static const struct range *find_range(const struct known_image *known, uint64_t offset)
{
	size_t low = 0, high = known->ranges.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (known->ranges.items[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low && offset < known->ranges.items[low - 1].end ? &known->ranges.items[low - 1]
								: NULL;
}

/* Of those with one start, find_range() takes the last, so that must be the longest. */
static int by_start(const void *a, const void *b)
{
	const struct range *x = a, *y = b;

	return OP_COMPARE(x->start, y->start) ?: OP_COMPARE(x->end, y->end);
}

/* The unnamed ones are asked for anew, since a captured copy of the file may have arrived. */
static struct op_error *learn(struct known_image *known, const struct op_slice *asked,
			      const struct op_names *names)
{
	for (size_t i = known->ranges.count; i--;)
		if (!known->ranges.items[i].name)
			op_vec_swap_remove(&known->ranges, i);

	for (size_t i = 0; i < asked->frames.count; i++) {
		const struct op_place *place = &names->places.items[i];
		const struct op_function *function = &names->functions.items[place->function];
		uint64_t offset = asked->frames.items[i].offset;
		uint64_t into = place->address - function->address;
		struct range range = { offset, offset + 1, NULL };
		const char *name = function->name ?: function->placeholder;

		if (name) {
			range.name = op_strings_intern(&known->names, name);
			OP_TRY_ALLOC(range.name);
			if (into < function->size && into <= offset) {
				range.start = offset - into;
				range.end = range.start + function->size;
			}
		}
		OP_TRY_ALLOC(op_vec_push(&known->ranges, range));
	}
	op_vec_sort(&known->ranges, by_start);
	return NULL;
}

/* Names the wanted offsets, through a slice that holds nothing else. */
static struct op_error *read_image(struct known_image *known, const struct op_slice *slice,
				   struct op_image image, const struct op_naming *naming)
{
	op_cleanup(op_slice_freep) struct op_slice *asked = op_slice_new();
	op_cleanup(op_names_freep) struct op_names *names = NULL;

	OP_TRY_ALLOC(asked);
	if (image.domain != OP_NONE) {
		image.domain = op_slice_domain(asked, &slice->domains.items[image.domain]);
		OP_TRY_ALLOC(image.domain != OP_NONE);
	}

	uint32_t id = op_slice_image(asked, &image);

	OP_TRY_ALLOC(id != OP_NONE);
	op_vec_each(offset, &known->wanted)
		OP_TRY_ALLOC(op_slice_frame(asked, id, *offset) != OP_NONE);
	OP_TRY(op_names_build(asked, naming, NULL, &names));
	return learn(known, asked, names);
}

static struct op_error *catch_up(const struct op_name_cache *cache, const struct op_slice *slice,
				 const struct op_naming *naming, struct known_image **images)
{
	op_vec_each(frame, &slice->frames) {
		struct known_image *known = images[frame->image];
		const struct range *range = find_range(known, frame->offset);

		if (frame->symbol != OP_NONE || (range && range->name))
			continue;
		OP_TRY_ALLOC(op_vec_push(&known->wanted, frame->offset));
		known->has_news |= !range;
	}
	for (size_t i = 0; i < slice->images.count; i++) {
		struct known_image *known = images[i];

		if (known->has_news && cache->round >= known->next_reading) {
			known->wait = OP_MIN(2 * known->wait + 2, LONGEST_WAIT);
			known->next_reading = cache->round + known->wait;
			OP_TRY(read_image(known, slice, slice->images.items[i], naming));
		}
		known->has_news = false;
		known->wanted.count = 0;
	}
	return NULL;
}

/* Borrowed from @known or from @scratch. */
static const char *name_of(const struct known_image *known, const struct op_slice *slice,
			   const struct op_frame *frame, struct op_buffer *scratch)
{
	if (frame->symbol != OP_NONE) {
		op_buffer_resize(scratch, 0);
		op_demangle(scratch, slice->symbols.items[frame->symbol].name, OP_DEMANGLE_NORMAL);
		return op_buffer_text(scratch);
	}

	const struct range *range = find_range(known, frame->offset);

	if (range)
		return range->name;
	return known->names.list.count ? OP_NOT_NAMED_YET : NULL;
}

static void forget_idle(struct op_name_cache *cache)
{
	for (size_t i = cache->images.entries.count; i--;) {
		struct op_map_entry entry = cache->images.entries.items[i];
		const struct known_image *known = entry.value;

		if (cache->round - known->last_seen > LONGEST_IDLE)
			known_image_free(op_map_remove(&cache->images, entry.key));
	}
}

struct op_error *op_name_cache_refresh(struct op_name_cache *cache, const struct op_slice *slice,
				       const struct op_naming *naming, struct op_strings *strings,
				       const char **names)
{
	op_autofree struct known_image **images = calloc(slice->images.count + 1, sizeof(*images));
	op_autobuffer struct op_buffer scratch = { 0 };

	OP_TRY_ALLOC(images);
	cache->round++;
	forget_idle(cache);
	for (size_t i = 0; i < slice->images.count; i++) {
		images[i] = recall(cache, key_of(slice, &slice->images.items[i]));
		OP_TRY_ALLOC(images[i]);
	}
	OP_TRY(catch_up(cache, slice, naming, images));
	for (size_t i = 0; i < slice->frames.count; i++) {
		const struct op_frame *frame = &slice->frames.items[i];
		const char *name = name_of(images[frame->image], slice, frame, &scratch);

		names[i] = name ? op_strings_intern(strings, name) : NULL;
		OP_TRY_ALLOC(!name || names[i]);
	}
	return op_buffer_check(&scratch);
}

void op_name_cache_free(struct op_name_cache *cache)
{
	op_map_each(entry, &cache->images)
		known_image_free(entry->value);
	op_map_free(&cache->images);
}
