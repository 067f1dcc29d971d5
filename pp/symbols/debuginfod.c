// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>

/* From libdebuginfod's stable interface, declared here so that a build does not need it. */
struct client;
typedef int find_function(struct client *client, const unsigned char *id, int size, char **path);

struct op_debuginfod {
	const struct op_notifier *notifier;
	struct client *client;
	find_function *find_binary, *find_debug;
	void (*end)(struct client *client);
};

struct op_error *op_debuginfod_open(const struct op_notifier *notifier, struct op_debuginfod **ret)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (!urls || !urls[0])
		return op_error_new(OP_ERR_USAGE, "--debuginfod has no server to ask: set "
						  "DEBUGINFOD_URLS to the URL of one");

	/* It is never unloaded: its TLS libraries leave handlers behind. */
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	if (!library)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "cannot use --debuginfod: %s; install libdebuginfod1",
				    dlerror());

	struct client *(*begin)(void) = dlsym(library, "debuginfod_begin");
	op_autofree struct op_debuginfod *debuginfod = malloc(sizeof(*debuginfod));

	OP_TRY_ALLOC(debuginfod);
	*debuginfod = (struct op_debuginfod){
		.notifier = notifier,
		.find_binary = dlsym(library, "debuginfod_find_executable"),
		.find_debug = dlsym(library, "debuginfod_find_debuginfo"),
		.end = dlsym(library, "debuginfod_end"),
	};
	if (!begin || !debuginfod->find_binary || !debuginfod->find_debug || !debuginfod->end)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "cannot use --debuginfod: libdebuginfod.so.1 is incomplete");
	OP_TRY_ALLOC(debuginfod->client = begin());
	*ret = op_steal(debuginfod);
	return NULL;
}

void op_debuginfod_close(struct op_debuginfod *debuginfod)
{
	if (!debuginfod)
		return;
	debuginfod->end(debuginfod->client);
	free(debuginfod);
}

char *op_debuginfod_get(struct op_debuginfod *debuginfod, enum op_download what,
			const struct op_build_id *id)
{
	find_function *find =
		what == OP_DOWNLOAD_BINARY ? debuginfod->find_binary : debuginfod->find_debug;
	char *path = NULL;
	int fd = find(debuginfod->client, id->bytes, id->size, &path);

	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (fd != -ENOENT)
		op_notify(debuginfod->notifier, OP_WARNING,
			  "debuginfod failed: %s; check DEBUGINFOD_URLS", strerror(-fd));
	return NULL;
}
