// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/folders.h"

#include <errno.h>

#include "libop/store/session.h"
#include "libutil/file.h"
#include "libutil/suggest.h"

#define LOCAL_SESSION_DIR "oprofile_data"

struct search {
	const struct op_spec *spec;
	const char *samples;   /* SESSION_DIR/samples */
	struct op_words saved; /* the profiles in it, sorted */
	struct op_arena *arena;
	struct op_words *folders;
	bool uses_samples; /* some profile is one of those in it */
};

static bool is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static const char *default_session_dir(struct op_arena *arena)
{
	if (!is_folder(LOCAL_SESSION_DIR))
		return OP_DEFAULT_SESSION_DIR;

	op_autofree char *here = getcwd(NULL, 0);

	return op_arena_printf(arena, "%s/" LOCAL_SESSION_DIR, here ? here : ".");
}

/* NULL when out of memory. */
static const char *find_samples(const struct op_spec *spec, const char *session_dir,
				struct op_arena *arena)
{
	const struct op_words *archive = &spec->values[OP_TAG_ARCHIVE];

	if (!archive->count) {
		session_dir = session_dir ? session_dir : default_session_dir(arena);
		return session_dir ? op_arena_printf(arena, "%s/samples", session_dir) : NULL;
	}
	/* Archives of OProfile before 1.0 keep the session directory under its own path. */
	if (session_dir) {
		char *path =
			op_arena_printf(arena, "%s/%s/samples", archive->items[0], session_dir);

		if (!path || is_folder(path))
			return path;
	}
	return op_arena_printf(arena, "%s" OP_DEFAULT_SESSION_DIR "/samples", archive->items[0]);
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct op_error *list_saved(struct search *search)
{
	op_cleanup(closedirp) DIR *listing = opendir(search->samples);
	struct stat status;

	for (const char *name; listing && (name = op_folder_next(listing));)
		if (*name != '.' && !fstatat(dirfd(listing), name, &status, 0) &&
		    S_ISDIR(status.st_mode))
			OP_TRY_ALLOC(
				op_words_add(&search->saved, op_arena_strdup(search->arena, name)));
	op_vec_sort(&search->saved, compare_words);
	return NULL;
}

static struct op_error *no_such_profile(const struct search *search, const char *name,
					const char *path)
{
	struct op_suggestion suggestion = { .typed = name };
	struct op_error *err =
		op_error_new(OP_ERR_NOT_FOUND, "No sample found: there is no %s", path);

	op_vec_each(saved, &search->saved)
		op_suggestion_offer(&suggestion, *saved);
	if (suggestion.best)
		return op_error_advise(err, "did you mean session:%s?", suggestion.best);
	if (search->saved.count)
		return op_error_advise(err, "name a profile that exists, such as session:%s",
				       search->saved.items[0]);
	return op_error_advise(err, "record with operf, or with opcontrol --start and --dump, or "
				    "give the right --session-dir");
}

static bool is_listed(const struct op_words *folders, const struct stat *folder)
{
	struct stat known;

	op_vec_each(path, folders)
		if (!stat(*path, &known) && known.st_dev == folder->st_dev &&
		    known.st_ino == folder->st_ino)
			return true;
	return false;
}

static bool is_path(const char *name)
{
	return *name == '/' || *name == '.';
}

/* The current profile of @name, if that is a session directory or has operf's in it. Else @name. */
static const char *look_inside(struct op_arena *arena, const char *name)
{
	static const char *const ways[] = { "/samples/" OP_CURRENT_PROFILE,
					    "/" LOCAL_SESSION_DIR "/samples/" OP_CURRENT_PROFILE };

	for (size_t i = 0; i < OP_ARRAY_SIZE(ways); i++) {
		const char *path = op_arena_printf(arena, "%s%s", name, ways[i]);

		if (!path || is_folder(path))
			return path;
	}
	return name;
}

/* A saved profile goes before a folder of the same name. NULL when out of memory. */
static const char *locate(struct search *search, const char *name)
{
	const char *own = op_arena_strdup(search->arena, name);
	const char *saved = op_arena_printf(search->arena, "%s/%s", search->samples, name);
	const char *inside = own ? look_inside(search->arena, own) : NULL;
	bool may_be_folder = strcmp(name, OP_CURRENT_PROFILE) != 0 &&
			     !search->spec->values[OP_TAG_ARCHIVE].count;

	if (!saved || !inside || is_path(name))
		return saved ? inside : NULL;
	if (may_be_folder && !is_folder(saved) &&
	    (inside != own || (strchr(name, '/') && is_folder(own))))
		return inside;
	search->uses_samples = true;
	return saved;
}

static struct op_error *add_profile(struct search *search, const char *name)
{
	const char *path = locate(search, name);
	struct stat status;

	OP_TRY_ALLOC(path);
	if (op_words_match(&search->spec->values[OP_TAG_SESSION_EXCLUDE], name))
		return NULL;
	/* Any other failure is left to the reader, which knows the remedies. */
	if (stat(path, &status)) {
		if (errno == ENOENT)
			return no_such_profile(search, name, path);
	} else if (is_listed(search->folders, &status)) {
		return NULL;
	}
	OP_TRY_ALLOC(op_words_add(search->folders, path));
	return NULL;
}

static struct op_error *add_matches(struct search *search, const char *value)
{
	const char *glob = strcmp(value, "all") ? value : "*";
	bool matched = false;

	if (is_path(value) || op_words_have(&search->saved, value))
		return add_profile(search, value);
	op_vec_each(saved, &search->saved) {
		if (op_words_match(&(struct op_words){ &glob, 1, 1 }, *saved)) {
			matched = true;
			OP_TRY(add_profile(search, *saved));
		}
	}
	return matched ? NULL : add_profile(search, value);
}

static struct op_error *add_all(struct search *search)
{
	const struct op_words *named = &search->spec->values[OP_TAG_SESSION];

	OP_TRY(list_saved(search));
	if (!named->count)
		OP_TRY(add_profile(search, OP_CURRENT_PROFILE));
	op_vec_each(value, named)
		OP_TRY(add_matches(search, *value));
	if (!search->folders->count)
		return op_error_new(OP_ERR_NOT_FOUND,
				    "No sample found: session-exclude: leaves no profile to read");
	return NULL;
}

struct op_error *op_folders_find(const struct op_spec *spec, const char *session_dir,
				 const struct op_notifier *notifier, struct op_arena *arena,
				 struct op_words *folders)
{
	struct search search = { .spec = spec, .arena = arena, .folders = folders };

	search.samples = find_samples(spec, session_dir, arena);
	OP_TRY_ALLOC(search.samples);

	struct op_error *err = add_all(&search);

	op_vec_free(&search.saved);
	if (!err && !session_dir && !spec->values[OP_TAG_ARCHIVE].count && search.uses_samples)
		op_notify(notifier, OP_NOTICE, "Using %s/ for samples directory.", search.samples);
	return err;
}
