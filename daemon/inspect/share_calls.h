// SPDX-License-Identifier: GPL-3.0-or-later
/* Timed calls on the files and the memory of one user's processes. */
#pragma once

#include "daemon/machine/shares.h"

/* Whether the recorder is willing to wait for a file of this user. */
bool op_share_may_call(struct op_share *share, enum op_call_kind kind);
/* As op_timed_call_run(), and only this user answers for a call that is slow or stalls. */
bool op_share_call(struct op_share *share, enum op_call_kind kind, const struct op_timed_call *call,
		   void *job);
