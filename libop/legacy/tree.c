// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/legacy/tree.h"

#include <errno.h>
#include <fnmatch.h>

#include "libop/legacy/import.h"
#include "libutil/file.h"

#define SAMPLE_FILE_LIMIT ((size_t)1 << 30)
#define COUNTER_FILE_LIMIT 64
#define MAX_DEPTH 256

static const char *const sample_folders[] = { "{kern}", "{root}" };

typedef OP_VEC(const char *) path_list;

struct tree {
	int dir;
	const char *folder;
	struct op_legacy_import import;
	struct op_arena paths;
};

bool op_legacy_is_tree(int dir)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(sample_folders); i++)
		if (!faccessat(dir, sample_folders[i], F_OK, 0))
			return true;
	return false;
}

/* Adds @path if it is no folder, and else all files below it. It need not exist. */
static struct op_error *list_files(struct tree *tree, const char *path, unsigned depth,
				   path_list *files)
{
	OP_TRY_ALLOC(path);
	if (depth > MAX_DEPTH)
		return op_error_new(OP_ERR_LIMIT, "%s/%s lies deeper than the limit of %d folders",
				    tree->folder, path, MAX_DEPTH);

	op_cleanup(closedirp) DIR *listing = op_folder_list(tree->dir, path);

	if (!listing && errno == ENOTDIR)
		OP_TRY_ALLOC(op_vec_push(files, path));
	else if (!listing && errno != ENOENT)
		return op_error_from_errno(errno, "cannot read %s/%s", tree->folder, path);
	for (const char *entry; listing && (entry = op_folder_next(listing));)
		OP_TRY(list_files(tree, op_arena_printf(&tree->paths, "%s/%s", path, entry),
				  depth + 1, files));
	return NULL;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct op_error *read_file(struct tree *tree, const char *path, bool surveyed)
{
	op_autobuffer struct op_buffer bytes = { 0 };
	struct op_legacy_samples samples;
	struct op_legacy_name name;

	if (!op_legacy_parse_name(op_span_of(path), &name))
		return op_error_new(OP_ERR_CORRUPT, "its path is not that of a sample file");
	OP_TRY(op_file_read(tree->dir, path, SAMPLE_FILE_LIMIT, &bytes));
	OP_TRY(op_legacy_parse_samples(bytes.data, bytes.size, &samples));
	if (surveyed)
		return op_legacy_add(&tree->import, &name, samples);
	return op_legacy_survey(&tree->import, &name, &samples);
}

/* Drops from @files those that are damaged. */
static struct op_error *read_files(struct tree *tree, path_list *files, bool surveyed)
{
	size_t kept = 0;

	op_vec_each(path, files) {
		if (!fnmatch("*.jo", *path, 0))
			continue;

		struct op_error *err = read_file(tree, *path, surveyed);

		if (!err)
			files->items[kept++] = *path;
		else if (err->code == OP_ERR_CORRUPT)
			op_warn(tree->import.notifier,
				op_error_wrap(err, "skipped %s/%s", tree->folder, *path));
		else
			return op_error_wrap(err, "cannot read %s/%s", tree->folder, *path);
	}
	files->count = kept;
	return NULL;
}

/* OP_NR_OUTCOMES for a counter of something else than lost samples. */
static enum op_outcome outcome_of(const char *path)
{
	static const struct {
		const char *pattern;
		enum op_outcome outcome;
	} counters[] = {
		{ "*/throttled/*", OP_THROTTLED },
		{ "*[/_]bt_*", OP_NR_OUTCOMES }, /* these lost only callers */
		{ "*_lost_overflow", OP_LOST_OVERFLOW },
		{ "*/lost_records_by_kernel", OP_LOST_OVERFLOW },
		{ "*/lost_samplefile", OP_LOST_WRITE },
		{ "*[/_]lost_no_mapping", OP_LOST_NO_MAPPING },
		{ "*/lost_kernel", OP_LOST_NO_KERNEL_IMAGE },
		{ "*/lost_no_app_for_*", OP_LOST_NO_PROCESS },
		{ "*/sample_lost_no_mm", OP_LOST_NO_PROCESS },
		{ "*/lost_invalid_*", OP_LOST_BAD_ADDRESS },
		{ "*/sample_invalid_eip", OP_LOST_BAD_ADDRESS },
		{ "*[/_]lost_*", OP_LOST_UNKNOWN },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(counters); i++)
		if (!fnmatch(counters[i].pattern, path, 0))
			return counters[i].outcome;
	return OP_NR_OUTCOMES;
}

static void read_counter(struct tree *tree, const char *path, struct op_tally *tally)
{
	op_autobuffer struct op_buffer text = { 0 };
	enum op_outcome outcome = outcome_of(path);
	uint64_t count;

	/* The mere file says that an event was throttled. */
	if (outcome == OP_THROTTLED)
		tally->of[outcome]++;
	if (outcome == OP_THROTTLED || outcome == OP_NR_OUTCOMES)
		return;
	if (op_failed(op_file_read(tree->dir, path, COUNTER_FILE_LIMIT, &text)) ||
	    !op_span_number(op_span_trim(op_buffer_span(&text)), 10, &count)) {
		op_notify(tree->import.notifier, OP_WARNING,
			  "skipped %s/%s: it holds no count of lost samples", tree->folder, path);
		return;
	}
	tally->of[outcome] += count;
	tally->of[OP_TAKEN] += count;
}

static struct op_error *read_tree(struct tree *tree)
{
	op_autovec path_list files = { 0 };
	op_autovec path_list counters = { 0 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(sample_folders); i++)
		OP_TRY(list_files(tree, sample_folders[i], 0, &files));
	if (!files.count)
		return NULL;
	op_vec_sort(&files, compare_paths);
	OP_TRY(read_files(tree, &files, false));
	OP_TRY(read_files(tree, &files, true));
	if (!files.count)
		return op_error_new(OP_ERR_CORRUPT, "%s holds no sample file that can be read",
				    tree->folder);
	OP_TRY(list_files(tree, "stats", 0, &counters));
	op_vec_each(path, &counters)
		read_counter(tree, *path,
			     &tree->import.slice->domains.items[0].tally[OP_SOURCE_OPROFILE]);
	return NULL;
}

struct op_error *op_legacy_read(int dir, const char *folder, const struct op_notifier *notifier,
				struct op_slice **ret)
{
	op_autofree char *absolute = realpath(folder, NULL);
	struct tree tree = { dir, folder, { .folder = absolute, .notifier = notifier }, { 0 } };
	struct op_error *err = read_tree(&tree);

	if (!err)
		*ret = op_steal(tree.import.slice);
	op_legacy_import_free(&tree.import);
	op_arena_free(&tree.paths);
	return err;
}
