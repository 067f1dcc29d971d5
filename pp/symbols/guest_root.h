// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A folder that holds a guest's files. The guest has chosen every name and link in it, so no path
 * may lead out of it. A path in it is written "web01:/usr/sbin/nginx", which nothing else can open.
 */
#pragma once

#include <sys/stat.h>

#include "pp/symbols/guest.h"
#include "pp/symbols/naming.h"

struct op_guest_root {
	const char *prefix; /* "web01:" */
	const char *folder; /* NULL if there is none */
};

/* A file of this machine if @root is NULL. Else @path begins with the prefix of @root. */
struct op_rooted_path {
	const struct op_guest_root *root;
	const char *path;
	bool is_capture; /* a profile's copy of a binary, which may be packed */
};

/* Whether @word, an id or else a name, means @domain. */
bool op_guest_is_called(const struct op_domain *domain, const char *word);

/* The root that the user gave for @guest, or else the archive's. Its text lives in @strings. */
op_must_check struct op_error *op_guest_root_find(const struct op_domain *guest,
						  const struct op_naming *naming,
						  struct op_strings *strings,
						  struct op_guest_root *ret);

/* Appends the path of that root below an archive. */
void op_put_archived_root(struct op_buffer *out, const struct op_domain *guest);

/* The path as the file's own machine knows it. */
static inline const char *op_rooted_path_inner(struct op_rooted_path where)
{
	return where.path + (where.root ? strlen(where.root->prefix) : 0);
}

/* As op_file_open(). */
op_must_check struct op_error *op_rooted_path_open(struct op_rooted_path where,
						   struct stat *ret_stat, int *ret);

/* Lists a folder. NULL on failure. */
DIR *op_rooted_path_list(struct op_rooted_path where);
