// SPDX-License-Identifier: GPL-3.0-or-later
/* The describer that supplies the hypervisor's symbols, for the sources that sample it. */
#pragma once

#include "daemon/source/describer.h"
#include "daemon/vmm/xen/platform.h"
#include "libop/settings/settings.h"

op_must_check struct op_error *op_xen_symbols_open(const struct op_settings *settings,
						   struct op_platform platform,
						   const struct op_notifier *notifier,
						   struct op_describer **ret);
