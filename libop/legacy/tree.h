// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Reads the sample trees of OProfile 0.9 to 1.4 (formats 0x10 to 0x13, x86-64). It never writes.
 *
 * A tree becomes one slice, with one domain and no times. Every sample has OP_SOURCE_OPROFILE and
 * an application, even where that is the sampled image itself. Every image has OP_IMAGE_OLD, and
 * the path that OProfile shows for it:
 *
 *	in the tree		kind	path		a frame's offset is
 *	{root}/a/b		FILE	/a/b		in the file
 *	the same, in the kernel	KERNEL	/a/b		from the start of .text (vmlinux, Xen, .ko)
 *	{root}/proc/kallsyms	KERNEL	/proc/kallsyms	from _stext of a kernel that is unknown
 *	{kern}/no-vmlinux	KERNEL	/no-vmlinux	the address; OP_IMAGE_NO_VMLINUX is set
 *	{kern}/name		MODULE	/name		from the start of .text of name.ko, if any
 *	{anon:name}/T.A.B	ANON	name		from A; tgid, start and end are T, A and B
 *	the same, beside T.jo	FILE	that of T.jo	the address; the frames come with symbols
 *
 * Of a file's identity only mtime_ns is known, in whole seconds, and it may be 0.
 *
 * An entry of a {cg} file is a sample with OP_SAMPLE_ARC and a stack of two frames. Both offsets
 *are as recorded, so the caller's is its return address itself.
 */
#pragma once

#include "libop/store/slice.h"
#include "libutil/notifier.h"

/* Whether the profile folder @dir holds an old tree. */
bool op_legacy_is_tree(int dir);

/*
 * @folder names @dir. A damaged file is a warning, unless none is sound. One of another ABI or
 * version is an error. A tree with no files gives NULL.
 */
op_must_check struct op_error *op_legacy_read(int dir, const char *folder,
					      const struct op_notifier *notifier,
					      struct op_slice **ret);
