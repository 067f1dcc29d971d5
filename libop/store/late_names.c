// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/late_names.h"

#include <inttypes.h>
#include <xxhash.h>

#include "libutil/cursor.h"

static struct op_captured_symbol symbol_in(const struct op_image *image,
					   const struct op_code_name *name)
{
	uint64_t start = OP_MAX(name->start, image->start);

	return (struct op_captured_symbol){ start - image->start, name->end - start, name->text };
}

uint32_t op_code_name_symbol(const struct op_code_name *name, struct op_slice *slice,
			     uint32_t image)
{
	const struct op_captured_symbol symbol = symbol_in(&slice->images.items[image], name);

	return op_slice_symbol(slice, symbol.start, symbol.size, symbol.name);
}

uint32_t op_code_name_find(const struct op_code_name *name, const struct op_slice *slice,
			   uint32_t image)
{
	const struct op_captured_symbol symbol = symbol_in(&slice->images.items[image], name);

	return op_slice_find_symbol(slice, symbol.start, symbol.size, symbol.name);
}

uint64_t op_code_name_hash(const char *text)
{
	return *text ? XXH3_64bits(text, strlen(text)) | 1 : 0;
}

void op_late_names_free(struct op_late_names *names)
{
	op_vec_free(&names->list);
	op_strings_free(&names->texts);
	op_index_free(&names->index);
	*names = (struct op_late_names){ 0 };
}

bool op_late_names_add(struct op_late_names *names, struct op_late_name name)
{
	name.name.text = op_strings_intern(&names->texts, name.name.text);
	return name.name.text && op_vec_push(&names->list, name) &&
	       op_index_add(&names->index, op_hash(name.pid, name.address), names->list.count - 1);
}

struct op_error *op_late_names_encode(const struct op_late_names *names, size_t first,
				      struct op_buffer *out, struct op_chunk *ret)
{
	struct op_chunk about = { .type = OP_CHUNK_LATE_NAMES, .start_ns = UINT64_MAX };
	size_t count = OP_MIN(names->list.count - first, OP_MAX_LATE_NAMES);

	op_buffer_put_varint(out, count);
	for (size_t i = first; i < first + count; i++) {
		const struct op_late_name *row = &names->list.items[i];
		const uint64_t fields[] = { row->kind,
					    row->pid,
					    row->first_ns,
					    row->last_ns - row->first_ns,
					    row->address,
					    row->was,
					    row->address - row->name.start,
					    row->name.end - row->address };

		for (size_t j = 0; j < OP_ARRAY_SIZE(fields); j++)
			op_buffer_put_varint(out, fields[j]);
		op_buffer_put(out, row->name.text, strlen(row->name.text) + 1);
		about.start_ns = OP_MIN(about.start_ns, row->first_ns);
		about.end_ns = OP_MAX(about.end_ns, row->last_ns);
	}
	*ret = about;
	return op_buffer_check(out);
}

static uint64_t get_up_to(struct op_cursor *cursor, uint64_t most)
{
	uint64_t value = op_cursor_varint(cursor);

	if (value <= most)
		return value;
	op_cursor_fail(cursor);
	return 0;
}

static struct op_late_name get_row(struct op_cursor *cursor)
{
	struct op_late_name row;

	row.kind = get_up_to(cursor, OP_NR_LATE_KINDS - 1);
	row.pid = get_up_to(cursor, UINT32_MAX);
	row.first_ns = op_cursor_varint(cursor);
	row.last_ns = row.first_ns + get_up_to(cursor, UINT64_MAX - row.first_ns);
	row.address = op_cursor_varint(cursor);
	row.was = op_cursor_varint(cursor);
	row.name.start = row.address - get_up_to(cursor, row.address);
	row.name.end = row.address + get_up_to(cursor, UINT64_MAX - row.address);
	row.name.text = op_cursor_string(cursor);
	if (strlen(row.name.text) > OP_MAX_STRING_SIZE)
		op_cursor_fail(cursor);
	return row;
}

struct op_error *op_late_names_decode(const void *bytes, size_t size, uint64_t segment,
				      struct op_late_names *names)
{
	struct op_cursor cursor = op_cursor_of(bytes, size);

	for (uint64_t left = get_up_to(&cursor, OP_MAX_LATE_NAMES); left && !cursor.failed;
	     left--) {
		struct op_late_name row = get_row(&cursor);

		row.segment = segment;
		OP_TRY_ALLOC(cursor.failed || op_late_names_add(names, row));
	}
	return cursor.failed ? op_error_new(OP_ERR_CORRUPT, "they are malformed") : NULL;
}

struct op_error *op_late_names_read(int dir, struct op_segment_id id, uint64_t before_ns,
				    const char *folder, const struct op_notifier *notifier,
				    struct op_late_names *names)
{
	op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;
	op_autobuffer struct op_buffer payload = { 0 };

