# SPDX-License-Identifier: GPL-3.0-or-later
# A whole 32-bit guest that is not Linux: it boots by PVH, and spins.
	.section .note.Xen, "a", @note
	.long 4, 4, 18		# XEN_ELFNOTE_PHYS32_ENTRY
	.asciz "Xen"
	.long _start

	.text
	.globl _start
_start:	inc %eax
.ifdef EXITS
	cpuid			# Each turn then exits to Xen.
.endif
	jmp _start
