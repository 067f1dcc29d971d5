// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A library to preload into a report, which makes things go wrong at a known point.
 *
 *	REFUSE=N	The Nth request for memory fails, and the file "refused" is created.
 *	CUT=FILE	It is emptied when libdw is asked for a unit for the CUT_AT-th time.
 *	CUT_FRAMES=FILE	It is emptied when libdw is asked for an entry of an unwind table.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* Zero until the constructor has run, so that the start-up of other libraries is spared. */
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
static long requests_left, units_left;

static long number(const char *name)
{
	return strtol(getenv(name) ?: "0", NULL, 10);
}

__attribute__((constructor)) static void arm(void)
{
	requests_left = number("REFUSE");
	units_left = number("CUT_AT");
}

/* libdw's own requests are spared: it checks not all of them, and would crash. */
static bool refuses(const void *caller)
{
	Dl_info place;

	if (requests_left <= 0 || (dladdr(caller, &place) && strstr(place.dli_fname, "/libdw")) ||
	    --requests_left)
		return false;
	close(creat("refused", 0644));
	errno = ENOMEM;
	return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size)
{
	static __typeof__(&malloc) next;

	next = next ?: NEXT(malloc);
	return refuses(__builtin_return_address(0)) ? NULL : next(size);
}

void *calloc(size_t count, size_t size)
{
	static __typeof__(&calloc) next;

	next = next ?: NEXT(calloc);
	return refuses(__builtin_return_address(0)) ? NULL : next(count, size);
}

void *realloc(void *old, size_t size)
{
	static __typeof__(&realloc) next;

	next = next ?: NEXT(realloc);
	return refuses(__builtin_return_address(0)) ? NULL : next(old, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int dwarf_get_units(void *dwarf, void *unit, void *next, void *version, void *type, void *die,
		    void *subdie)
{
	if (!--units_left && truncate(getenv("CUT") ?: "", 0))
		abort();
	return NEXT(dwarf_get_units)(dwarf, unit, next, version, type, die, subdie);
}

int dwarf_next_cfi(const void *ident, void *data, bool is_eh, long offset, void *next, void *entry)
{
	const char *file = getenv("CUT_FRAMES");

	if (file && truncate(file, 0))
		abort();
	return NEXT(dwarf_next_cfi)(ident, data, is_eh, offset, next, entry);
}
