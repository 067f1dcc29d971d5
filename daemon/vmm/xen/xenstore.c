// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/xenstore.h"

#include <errno.h>
#include <string.h>
#include <xenstore.h>

#define WATCH_TOKEN "domprof"
#define MAX_CHANGES_AT_ONCE 1024 /* a guest can change its keys as fast as we take the news */

struct path {
	char text[128];
};

static struct xs_handle *handle_of(struct op_xenstore *store)
{
	return (struct xs_handle *)store;
}

static struct path path_of(uint32_t domain, const char *key)
{
	struct path path;

	if (domain == OP_XENSTORE_SELF)
		snprintf(path.text, sizeof(path.text), "%s", key);
	else
		snprintf(path.text, sizeof(path.text), "/local/domain/%u/%s", domain, key);
	return path;
}

struct op_error *op_xenstore_open(struct op_xenstore **ret)
{
	struct xs_handle *handle = xs_open(0);

	if (!handle)
		return op_error_advise(op_error_from_errno(errno, "cannot connect to xenstore"),
				       "run as root, after Xen's services have started");
	*ret = (struct op_xenstore *)handle;
	return NULL;
}

void op_xenstore_close(struct op_xenstore *store)
{
	if (store)
		xs_close(handle_of(store));
}

char *op_xenstore_read(struct op_xenstore *store, uint32_t domain, const char *key)
{
	unsigned size;

	return xs_read(handle_of(store), XBT_NULL, path_of(domain, key).text, &size);
}

bool op_xenstore_holds(struct op_xenstore *store, uint32_t domain, const char *key,
		       const char *value)
{
	op_autofree char *found = op_xenstore_read(store, domain, key);

	return found && !strcmp(found, value);
}

struct op_error *op_xenstore_write(struct op_xenstore *store, uint32_t domain, const char *key,
				   const char *value)
{
	struct path path = path_of(domain, key);

	if (!xs_write(handle_of(store), XBT_NULL, path.text, value, strlen(value)))
		return op_error_from_errno(errno, "cannot write the xenstore key %s", path.text);
	return NULL;
}

void op_xenstore_remove(struct op_xenstore *store, uint32_t domain, const char *key)
{
	xs_rm(handle_of(store), XBT_NULL, path_of(domain, key).text);
}

char *op_xenstore_start_time(struct op_xenstore *store, uint32_t domain)
{
	op_autofree char *vm = op_xenstore_read(store, domain, "vm");
	struct path path;

	if (!vm)
		return NULL;
	snprintf(path.text, sizeof(path.text), "%.100s/start_time", vm);
	return op_xenstore_read(store, OP_XENSTORE_SELF, path.text);
}

bool op_xenstore_watch(struct op_xenstore *store, uint32_t domain, const char *key)
{
	return xs_watch(handle_of(store), path_of(domain, key).text, WATCH_TOKEN);
}

void op_xenstore_unwatch(struct op_xenstore *store, uint32_t domain, const char *key)
{
	xs_unwatch(handle_of(store), path_of(domain, key).text, WATCH_TOKEN);
}

int op_xenstore_fd(struct op_xenstore *store)
{
	return xs_fileno(handle_of(store));
}

bool op_xenstore_changed(struct op_xenstore *store)
{
	unsigned changes = 0;

	for (char **change;
	     changes < MAX_CHANGES_AT_ONCE && (change = xs_check_watch(handle_of(store)));
	     changes++)
		free(change);
	return changes;
}
