// SPDX-License-Identifier: GPL-3.0-or-later
/* The stored settings: $HOME/.oprofile/daemonrc, lines of KEY=value that no shell ever sees. */
#pragma once

#include "libop/settings/options.h"
#include "libutil/notifier.h"

/* Which bad lines are skipped. */
struct op_tolerance {
	const op_setting_changes *changes; /* those that these replace; may be NULL */
	bool only_needs_session;	   /* with a warning, all others but SESSION_DIR's */
	size_t nr_skipped;		   /* is added to */
};

/*
 * Applies @text to @settings. A bad line is an error that gives @name and the line's number, unless
 * @tolerance (may be NULL) covers it; an unknown key is a warning.
 */
op_must_check struct op_error *op_daemonrc_parse(struct op_span text, const char *name,
						 struct op_tolerance *tolerance,
						 const struct op_notifier *notifier,
						 struct op_settings *settings);
/* Appends text that parses back to @settings, but for the active domains. */
void op_daemonrc_format(const struct op_settings *settings, struct op_buffer *out);

enum op_daemonrc {
	OP_RC_CURRENT, /* daemonrc: those of the daemon that runs, if one does */
	OP_RC_NEXT, /* daemonrc_new: changes that wait for it to end; loads as daemonrc if none do
		     */
};

/* The caller frees @ret. */
op_must_check struct op_error *op_daemonrc_path(enum op_daemonrc which, char **ret);

/* Applies the file, if there is one, to the initialised @settings. Creates nothing. */
op_must_check struct op_error *op_daemonrc_load(enum op_daemonrc which,
						struct op_tolerance *tolerance,
						const struct op_notifier *notifier,
						struct op_settings *settings);
bool op_daemonrc_has_next(void);

/* Waits until no one else is changing the settings or the daemon. Closing @ret unlocks. */
op_must_check struct op_error *op_daemonrc_lock(int *ret);

/* These need the lock. */
op_must_check struct op_error *op_daemonrc_store(enum op_daemonrc which,
						 const struct op_settings *settings);
/* daemonrc_new, if there is one, replaces daemonrc. */
op_must_check struct op_error *op_daemonrc_promote(void);
