// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the folders of the profiles that a specification names. */
#pragma once

#include "libutil/notifier.h"
#include "pp/profile/spec.h"

#define OP_DEFAULT_SESSION_DIR "/var/lib/oprofile"

/*
 * Adds at least one folder to @folders, and none twice. The paths live in @arena. @session_dir may
 * be NULL, and @notifier then hears which one was taken.
 */
op_must_check struct op_error *op_folders_find(const struct op_spec *spec, const char *session_dir,
					       const struct op_notifier *notifier,
					       struct op_arena *arena, struct op_words *folders);
