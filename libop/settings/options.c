// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/settings/options.h"

/* A val holds the lifetime, and the line number to make it unique. */
#define VAL(lifetime) (OP_FIRST_SETTING_OPTION + __LINE__ * 4 + (lifetime))
#define LIFETIME_OF(val) ((val) % 4)
#define ROW(lifetime, name, letter, argument, help)                                \
	{                                                                          \
		name, letter, POPT_ARG_STRING, NULL, VAL(lifetime), help, argument \
	}
#define FLAG(name, help)                                               \
	{                                                              \
		name, 0, POPT_ARG_NONE, NULL, VAL(OP_KEPT), help, NULL \
	}

// clang-format off
const struct poptOption op_setting_options[] = {
	ROW(OP_KEPT, "event", 'e', "SPEC",
	    "sample NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]] or \"default\"; may be repeated"),
	ROW(OP_KEPT, "source", 0, "NAME", "auto, perf, xenoprof or xen-timer"),
	ROW(OP_KEPT, "separate", 'p', "LIST", "keep apart: lib, kernel, thread, cpu or all"),
	ROW(OP_KEPT, "callgraph", 'c', "DEPTH", "record this many callers; 0 for none"),
	ROW(OP_KEPT, "unwind", 0, "HOW", "find user-space callers by fp or dwarf"),
	ROW(OP_KEPT, "stack-size", 0, "SIZE", "with dwarf, copy this much of each stack (16K)"),
	{ "wait", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, VAL(OP_KEPT_BY_SETUP),
	  "also record for how long threads are off the CPU, and where", "yes|no" },
	ROW(OP_KEPT, "image", 'i', "LIST", "keep only the samples of these binaries, or of all"),
	ROW(OP_KEPT, "vmlinux", 0, "FILE", "take the kernel's symbols from FILE"),
	FLAG("no-vmlinux", "do not name kernel functions"),
	ROW(OP_KEPT, "kernel-range", 0, "START,END", "where the kernel's code lies, in hex"),
	ROW(OP_KEPT, "xen", 0, "FILE", "take the hypervisor's symbols from FILE"),
	ROW(OP_KEPT_BY_SETUP, "passive-domains", 0, "LIST",
	    "guests to profile from dom0: ids, names or all"),
	ROW(OP_KEPT_BY_SETUP, "domains", 0, "LIST", "the same as --passive-domains"),
	ROW(OP_KEPT_BY_SETUP, "passive-images", 0, "LIST",
	    "their kernels, as FILE by position or as DOMAIN=FILE"),
	ROW(OP_KEPT_BY_SETUP, "domains-images", 0, "LIST", "the same as --passive-images"),
	ROW(OP_KEPT_BY_SETUP, "domain-images", 0, "LIST", "the same as --passive-images"),
	ROW(OP_KEPT, "guest-detail", 0, "LEVEL", "what to see of them: kernel, programs or stacks"),
	{ "xen-trace", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, VAL(OP_KEPT_BY_SETUP),
	  "also count their exits into Xen, and time their waits", "exits,waits" },
	ROW(OP_NEVER_KEPT, "active-domains", 0, "LIST", "guests that keep their own samples"),
	ROW(OP_NEVER_KEPT, "active-domain", 0, "LIST", "the same as --active-domains"),
	{ "unsafe-counts", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, VAL(OP_KEPT),
	  "let xenoprof take counts below 100000", "yes|no" },
	ROW(OP_KEPT, "session-dir", 0, "DIR", "keep profiles in DIR (" OP_DEFAULT_SESSION_DIR ")"),
	ROW(OP_KEPT, "session-group", 0, "GROUP", "let GROUP read the profiles"),
	ROW(OP_KEPT, "max-size", 0, "SIZE", "drop the current profile's oldest data above SIZE (1G)"),
	ROW(OP_KEPT, "max-age", 0, "TIME", "drop its data that is older than TIME, such as 7d"),
	{ "keep-detail", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, VAL(OP_KEPT),
	  "never merge its older data into coarser slices", "yes|no" },
	ROW(OP_KEPT, "buffer-size", 0, "SAMPLES", "the size of all sample buffers together"),
	ROW(OP_KEPT, "buffer-watershed", 0, "SAMPLES", "the room left when they are drained"),
	ROW(OP_KEPT, "cpu-buffer-size", 0, "SAMPLES", "the size of each CPU's buffer"),
	POPT_TABLEEND
};
// clang-format on

struct op_error *op_setting_changes_add(op_setting_changes *changes, int val, const char *value)
{
	const struct poptOption *row = op_setting_options;

	while (row->val != val)
		row++;
	OP_TRY_ALLOC(op_vec_push(
		changes, (struct op_setting_change){ row->longName, value, LIFETIME_OF(val) }));
	return NULL;
}

bool op_setting_changes_have(const op_setting_changes *changes, const char *option)
{
	op_vec_each(change, changes)
		if (!strcmp(change->option, option))
			return true;
	return false;
}

struct op_error *op_setting_changes_apply(const op_setting_changes *changes,
					  enum op_lifetime shortest, struct op_settings *settings)
{
	bool seen_event = false;

	op_vec_each(change, changes) {
		if (change->lifetime > shortest)
			continue;
		if (!seen_event && !strcmp(change->option, "event")) {
			settings->nr_events = 0;
			seen_event = true;
		}
		OP_TRY(op_settings_set(settings, change->option, change->value));
	}
	return NULL;
}
