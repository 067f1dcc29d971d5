// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/archive/selection.h"

#include <errno.h>

#include "libop/store/segment.h"
#include "libutil/paths.h"
#include "pp/archive/excerpt.h"

/* The one segment that a profile gets. */
struct packing {
	struct op_selector *selector;
	const struct op_notifier *notifier;
	uint64_t end_ns; /* the binaries of later slices are not in the archive */
	const char *folder, *path;
	struct op_output_file *output; /* NULL until there is a slice */
	uint64_t size;
};

static void end_packing(struct packing *packing)
{
	op_output_free(packing->output);
}

bool op_archive_is_selective(const struct op_request *request)
{
	for (enum op_tag tag = OP_TAG_IMAGE; tag < OP_NR_TAGS; tag++)
		if (request->specs.current.values[tag].count)
			return true;
	return request->loading.exclude_dependent;
}

static struct op_error *put_chunk(struct packing *packing, const struct op_chunk *about,
				  const void *payload, size_t size)
{
	op_autobuffer struct op_buffer chunk = { 0 };

	if (!packing->output)
		OP_TRY(op_create_below(packing->folder, packing->path, 0600, &packing->output));
	OP_TRY(op_chunk_pack(about, payload, size, packing->size, &chunk));
	packing->size += chunk.size;
	if (fwrite(chunk.data, 1, chunk.size, packing->output->stream) < chunk.size)
		return op_error_from_errno(errno, "cannot write %s", packing->output->path);
	return NULL;
}

static struct op_error *put_slice(void *arg, const struct op_slice *slice)
{
	struct packing *packing = arg;
	op_cleanup(op_slice_freep) struct op_slice *excerpt = NULL;
	op_autobuffer struct op_buffer payload = { 0 };

	/* An old sample tree has no times, and is chosen from file by file. */
	if (!slice->end_ns || slice->end_ns > packing->end_ns)
		return NULL;
	OP_TRY(op_excerpt_make(packing->selector, slice, packing->notifier, &excerpt));
	OP_TRY(op_slice_encode(excerpt, &payload));

	const struct op_chunk about = op_slice_about(excerpt);

	return put_chunk(packing, &about, payload.data, payload.size);
}

static struct op_error *pack_profile(struct packing *packing, const char *from)
{
	const struct op_spec *spec = packing->selector->spec;
	struct op_query query = { { &OP_ALL_TIME, 1 }, .detail = OP_DETAIL_SECONDS };

	if (spec->times.count)
		query.ranges = (struct op_time_ranges){ spec->times.items, spec->times.count };
	OP_TRY(op_profile_query(from, &query, packing->notifier, put_slice, packing));
	if (!packing->output)
		return NULL;
	OP_TRY(put_chunk(packing, &(struct op_chunk){ .type = OP_CHUNK_END }, NULL, 0));
	return op_output_commit(packing->output);
}

struct op_error *op_archive_write_selection(const struct op_archive *archive,
					    struct op_request *request, const char *folder)
{
	const struct op_spec *spec = &request->specs.current;
	op_cleanup(op_function_filter_free) struct op_function_filter functions = { 0 };
	op_cleanup(op_selector_free) struct op_selector selector = { 0 };
	struct op_loading loading = request->loading;

	if (spec->values[OP_TAG_FUNCTION].count) {
		OP_TRY(op_request_function_filter(request, spec, &functions));
		loading.functions = &functions;
	}
	OP_TRY(op_selector_init(&selector, spec, &loading));
	for (size_t i = 0; i < archive->profiles.count; i++) {
		const char *path =
			op_arena_printf(&request->arena, "%s/%s", archive->profiles.items[i],
					op_segment_name(op_recorded_segment(1)).text);
		op_cleanup(end_packing) struct packing packing = { &selector,
								   &request->progress.notifier,
								   request->profile->data->end_ns,
								   folder,
								   path,
								   .output = NULL };
		struct op_error *err =
			path ? pack_profile(&packing, request->profile->folders.items[i])
			     : op_error_no_memory();

		if (err)
			return op_error_advise(err, "the archive in %s is incomplete", folder);
	}
	return NULL;
}
