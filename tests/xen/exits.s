# SPDX-License-Identifier: GPL-3.0-or-later
# A whole PVH guest that does nothing but exit to Xen.
	.section .note.Xen, "a", @note
	.long 4, 4, 18		# XEN_ELFNOTE_PHYS32_ENTRY
	.asciz "Xen"
	.long _start

	.text
	.globl _start
_start:	cpuid
	jmp _start
