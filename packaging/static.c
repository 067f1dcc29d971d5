// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Linked into the static programs alone. It keeps them from loading any library of the host: that
 * would bring the host's C library in beside ours, and two versions in one process crash.
 */
#include <dlfcn.h>
#include <errno.h>
#include <grp.h>
#include <langinfo.h>
#include <locale.h>
#include <pwd.h>
#include <string.h>

#include "libutil/cleanup.h"
#include "pp/symbols/debuginfod.h"

/* For each of these, the linker sends the programs' calls to __wrap_NAME. */
typeof(dlopen) __wrap_dlopen;
typeof(setlocale) __wrap_setlocale, __real_setlocale;
typeof(getpwnam_r) __wrap_getpwnam_r, __real_getpwnam_r;
typeof(op_debuginfod_open) __wrap_op_debuginfod_open;

/* libbfd would load the linker's plug-ins, and libdw the debuginfod client. */
void *__wrap_dlopen(const char *path, int flags)
{
	(void)path;
	(void)flags;
	return NULL;
}

/* glibc needs a library for each character set other than ASCII and UTF-8. */
char *__wrap_setlocale(int category, const char *name)
{
	char *taken = __real_setlocale(category, name);

	if (name && taken && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		return __real_setlocale(category, "C");
	return taken;
}

struct op_error *__wrap_op_debuginfod_open(const struct op_notifier *notifier,
					   struct op_debuginfod **ret)
{
	(void)notifier;
	(void)ret;
	return op_error_new(OP_ERR_UNSUPPORTED,
			    "cannot use --debuginfod: a static domprof cannot load libdebuginfod; "
			    "take the profile to another machine with oparchive");
}

#ifdef __GLIBC__
/*
 * glibc's own look-ups load the services that nsswitch.conf names, so these take their places. If a
 * program begins to use another, the link fails.
 */

struct passwd *getpwuid(uid_t uid)
{
	op_autofclose FILE *file = fopen("/etc/passwd", "re");

	for (struct passwd *user; file && (user = fgetpwent(file));)
		if (user->pw_uid == uid)
			return user;
	return NULL;
}

int getgrnam_r(const char *name, struct group *resultbuf, char *buffer, size_t buflen,
	       struct group **result)
{
	op_autofclose FILE *file = fopen("/etc/group", "re");
	int errnum = errno;

	while (file && !(errnum = fgetgrent_r(file, resultbuf, buffer, buflen, result)))
		if (!strcmp(resultbuf->gr_name, name))
			return 0;
	*result = NULL;
	return errnum == ENOENT ? 0 : errnum;
}
#endif

/* glob() brings glibc's own into the link, so this one cannot take its name. */
int __wrap_getpwnam_r(const char *name, struct passwd *resultbuf, char *buffer, size_t buflen,
		      struct passwd **result)
{
#ifdef __GLIBC__
	op_autofclose FILE *file = fopen("/etc/passwd", "re");
	int errnum = errno;

	while (file && !(errnum = fgetpwent_r(file, resultbuf, buffer, buflen, result)))
		if (!strcmp(resultbuf->pw_name, name))
			return 0;
	*result = NULL;
	return errnum == ENOENT ? 0 : errnum;
#else
	return __real_getpwnam_r(name, resultbuf, buffer, buflen, result);
#endif
}