	if (op_failed(op_segment_open(dir, id, &segment)))
		return NULL;
	while (op_segment_next(&segment)) {
		/* Its end is where its last slice starts, which tells nothing of that one's end. */
		if (segment.chunk.type != OP_CHUNK_LATE_NAMES ||
		    segment.chunk.start_ns >= before_ns)
			continue;

		struct op_error *err =
			op_segment_payload(&segment, &payload)
				?: op_late_names_decode(payload.data, payload.size, id.last, names);

		if (err && err->code == OP_ERR_NO_MEMORY)
			return err;
		if (err)
			op_warn(notifier,
				op_error_wrap(err,
					      "%s/%s: skipped the names of generated code at byte "
					      "%" PRIu64 ", so some may be missing or outdated",
					      folder, op_segment_name(id).text, segment.offset));
	}
	return NULL;
}

static bool is_amended(const struct op_slice *slice, const struct op_image *image)
{
	return image->kind == OP_IMAGE_ANON && image->domain != OP_NONE &&
	       slice->domains.items[image->domain].local;
}

struct amending {
	const struct op_late_names *names;
	uint64_t named;
	struct op_slice *slice;
};

static bool is_for(const struct op_late_name *row, const struct amending *amending,
		   const struct op_image *image, uint64_t address)
{
	const struct op_slice *slice = amending->slice;
	bool has_begun = slice->setup.merged_s ? row->first_ns < slice->end_ns
					       : row->first_ns <= slice->start_ns;

	return row->pid == image->tgid && row->address == address && has_begun &&
	       slice->start_ns <= row->last_ns &&
	       (!amending->named || row->segment > amending->named);
}

static bool amend_reason(const struct amending *amending, struct op_image *image)
{
	const struct op_late_names *names = amending->names;
	const struct op_late_name *latest = NULL;

	op_index_each(id, &names->index, op_hash(image->tgid, 0)) {
		const struct op_late_name *row = &names->list.items[id];

		if (row->kind == OP_LATE_REASON && is_for(row, amending, image, 0) &&
		    (!latest || row > latest))
			latest = row;
	}
	return !latest || (image->why_unnamed =
				   op_strings_intern(&amending->slice->strings, latest->name.text));
}

/* The first amendment after number @after (OP_NONE: of all) to the name with the hash @was. */
static uint32_t find_next(const struct amending *amending, const struct op_frame *frame,
			  uint32_t after, uint64_t was)
{
	const struct op_late_names *names = amending->names;
	const struct op_image *image = &amending->slice->images.items[frame->image];
	uint64_t address = image->start + frame->offset;
	uint32_t next = OP_NONE;

	op_index_each(id, &names->index, op_hash(image->tgid, address)) {
		const struct op_late_name *row = &names->list.items[id];

		if (id < next && (after == OP_NONE || id > after) && row->kind != OP_LATE_REASON &&
		    row->was == was && is_for(row, amending, image, address))
			next = id;
	}
	return next;
}

/* Whether a later amendment to the same old name as number @id gives another new one. */
static bool is_disputed(const struct amending *amending, const struct op_frame *frame, uint32_t id)
{
	const struct op_late_name *rows = amending->names->list.items, *row = &rows[id];

	while ((id = find_next(amending, frame, id, row->was)) != OP_NONE)
		if (strcmp(rows[id].name.text, row->name.text) != 0)
			return true;
	return false;
}

static bool amend_frame(const struct amending *amending, struct op_frame *frame)
{
	struct op_slice *slice = amending->slice;
	const char *text = frame->symbol == OP_NONE ? "" : slice->symbols.items[frame->symbol].name;
	const struct op_late_name *row = NULL;

	for (uint32_t id = OP_NONE;
	     (id = find_next(amending, frame, id, op_code_name_hash(text))) != OP_NONE;) {
		if (slice->setup.merged_s && is_disputed(amending, frame, id)) {
			frame->symbol = OP_NONE;
			return true;
		}
		row = &amending->names->list.items[id];
		text = row->name.text;
	}
	if (!row)
		return true;
	frame->symbol = *text ? op_code_name_symbol(&row->name, slice, frame->image) : OP_NONE;
	if (*text && frame->symbol == OP_NONE)
		return false;
	return (row->kind != OP_LATE_HINDSIGHT && !slice->setup.merged_s) ||
	       op_slice_note(slice, OP_NOTE_BLIND_SPOT, OP_HINDSIGHT_NOTE, 0);
}

bool op_late_names_apply(const struct op_late_names *names, uint64_t named, struct op_slice *slice)
{
	const struct amending amending = { names, named, slice };

	if (!names->list.count)
		return true;
	op_vec_each(image, &slice->images)
		if (is_amended(slice, image) && !amend_reason(&amending, image))
			return false;
	op_vec_each(frame, &slice->frames)
		if (is_amended(slice, &slice->images.items[frame->image]) &&
		    !amend_frame(&amending, frame))
			return false;
	return true;
}
