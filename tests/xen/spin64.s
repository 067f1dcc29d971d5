# SPDX-License-Identifier: GPL-3.0-or-later
# A whole PV guest that is not Linux: it only spins.
	.section .note.Xen, "a", @note
	.long 4, 8, 1		# XEN_ELFNOTE_ENTRY
	.asciz "Xen"
	.quad _start
	.long 4, 8, 8		# XEN_ELFNOTE_LOADER
	.asciz "Xen"
	.asciz "generic"
	.long 4, 8, 5		# XEN_ELFNOTE_XEN_VERSION
	.asciz "Xen"
	.asciz "xen-3.0"

	.text
	.globl _start
_start:	inc %rax
	jmp _start
