// SPDX-License-Identifier: GPL-3.0-or-later
/* daemon/pipeline/xen.h for a build without Xen's libraries. */
#include "daemon/pipeline/xen.h"

#define CAUSE                                                                                   \
	"this domprof was built without Xen support; install Xen's libraries (libxen-dev) and " \
	"rebuild it"

struct op_error *op_xen_plan(const struct op_settings *settings, const struct op_event_spec *events,
			     size_t nr_events, bool system_wide, const struct op_notifier *notifier,
			     struct op_xen_plan *ret)
{
	const char *option = op_xen_needed_by(settings);

	(void)system_wide;
	(void)notifier;
	if (option)
		return op_error_new(OP_ERR_UNSUPPORTED, "cannot use %s: " CAUSE, option);
	*ret = (struct op_xen_plan){ 0 };
	op_xen_leave_to_perf(ret, events, nr_events);
	return NULL;
}

struct op_error *op_xen_recover(const struct op_notifier *notifier)
{
	(void)notifier;
	return NULL;
}

void op_xen_check(struct op_buffer *out)
{
	op_buffer_puts(out, "xenoprof: not usable: " CAUSE "\nxen-timer: not usable: " CAUSE "\n");
}
