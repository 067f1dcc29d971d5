// SPDX-License-Identifier: GPL-3.0-or-later
/* Chooses the sources of a recording. */
#pragma once

#include "daemon/pipeline/plan.h"

/* Opens them, stopped, with their describers. They borrow the settings and the notifier. */
op_must_check struct op_error *op_choose_sources(const struct op_plan_request *request,
						 struct op_plan *ret);
