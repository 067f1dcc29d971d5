// SPDX-License-Identifier: GPL-3.0-or-later
/* The inspector of the machine that the recorder runs in. It reads /proc, /sys and files. */
#pragma once

#include "daemon/machine/machine.h"
#include "libop/settings/settings.h"
#include "libop/store/session.h"

/*
 * Gives that machine, with its kernel and this inspector. Borrows @session and @notifier. Fails if
 * the --vmlinux file is unusable, before anything is changed. Binaries are captured into @session,
 * or not at all if it is NULL.
 */
op_must_check struct op_error *op_procfs_open(const struct op_settings *settings,
					      const struct op_session *session,
					      const struct op_notifier *notifier,
					      struct op_machine **ret);
