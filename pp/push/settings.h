// SPDX-License-Identifier: GPL-3.0-or-later
/* The settings of domprof-push: lines of KEY=value that no shell ever sees. */
#pragma once

#include "libutil/arena.h"
#include "libutil/error.h"
#include "libutil/text.h"
#include "pp/profile/keys.h"

/* No text holds a control character. */
struct op_push_settings {
	const char *url; /* with no slash at its end */
	const char *session_dir, *service;
	const char *tenant, *user, *password, *token, *ca_file, *host; /* each may be NULL */
	struct op_keys labels;					       /* beside the host */
	uint64_t max_series;
	struct op_arena arena;
};

/* Each fills the zeroed @settings, which must be freed even on failure. @name is for errors. */
op_must_check struct op_error *op_push_settings_parse(struct op_span text, const char *name,
						      struct op_push_settings *settings);
op_must_check struct op_error *op_push_settings_load(const char *path,
						     struct op_push_settings *settings);

void op_push_settings_free(struct op_push_settings *settings);
