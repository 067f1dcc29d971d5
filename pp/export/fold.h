// SPDX-License-Identifier: GPL-3.0-or-later
/* Bounds what a page holds, so that any profile opens in a few seconds. */
#pragma once

#include "pp/export/digest.h"

/*
 * Folds whatever has less than some share of its event, raising the share by round figures until
 * @digest fits. It sets @ret_share to that, or to 0 if all fits.
 *
 * A stack is cut below its last call with that share. OP_FOLDED follows, and then the sampled
 * function, or if that is rare one that stands for all such in its image. A rare value of a key
 * becomes OP_FOLDED too, but never a domain or a mode. So every call that stays keeps its total,
 * and every function and image with the share its own samples. Last, the step of time grows until
 * the ticks fit.
 */
op_must_check struct op_error *op_fold(struct op_digest *digest, double *ret_share);
