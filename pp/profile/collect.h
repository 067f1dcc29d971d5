// SPDX-License-Identifier: GPL-3.0-or-later
/* Gathers the selected samples of slice after slice into a profile. */
#pragma once

#include "libop/store/codec.h"
#include "pp/profile/loading.h"
#include "pp/profile/profile.h"
#include "pp/profile/spec.h"

struct op_collector;

/* Borrows @spec and @loading. */
op_must_check struct op_error *op_collector_new(const struct op_spec *spec,
						const struct op_loading *loading,
						struct op_collector **ret);
void op_collector_free(struct op_collector *collector);
OP_DEFINE_CLEANUP(struct op_collector, op_collector_free)

/* How much of each slice it needs. Pids and threads cost time to decode. */
enum op_slice_detail op_collector_detail(const struct op_collector *collector);

op_must_check struct op_error *op_collector_add(struct op_collector *collector,
						const struct op_slice *slice);

/* Once, after the last slice. The profile may be empty. */
op_must_check struct op_error *op_collector_finish(struct op_collector *collector,
						   struct op_profile **ret);
