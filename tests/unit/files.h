// SPDX-License-Identifier: GPL-3.0-or-later
/* For tests that lay out files. */
#pragma once

#include "tests/unit/unit.h"

static inline int enter_scratch(void **state)
{
	return make_scratch(state) ?: chdir(*state);
}

/* A test whose working folder is an empty one of its own. */
#define folder_test(function) \
	cmocka_unit_test_setup_teardown(function, enter_scratch, remove_scratch)

/* Writes the file @path, and the folders above it. */
static inline void put_bytes(const char *path, const void *bytes, size_t size)
{
	op_autofree char *folder = strndup(path, op_path_base(path) - path);

	if (folder && *folder)
		assert_ok(op_make_folders(folder, 0755));

	op_autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	assert_true(fd >= 0 && op_file_write(fd, bytes, size));
}

static inline void put_text(const char *path, const char *text)
{
	put_bytes(path, text, strlen(text));
}

/* Writes @contents, and empties it. */
static inline void put_buffer(const char *path, struct op_buffer *contents)
{
	put_bytes(path, op_buffer_text(contents), contents->size);
	op_buffer_resize(contents, 0);
}
