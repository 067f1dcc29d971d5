// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * pretend DOMID: in dom0, stands in for a faulty recorder in that guest. It marks itself present
 * and goes into the background, where it answers one request without doing what it asks.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xenstore.h>

int main(int argc, char **argv)
{
	char present[128], request[128], answer[128], *text;
	struct xs_handle *store = argc == 2 ? xs_open(0) : NULL;
	unsigned size;

	if (!store)
		return 1;
	snprintf(present, sizeof(present), "/local/domain/%s/data/domprof/present", argv[1]);
	snprintf(request, sizeof(request), "/local/domain/%s/data/domprof/request", argv[1]);
	snprintf(answer, sizeof(answer), "/local/domain/%s/data/domprof/answer", argv[1]);
	if (!xs_write(store, XBT_NULL, present, "1", 1) || daemon(0, 0) ||
	    !xs_watch(store, request, "pretend"))
		return 1;
	while (!(text = xs_read(store, XBT_NULL, request, &size)))
		free(xs_read_watch(store, &size));
	return !xs_write(store, XBT_NULL, answer, text, size);
}
