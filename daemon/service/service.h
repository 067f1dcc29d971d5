// SPDX-License-Identifier: GPL-3.0-or-later
/* The daemon: a recorder in a locked session, driven by requests and signals. One thread. */
#pragma once

#include "libop/settings/settings.h"
#include "libutil/notifier.h"

struct op_service;

struct op_service_options {
	bool start;			   /* begin sampling at once */
	bool verbose;			   /* log OP_DEBUG too */
	const struct op_notifier *console; /* hears all that is logged */
};

/*
 * Borrows @settings, and blocks the signals that it handles. A failure leaves the profile, the log
 * and the machine as they were.
 */
op_must_check struct op_error *op_service_open(const struct op_settings *settings,
					       struct op_service_options options,
					       struct op_service **ret);

/* Serves until a shutdown, SIGTERM, SIGINT or a fatal error. Then the last samples are stored. */
op_must_check struct op_error *op_service_run(struct op_service *service);

/* Releases the sources and the lock, and only then answers whoever asked for the shutdown. */
void op_service_close(struct op_service *service);
OP_DEFINE_CLEANUP(struct op_service, op_service_close)
