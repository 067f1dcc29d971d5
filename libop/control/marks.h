// SPDX-License-Identifier: GPL-3.0-or-later
/* Files that exist while a recorder has something to undo in Xen, and so outlive a killed one. */
#pragma once

#define OP_MARK_COUNTERS "/run/domprof-xenoprof.used"
#define OP_MARK_INVITATIONS "/run/domprof-xenoprof.invited"
#define OP_MARK_TRACE "/run/domprof-xentrace.used"
/* Each recorder that may pause guests has a file whose path begins so. */
#define OP_MARK_PAUSE_PREFIX "/run/domprof-pause."
