// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Which guests the user asked for: the meaning of --passive-domains, --passive-images and
 * --active-domains.
 */
#pragma once

#include "libop/settings/settings.h"

struct op_named_domain {
	uint32_t id;
	const char *name;
};

/* Checks the three lists against the @domains that exist, dom0 included. */
op_must_check struct op_error *op_selection_check(const struct op_settings *settings,
						  const struct op_named_domain *domains,
						  size_t nr_domains);

/*
 * The host is neither. A guest given by name stays selected when it reboots, and "all" leaves out
 * the active ones.
 */
bool op_selection_is_passive(const struct op_settings *settings, struct op_named_domain domain);
bool op_selection_is_active(const struct op_settings *settings, struct op_named_domain domain);

/* The file given for a passive domain, borrowed from @settings, or NULL. */
const char *op_selection_image(const struct op_settings *settings, struct op_named_domain domain);
