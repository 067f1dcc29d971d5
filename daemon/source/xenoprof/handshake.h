// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * How dom0 and an active guest agree, through xenstore, before either touches Xen's list. A listed
 * guest that never joins becomes a zombie when destroyed, and one that takes its rings unasked can
 * no longer be profiled passively.
 *
 * dom0 writes the invitation. The guest's recorder marks itself present. Then for each run of the
 * counters dom0 makes three requests, "VERB NUMBER", and the guest answers each by repeating it.
 */
#pragma once

#define OP_KEY_FOLDER "data/domprof"
#define OP_KEY_INVITATION \
	OP_KEY_FOLDER "/invitation" /* the call-graph depth, and the event specs */
#define OP_KEY_PRESENT OP_KEY_FOLDER "/present"
#define OP_KEY_REQUEST OP_KEY_FOLDER "/request"
#define OP_KEY_ANSWER OP_KEY_FOLDER "/answer"
/* The guest's own note of where its rings are: Xen tells only once, until they are given back. */
#define OP_KEY_RINGS "data/domprof-rings"

#define OP_VERB_PREPARE "prepare " /* take your rings: you are about to be listed */
#define OP_VERB_JOIN "join "
#define OP_VERB_LEAVE "leave " /* the counters have stopped: give your rings back */
#define OP_REFUSAL "refused "  /* before the request, as an answer */
